"""How fast the dashboard answers with a large bureau's store.

    python -m benchmarks.dashboard [--terminals 50000] [--months 3] [--vehicles 10000] [--redis]

A simulated district and fleet go through the real jobs, and their records are then copied under
new ids up to the full size. One client times each request to its last byte, first with the store
at rest and then while another posts events for 100 terminals a second.
"""

import argparse
import random
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import httpx
import msgspec
import numpy as np

from benchmarks.measure import STAYSCAN, cpu_s, print_table, resident_bytes, running
from processors.job import NAME_SEPARATOR, JobSpec, Table
from processors.partitions import key_hash
from processors.quality.stored import EVENTS, MONTHS, read_month
from processors.vehicles.tables import RESIDENCES
from sinks.clock import now_ms
from sinks.store.interface import Owner, Progress, Store
from sinks.store.opening import open_store
from stayscan.demo import demo_settings
from stayscan.jobs import job_specs
from stayscan.quality.job import load_pos_files
from stayscan.simulators.fleet import Fleet
from stayscan.simulators.fleet.files import write_fleet
from stayscan.simulators.shops import District
from stayscan.simulators.shops.formats import write_events
from stayscan.vehicles.job import load_vehicle_files
from streams.tables.skipped import Skipped
from tests.services.processes import free_port, wait_until
from tests.services.redis import Redis

MODEL_SHOPS = 100
SHOPS_PER_MANAGER, MANAGERS_PER_DISTRICT = 150, 12
GOAL_MS = 300
Call = Callable[[httpx.Client], httpx.Response]


def terminal_id(number: int) -> str:
    return f"4205{number:08}"


def vin(number: int) -> str:
    return f"LBENCH{number:011}"


def shop_line(number: int) -> tuple[str, str, str, str]:
    """Name, district, manager and tier."""
    manager = number // SHOPS_PER_MANAGER
    district = manager // MANAGERS_PER_DISTRICT
    return f"第{number}烟酒店", f"片区{district}", f"M{manager}", str(number % 30 + 1)


def fill(folder: Path, store: Store, terminals: int, months: int, vehicles: int) -> None:
    settings = demo_settings(folder, "")
    today = datetime.now(settings.timezone).date()
    start = (today - timedelta(days=31 * months - 1)).replace(day=1)
    district = District(MODEL_SHOPS, (today - start).days, start, settings.timezone)
    write_events(district.events(), folder / "shops.parquet")
    district.price_list().write_csv(settings.quality.products[0])
    district.register().write_csv(settings.quality.terminals)
    write_fleet(Fleet(), folder / "fleet.bin", minimal=True)
    with open_store(str(folder / "model.db"), "model") as model:
        load_pos_files([folder / "shops.parquet"], settings, model, None, Skipped())
        load_vehicle_files([folder / "fleet.bin"], settings, model, Skipped())
        of_vehicles, of_quality = job_specs(settings)
        # New events need only the last day's, which hold the book stock.
        last_day = str(today - timedelta(1)).encode()
        copy(model, store, of_quality, [terminal_id(n) for n in range(terminals)], last_day)
        copy(model, store, of_vehicles, [vin(n) for n in range(vehicles)], last_day)
    lines = (",".join([terminal_id(n), *shop_line(n)]) for n in range(terminals))
    register = "\n".join(["terminal,name,district,manager,tier", *lines, ""])
    (folder / "register.csv").write_text(register, encoding="utf-8")


def copy(model: Store, store: Store, spec: JobSpec, keys: Sequence[str], last_day: bytes) -> None:
    originals: dict[bytes, list[tuple[Table, bytes, bytes]]] = defaultdict(list)
    for part in model.partitions(spec.name):
        for table in spec.tables:
            for name, value in part.scan(table):
                key = name.partition(NAME_SEPARATOR)[0]
                if key and (table != EVENTS or name.endswith(last_day)):
                    originals[key].append((table, name.removeprefix(key), value))
    models = list(originals.items())
    homes = [key_hash(key.encode()) % store.partition_count() for key in keys]
    for part in store.partitions(spec.name):
        lease = part.claim(Owner("the benchmark"))
        own = [number for number, home in enumerate(homes) if home == part.partition.number]
        for start in range(0, len(own), 1000):
            writes: dict[Table, dict[bytes, bytes | None]] = defaultdict(dict)
            for number in own[start : start + 1000]:
                key, (old_key, records) = keys[number], models[number % len(models)]
                for table, ending, value in records:
                    if table == MONTHS:
                        month = read_month(value)
                        month.terminal = key
                        month.name, month.district, month.manager, month.tier = shop_line(number)
                        value = msgspec.msgpack.encode(month)
                    elif table == RESIDENCES:
                        value = value.replace(old_key, key.encode())
                    writes[table][key.encode() + ending] = value
            lease.checkpoint(writes, [], Progress(checkpoint_ms=now_ms()))
        lease.release()


def calls(terminals: int, vehicles: int) -> dict[str, Call]:
    pick, serials = random.Random(1).randrange, count()

    def get(path: Callable[[], str]) -> Call:
        return lambda client: client.get(path())

    def post(tills: int, each: int) -> Call:
        def call(client: httpx.Client) -> httpx.Response:
            now = datetime.now().astimezone().isoformat()
            scan = {"time": now, "barcode": "6901028075763", "price": 45}
            ids = [terminal_id(pick(terminals)) for _ in range(tills)] * each
            events = [scan | {"terminal": id, "id": f"new-{next(serials)}"} for id in ids]
            return client.post("/api/v1/events", json=events)

        return call

    def one() -> str:
        return terminal_id(pick(terminals))

    def manager() -> str:
        return shop_line(pick(terminals))[2]

    erased = iter(range(vehicles // 2, vehicles))
    return {
        "Overview": get(lambda: "/"),
        "Overview of a district": get(lambda: f"/?district={shop_line(pick(terminals))[1]}"),
        "Terminals, any page": get(lambda: f"/terminals?page={pick(terminals // 50) + 1}"),
        "Terminals by name": get(lambda: "/terminals?sort=-name"),
        "Terminals, searched": get(lambda: f"/terminals?q={pick(1000)}"),
        "Visit list": get(lambda: "/visits"),
        "One terminal": get(lambda: f"/terminals/{one()}"),
        "Rules": get(lambda: "/rules"),
        "Fleet": get(lambda: "/fleet"),
        "One vehicle": get(lambda: f"/fleet/vehicle?vin={vin(pick(vehicles // 2))}"),
        "A manager's shops as XLSX": get(lambda: f"/export/terminals.xlsx?manager={manager()}"),
        "GET /terminals, 100": get(lambda: f"/api/v1/terminals?offset={pick(terminals)}"),
        "GET /terminals, 1,000": get(lambda: "/api/v1/terminals?limit=1000&sort=score"),
        "GET /terminals/{id}/days": get(lambda: f"/api/v1/terminals/{one()}/days"),
        "GET /terminals/{id}/months": get(lambda: f"/api/v1/terminals/{one()}/months"),
        "GET /residences/{vin}": get(lambda: f"/api/v1/residences/{vin(pick(vehicles // 2))}"),
        "DELETE /residences/{vin}": lambda c: c.delete(f"/api/v1/residences/{vin(next(erased))}"),
        "POST /events, 20 of one till": post(1, 20),
        "POST /events, 100 tills": post(100, 1),
    }


def timed(client: httpx.Client, call: Call, repeats: int) -> list[float]:
    times_ms = []
    for _ in range(repeats):
        started = time.perf_counter()
        call(client).raise_for_status()
        times_ms.append(1000 * (time.perf_counter() - started))
    return times_ms


@contextmanager
def posting(url: str, call: Call) -> Iterator[None]:
    stopped = threading.Event()

    def post() -> None:
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            pause_s = 0.0
            while not stopped.wait(pause_s):
                pause_s = 1 - timed(client, call, 1)[0] / 1000

    poster = threading.Thread(target=post)
    poster.start()
    try:
        yield
    finally:
        stopped.set()
        poster.join()


def measure(client: httpx.Client, pid: int, named: dict[str, Call], repeats: int) -> None:
    resting = {}
    for name, call in named.items():
        before_s = cpu_s(pid)
        resting[name] = timed(client, call, repeats), (cpu_s(pid) - before_s) / repeats
    with posting(str(client.base_url), named["POST /events, 100 tills"]):
        busy = {name: timed(client, call, repeats) for name, call in named.items()}
    rows = []
    for name, (times_ms, used_s) in resting.items():
        median, at_rest = np.percentile(times_ms, [50, 95])
        under_load = np.percentile(busy[name], 95)
        figures = map(round, (1000 * used_s, median, at_rest, under_load))
        rows.append([name, *figures, "yes" if max(at_rest, under_load) <= GOAL_MS else "NO"])
    headings = "CPU ms", "median ms", "p95 ms", "p95 ms, events arriving", f"within {GOAL_MS} ms"
    print_table(["request", *headings], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terminals", type=int, default=50_000)
    parser.add_argument("--months", type=int, default=3, help="At least this many.")
    parser.add_argument("--vehicles", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=40, help="0 measures the start alone.")
    parser.add_argument("--redis", action="store_true", help="In place of SQLite.")
    options = parser.parse_args()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stayscan-")))
        location = str(folder / "large.db")
        if options.redis:
            location = stack.enter_context(Redis(folder / "redis")).url
        with open_store(location, "stayscan") as store:
            fill(folder, store, options.terminals, options.months, options.vehicles)

        address, log = f"127.0.0.1:{free_port()}", folder / "dashboard.log"
        files = "--products", "products.csv", "--terminals", "register.csv"
        command = [*STAYSCAN, "dashboard", "--store", location, "--listen", address, *files]
        started = time.perf_counter()
        server = stack.enter_context(running(command, log))
        client = httpx.Client(base_url=f"http://{address}", timeout=300, trust_env=False)
        wait_until(lambda: address in log.read_text() or server.poll(), timeout_s=300)
        wait_until(lambda: client.get("/readyz").is_success, timeout_s=300)
        print(
            f"Ready after {time.perf_counter() - started:.1f} s ({cpu_s(server.pid):.1f} s of CPU),"
            f" in {resident_bytes(server.pid) / 1e6:,.0f} MB.\n"
        )
        if options.repeats:
            measure(client, server.pid, calls(options.terminals, options.vehicles), options.repeats)
            for ending in ("csv", "xlsx"):
                before_s, path = cpu_s(server.pid), f"/export/terminals.{ending}"
                (took_ms,) = timed(client, lambda client, path=path: client.get(path), 1)
                print(
                    f"All terminals as {ending.upper()}: {took_ms / 1000:.1f} s"
                    f" ({cpu_s(server.pid) - before_s:.1f} s of CPU)."
                )
            print(f"Memory at the end: {resident_bytes(server.pid) / 1e6:,.0f} MB.")


if __name__ == "__main__":
    main()
