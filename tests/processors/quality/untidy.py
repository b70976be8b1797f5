"""Random events that try every rule."""

from datetime import timedelta

from tests.processors.quality.bench import CARTON, CHEAP, PACK

BARCODES = [PACK, PACK, CARTON, CHEAP, "0123", "123", "4710000000001"]


def untidy_events(chance, first_day, days):
    """Times, amounts and prices cluster on the rules' limits."""
    events = []
    for terminal in ("A", "店/2", "C")[: chance.randint(1, 3)]:
        kinds = chance.sample(
            ["login", "logout", "heartbeat", "purchase", "count"], chance.randint(0, 5)
        )
        kinds += ["scan"] * chance.choice([1, 12])
        steps = chance.choice(
            [[60, 120], [0, 1, 9, 10, 40], [0, 600, 840, 900, 960], [600, 3600, 14400]]
        )
        barcodes = chance.choice([BARCODES, [f"69010289{n:05}" for n in range(33)], ["123"]])
        payments = chance.choice([[None], ["cash", "cash", "wechat", None]])
        for day in range(days):
            when = first_day + timedelta(day, hours=chance.choice([0, 4, 8, 22]))
            for _ in range(chance.choice([0, 0, 3, 12, 60]) + 6 * (day in (0, days - 1))):
                when += timedelta(seconds=chance.choice(steps))
                when = min(when, first_day + timedelta(days, minutes=-1))
                kind = chance.choice(kinds)
                event = {"id": f"e{len(events)}", "terminal": terminal, "time": when.isoformat()}
                goods = {
                    "barcode": chance.choice(barcodes),
                    "unit": chance.choice([None, None, "pack", "carton"]),
                }
                if kind == "scan":
                    event |= goods | {
                        "quantity": chance.choice([1, 1, 1, 1, 2, 0.328, 0, -1, -10, 10, 50]),
                        "price": chance.choice([45, 45, 17, 16.99, 30, 450, 67.5, 0, None]),
                        "receipt": chance.choice([None, f"r{len(events) // 2}", "r"]),
                        "payment": chance.choice(payments),
                    }
                elif kind in ("purchase", "count"):
                    # Counts of one instant go by their quantity, so no two have the same.
                    quantity = chance.randint(0, 30) + (len(events) % 1000 / 1000) * (
                        kind == "count"
                    )
                    event |= goods | {
                        "type": "stock",
                        "movement": kind,
                        "quantity": round(quantity, 3),
                    }
                else:
                    event["type"] = kind
                events.append(event)
    return events


def closed_results(bench, last_day):
    """Lets the days close, and leaves out those that the wait has added."""
    bench.checkpoint(caught_up=True)
    bench.wait(8)
    month = f"{last_day:%Y-%m}"
    return {
        key: result
        for key, result in bench.results().items()
        if result.get("date", "") <= f"{last_day:%Y-%m-%d}" and result.get("month", "") <= month
    }
