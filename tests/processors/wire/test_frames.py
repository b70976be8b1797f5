from functools import reduce
from operator import xor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.wire.frames import checksum, decode_frame, encode_frame
from processors.wire.layouts import COMMANDS, UNITS
from processors.wire.values import write
from tests.processors.wire.samples import (
    POSITION,
    TIME,
    VEHICLE,
    VIN,
    public_frames,
    random_report,
    random_values,
    randoms,
    report,
    resealed,
)


def test_every_public_frame_decodes_to_its_expected_values(data):
    samples = public_frames(data)
    assert len(samples) == 88
    for expected in samples:
        frame = bytes.fromhex(expected.pop("hex"))
        del expected["source"], expected["note"]
        decoded = decode_frame(frame)
        assert {name: decoded[name] for name in expected} == expected
        assert decoded["valid"] or "error" in decoded


def test_public_frames_keep_their_length_and_values_when_encoded_again(data):
    for sample in public_frames(data):
        frame = bytes.fromhex(sample["hex"])
        decoded = decode_frame(frame)
        if decoded["valid"] and "\\x" not in "".join(decoded.get("battery_codes", [])):
            again = encode_frame(decoded)
            assert (len(again), decode_frame(again)) == (len(frame), decoded)


@pytest.mark.parametrize(
    ("edition", "sizes"),
    [
        (2016, {1: 20, 2: 1, 3: 18, 4: 5, 5: 9, 6: 14, 7: 9, 8: 1, 9: 1, 0x80: 2}),
        (2025, {1: 18, 3: 12, 4: 2, 5: 10, 6: 10, 0x30: 1, 0x31: 9, 0x32: 18, 0xFF: 5}),
    ],
)
def test_empty_units_have_the_sizes_of_the_standard(edition, sizes):
    assert {number: len(write(UNITS[edition][number].layout, {})) for number in sizes} == sizes


@pytest.mark.parametrize(
    ("edition", "unit", "expected"),
    [
        (
            2016,
            "02 01 07 02 50 52 08 4d bc 5a 0e 10 26 ac",
            {"number": 7, "state": 2, "controller_temperature_c": 40, "speed_rpm": 1000}
            | {"torque_nm": -10, "temperature_c": 50, "voltage_v": 360, "current_a": -10},
        ),
        (
            2025,
            "02 01 07 02 fe 80 e8 00 03 0d a4 ff",
            {"number": 7, "state": 2, "controller_temperature_c": None, "speed_rpm": 1000}
            | {"torque_nm": 10, "temperature_c": None},
        ),
        (
            2025,
            "30 01 01 0f a0 00 64 07 d0 03 e8 3c 00 02 28 00",
            {"number": 1, "voltage_v": 400, "current_a": 10, "hydrogen_inlet_pressure_kpa": 100}
            | {"air_inlet_pressure_kpa": 0, "air_inlet_temperature_c": 20}
            | {"temperatures_c": [0, -40]},
        ),
        (
            2025,
            "07 01 01 0e 10 75 94 00 02 0e 74 ff fe",
            {"number": 1, "voltage_v": 360, "current_a": 10, "voltages_v": [3.7, None]},
        ),
    ],
)
def test_records_are_scaled_as_their_edition_says(edition, unit, expected):
    frame = encode_frame({"edition": edition, "vin": VIN, "time": TIME, "rest": unit})
    (decoded,) = decode_frame(frame)["details"]
    assert list(decoded.values())[2] == [expected]


@given(randoms)
def test_any_report_survives_a_round_trip(random):
    values = random_report(random)
    for unit in values["details"]:
        if unit["id"] == 5:
            unit["status"] &= 1
    decoded = decode_frame(encode_frame(values))
    assert {name: decoded[name] for name in values} == values
    assert decoded["units_complete"]


@given(randoms)
def test_every_command_survives_a_round_trip(random):
    for edition, commands in COMMANDS.items():
        for command, layout in commands.items():
            values = {"edition": edition, "command": command, "vin": VIN}
            values |= random_values(layout, random)
            decoded = decode_frame(encode_frame(values))
            assert {name: decoded[name] for name in values} == values
            assert "error" not in decoded and "rest" not in decoded


@pytest.mark.parametrize(
    "shape",
    [
        {"edition": 2016, "subsystems": 2, "battery_code_bytes": 5},
        {"edition": 2025, "packs_per_manager": [1, 0, 1]},
    ],
)
def test_a_login_carries_its_battery_codes(shape):
    login = {"command": 1, "vin": VIN, "time": TIME, "battery_codes": ["A1", "B2"], **shape}
    assert decode_frame(encode_frame(login))["battery_codes"] == ["A1", "B2"]


def test_south_and_west_are_bits_on_the_wire():
    frame = report({"id": 5, "latitude": -0.000001, "longitude": -0.000258})
    assert frame[30:-1].hex(" ") == "05 06 00 00 01 02 00 00 00 01"
    assert decode_frame(frame)["longitude"] == -0.000258


def test_a_count_that_is_a_sentinel_means_no_entries():
    position = report(POSITION)[30:-1].hex()
    decoded = decode_frame(report(VEHICLE, rest="02 ff  09 01 01 ff fe" + position))
    assert (decoded["units"], decoded["latitude"]) == ([1, 2, 9, 5], 24.3146)


@pytest.mark.parametrize(("tail", "latitude"), [("", 24.3146), ("0c", None)])
def test_a_position_after_a_vendor_unit_counts_only_if_the_walk_ends_exactly(tail, latitude):
    decoded = decode_frame(report(VEHICLE, {"id": 0x81, "data": "00"}, POSITION, rest=tail))
    assert (decoded["latitude"], decoded["speed_kmh"]) == (latitude, 12.5)


@pytest.mark.parametrize("prefix", [b"8" * 20 + b"2026-03-02 21:15:09", b" 2026-03-02 21:15:09"])
def test_a_platforms_prefix_is_stepped_over(prefix):
    assert decode_frame(prefix + report()) == decode_frame(report())


@pytest.mark.parametrize(
    ("message", "error"),
    [
        (b"", "bad_marker"),
        (b"#$" + report()[2:], "bad_marker"),
        (report()[:-1], "bad_length"),
        (report() + b"\0", "bad_length"),
        (report()[:-1] + b"\xaa", "bad_checksum"),
        (resealed(report()[:21] + b"\x03" + report()[22:]), "encrypted"),
        (resealed(report()[:25] + b"\x02\x1e" + report()[27:]), "bad_time"),
        (resealed(report()[:24] + b"\xe2" + report()[25:]), "bad_time"),
    ],
)
def test_a_bad_frame_names_its_error(message, error):
    assert decode_frame(message)["error"] == error


@pytest.mark.parametrize(
    "values",
    [
        {"vin": "L" * 18},
        {"time": "1999-12-31T23:59:59+08:00"},
        {"details": [{"id": 1, "speed_kmh": 6553.4}]},
        {"details": [{"id": 1, "current_a": -1000.1}]},
        {"rest": "00" * 65_526},
    ],
)
def test_a_value_that_does_not_fit_is_refused(values):
    with pytest.raises(ValueError):
        encode_frame({"vin": VIN, "time": TIME, **values})


@given(st.binary(max_size=70))
def test_the_checksum_is_the_xor_of_the_bytes(data):
    assert checksum(data) == reduce(xor, data, 0)
