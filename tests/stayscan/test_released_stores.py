"""A store and a backup of each released format, made from simulated data. Never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("name", ["format-1.db", "format-1.backup"])
def test_released_state_opens_whole(stayscan, tmp_path, name):
    if name.endswith(".db"):
        shutil.copy(RELEASED / name, tmp_path / "stayscan.db")
    else:
        stayscan("restore", RELEASED / name, env={"STAYSCAN_VEHICLES__RETENTION_DAYS": "1e5"})

    held = json.loads(stayscan("export", "LSMFLEET000000001").stdout)
    assert held["residence"]["home"]["latitude"] == 24.334405
    assert len(held["stays"]) == 50
    night = held["stays"][3]
    assert (night["start"], night["end"], night["longitude"]) == (
        "2026-03-03T19:08:09+08:00",
        "2026-03-04T08:47:33+08:00",
        109.306922,
    )
    days = stayscan("quality", "--store", "stayscan.db", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(day)["score"] for day in days] == [90] * 4 + [100] * 4
