import csv
import json
import threading

import pytest

from sinks.kafka.messages import Message
from sinks.kafka.publisher import publish
from stayscan.simulators.fleet import Fleet, frames_of
from tests.services.workers import Worker, settled_results
from tests.sinks.geocoders.server import AMAP_ANSWER, amap_error, map_service

FLEET = Fleet(2, 8, kinds=("commuter",), interval_s=60, faults=False)
KEY = "0123456789abcdef"


@pytest.fixture
def frames():
    return [frame for fixes in FLEET.fixes() for frame in frames_of(fixes)]


def amap(server):
    return {"STAYSCAN_GEOCODER__AMAP_KEY": KEY, "STAYSCAN_GEOCODER__AMAP_URL": server.url}


def test_homes_names_the_compound_from_a_file(stayscan, tmp_path, frames):
    (tmp_path / "fleet.bin").write_bytes(b"".join(frames))
    _, latitude, longitude, *_ = FLEET.truth().row(0)
    (tmp_path / "c.csv").write_text(f"name,lon,lat,radius\n示例花园,{longitude},{latitude},150\n")
    printed = stayscan("homes", "fleet.bin", "--compounds", "c.csv", "--format", "csv").stdout
    rows = csv.DictReader(printed.splitlines())
    found = [(row["home.address.compound"], row["home.address.match"]) for row in rows]
    assert found == [("示例花园", "inside"), ("", "")]


def test_a_spent_quota_loses_no_home_and_the_next_load_goes_on(stayscan, tmp_path, frames):
    def named(finished):
        return [bool(json.loads(line)["home"]["address"]) for line in finished.stdout.splitlines()]

    (tmp_path / "fleet.bin").write_bytes(b"".join(frames))
    command = ("homes", "fleet.bin", "--store", "s.db", "--format", "jsonl")
    with map_service(AMAP_ANSWER, amap_error(10003), AMAP_ANSWER) as server:
        first = stayscan(*command, env=amap(server), check=False)
        second = stayscan(*command, env=amap(server))
    assert first.returncode == 1 and "quota" in first.stderr and KEY not in first.stderr
    assert sorted(named(first)) == [False, True]
    assert named(second) == [True, True] and len(server.calls) == 3


def test_a_hanging_service_holds_up_no_residence_and_addresses_follow_a_restart(
    topics, redis, tmp_path, frames
):
    def homes():
        return [
            each["home"] for each in settled_results(topics, "residences").values() if each["home"]
        ]

    def answer(_):
        recovered.wait()
        return AMAP_ANSWER

    recovered = threading.Event()
    publish(topics, [Message("frames", frame[4:21], frame) for frame in frames])
    with map_service(answer) as server:
        with Worker(topics, redis.url, tmp_path, env=amap(server)) as first:
            first.wait_until(lambda: server.calls and len(homes()) == 2, timeout_s=300)
            assert [home["address"] for home in homes()] == [None, None]
            assert first.stop() == 0
        recovered.set()
        with Worker(topics, redis.url, tmp_path, env=amap(server)) as second:
            second.wait_until(lambda: all(home["address"] for home in homes()))
    assert [home["address"]["compound"] for home in homes()] == ["示例花园"] * 2
    assert KEY not in first.log + second.log
