import csv
import json

from processors.wire.frames import encode_frame
from tests.processors.wire.samples import TIME, VIN, report


def test_a_capture_gives_an_object_for_each_frame_and_for_the_damage(stayscan, tmp_path):
    login = encode_frame({"command": 5, "vin": "MAKER", "time": TIME, "password": "hunter2"})
    (tmp_path / "capture").write_bytes(report() + report()[:30] + login)

    finished = stayscan("decode", "capture", "--format", "jsonl")

    first, cut, last = map(json.loads, finished.stdout.splitlines())
    assert (first["vin"], first["time"], first["latitude"]) == (VIN, TIME, 24.3146)
    assert [unit["name"] for unit in first["details"]] == ["vehicle", "position"]
    assert (cut["error"], cut["offset"], cut["valid"]) == ("bad_length", 62, False)
    assert last["command"] == 5 and "hunter2" not in finished.stdout
    assert "bad_length (first: capture, offset 62)" in finished.stderr


def test_hex_from_a_pipe_becomes_a_table_or_csv(stayscan):
    line = report().hex(" ")
    assert f"report   {VIN}  {TIME}" in stayscan("decode", "-", input=line).stdout
    (row,) = csv.DictReader(
        stayscan("decode", "-", "--format", "csv", input=line).stdout.split("\n")
    )
    assert (row["longitude"], row["line"]) == ("109.4117", "1")


def test_a_table_with_no_frames_is_refused_by_name(stayscan):
    finished = stayscan("decode", "-", input="vin,time\nA,2026-03-02\n", check=False)
    assert finished.returncode == 1 and "has no column frame" in finished.stderr
