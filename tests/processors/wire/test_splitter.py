from itertools import pairwise

import numpy as np
from hypothesis import given

from processors.wire.frames import checksum, encode_frame
from processors.wire.splitter import split, split_live, with_damage
from tests.processors.wire.samples import VIN, random_report, randoms, report

HEARTBEAT = encode_frame({"command": 7, "vin": VIN})


def pieces(data):
    buffer = np.frombuffer(data, np.uint8)
    starts, ends = with_damage(buffer, split(buffer, final=True))
    return [data[start:end] for start, end in zip(starts, ends, strict=True)]


def received(reads, limit=16_384):
    frames, rest = [], b""
    for read in reads:
        data = rest + read
        spans = split_live(np.frombuffer(data, np.uint8), np.array([len(data)]), limit)
        frames += [data[start:end] for start, end in zip(spans.starts, spans.ends, strict=True)]
        rest = data[spans.consumed[0] :]
    return frames


@given(randoms)
def test_every_good_frame_is_found_among_damage(random):
    frames = [encode_frame(random_report(random)) for _ in range(8)]
    capture = b""
    for frame in frames:
        noise = bytes(random.choices(b"#$\x01\xfe\0a", k=random.randrange(24)))
        capture += random.choice([b"", noise, frame[: random.randrange(22)]]) + frame
    found = pieces(capture + b"##")
    assert [piece for piece in found if piece in frames] == frames
    assert b"".join(found) == capture + b"##"


@given(randoms)
def test_reads_may_end_anywhere(random):
    frames = [encode_frame(random_report(random)) for _ in range(4)]
    stream = b"".join(frames)
    cuts = sorted({0, 1, len(stream), *random.choices(range(len(stream)), k=20)})
    assert received(stream[start:end] for start, end in pairwise(cuts)) == frames


def test_a_frame_inside_a_good_frames_data_is_data():
    outer = report({"id": 0x80, "data": HEARTBEAT.hex()})
    assert pieces(outer + outer) == [outer, outer]


def test_frames_with_wrong_checksums_are_damage_one_by_one():
    wrong = report()[:-1] + b"\xaa"
    assert pieces(wrong + wrong + HEARTBEAT + wrong) == [wrong, wrong, HEARTBEAT, wrong]


def test_a_cut_frame_that_passes_its_checksum_by_chance_does_not_swallow_the_next():
    whole, following = report(), report(vin="OTHER")
    cut = whole[:-11]
    cut += bytes([checksum(cut[2:] + following[:10])])
    assert pieces(cut + following) == [cut, following]


def test_a_false_header_does_not_stall_a_connection():
    false_header = report()[:22] + (9000).to_bytes(2)
    assert received([false_header, HEARTBEAT]) == [HEARTBEAT]


def test_a_frame_over_the_limit_is_damage():
    assert received([report() + HEARTBEAT], limit=len(report()) - 1) == [HEARTBEAT]


def test_connections_do_not_run_into_each_other():
    streams = [report()[:40], report()[40:], b"", HEARTBEAT + b"x#"]
    ends = np.cumsum([len(stream) for stream in streams])
    spans = split_live(np.frombuffer(b"".join(streams), np.uint8), ends, 16_384)
    assert spans.streams.tolist() == [3]
    assert (ends - spans.consumed).tolist() == [40, 0, 0, 1]
