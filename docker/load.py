"""Plays the past weeks of a simulated fleet and district, a day at a time, up to yesterday.

The cars report through the gateway, as a forwarding platform. The tills publish to Kafka.
"""

import argparse
import os
import socket
import sys
import threading
import time
from datetime import datetime
from itertools import islice

import polars as pl

from processors.wire.frames import encode_frame
from sinks.kafka.messages import Message
from sinks.kafka.publisher import publish
from stayscan.connections import cluster_of
from stayscan.settings import Settings, load_settings
from stayscan.simulators.fleet import Fleet, frames_of
from stayscan.simulators.shops import District
from stayscan.simulators.tables import json_lines
from streams.address import parse_address

PLATFORM_LOGIN, ACCEPTED, REPLY_BYTES = 5, 1, 31


def log_in(gateway: str, user: str, password: str) -> socket.socket:
    connection = socket.create_connection(parse_address(gateway))
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    login = {"command": PLATFORM_LOGIN, "vin": "SIMULATOR", "time": now}
    connection.sendall(encode_frame(login | {"user": user, "password": password}))
    if connection.recv(REPLY_BYTES, socket.MSG_WAITALL)[3:4] != bytes([ACCEPTED]):
        sys.exit(f"The gateway at {gateway} refused the login.")
    return connection


def read_replies(connection: socket.socket) -> None:
    while connection.recv(1 << 16):
        pass


def publish_events(events: pl.DataFrame, settings: Settings) -> None:
    pairs = zip(events["terminal"], json_lines(events), strict=True)
    publish(cluster_of(settings), [Message("pos", k.encode(), v.encode()) for k, v in pairs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gateway", required=True, metavar="HOST:PORT")
    for name, default in (("vehicles", 200), ("terminals", 100), ("days", 60)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--seconds-a-day", type=float, default=15)
    options, settings = parser.parse_args(), load_settings()

    fleet = Fleet(options.vehicles, options.days)
    district = District(options.terminals, options.days, fleet.first_day, settings.timezone)
    with log_in(options.gateway, "simulator", os.environ["PLATFORM_PASSWORD"]) as connection:
        reader = threading.Thread(target=read_replies, args=(connection,), daemon=True)
        reader.start()
        tills = district.events()
        for day, chunks in enumerate(fleet.fixes_by_day(), 1):
            due = time.monotonic() + options.seconds_a_day
            for fixes in chunks:
                connection.sendall(b"".join(frames_of(fixes)))
            for events in islice(tills, 1):
                publish_events(events, settings)
            print(f"Sent day {day} of {options.days}.")
            time.sleep(max(due - time.monotonic(), 0))
        for events in tills:
            publish_events(events, settings)
        connection.shutdown(socket.SHUT_WR)
        reader.join()


if __name__ == "__main__":
    main()
