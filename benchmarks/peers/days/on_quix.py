"""Sums up each terminal's day on Quix Streams. Arguments: brokers, input topic, output topic.

It keeps running totals of one day and sends them when a later day starts. It does not remove
repeats, reorder, keep stock or score, and so does far less than the worker.
"""

import struct
import sys
import time
from datetime import datetime

import msgspec
from quixstreams import Application, State

REPORT_EVERY = 20_000
NAMES = ("day", "last_s", "online_s", "last_sale_s", "gap_s", "sales", "hours", "packs", "yuan")
TOTALS = struct.Struct("<7q2d")


class Event(msgspec.Struct, gc=False):
    time: datetime
    type: str = "scan"
    barcode: str = ""
    quantity: float = 1
    unit: str = "pack"
    price: float = 0


decode = msgspec.json.Decoder(Event).decode
events = days = 0


def sum_up(value: bytes, state: State) -> bytes | None:
    global events, days
    events += 1
    if events % REPORT_EVERY == 0:
        print("progress", events, days, time.process_time(), flush=True)
    event = decode(value)
    time_s = int(event.time.timestamp()) + 8 * 3600
    # Bytes spare the state a trip through JSON.
    stored, finished = state.get_bytes("day"), None
    totals = TOTALS.unpack(stored) if stored else None
    if not totals or totals[0] != time_s // 86_400:
        if totals:
            finished = msgspec.json.encode(dict(zip(NAMES, totals, strict=True)))
            days += 1
        totals = (time_s // 86_400, time_s, 0, 0, 0, 0, 0, 0.0, 0.0)
    day, last_s, online_s, last_sale_s, gap_s, sales, hours, packs, yuan = totals
    if 0 < time_s - last_s <= 900:
        online_s += time_s - last_s
    if event.type == "scan" and event.quantity > 0:
        gap_s = max(gap_s, time_s - last_sale_s) if sales else 0
        last_sale_s, sales, hours = time_s, sales + 1, hours | 1 << time_s // 3600 % 24
        yuan += event.quantity * event.price
        if event.barcode.startswith("6901028"):
            packs += event.quantity * (10 if event.unit == "carton" else 1)
    state.set_bytes(
        "day", TOTALS.pack(day, time_s, online_s, last_sale_s, gap_s, sales, hours, packs, yuan)
    )
    return finished


brokers, source, target = sys.argv[1:]
app = Application(
    brokers,
    consumer_group=target,
    auto_offset_reset="earliest",
    loglevel="WARNING",
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    producer_extra_config={"linger.ms": 100},
)
values = app.dataframe(app.topic(source, value_deserializer="bytes"))
values.apply(sum_up, stateful=True).filter(bool).to_topic(
    app.topic(target, value_serializer="bytes")
)
app.run()
