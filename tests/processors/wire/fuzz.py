"""Feeds damaged frames to all compiled wire code: `python -m tests.processors.wire.fuzz ROUNDS`.

Bounds checks are a property of the compiled code, so this needs its own process and cache.
"""

import os
import sys
import tempfile
from random import Random


def fuzz(rounds):
    import numpy as np
    import pytest

    from processors.wire.batch import decode_spans
    from processors.wire.envelope import xor_of
    from processors.wire.fixes import FIX
    from processors.wire.frames import decode_frame, encode_frame
    from processors.wire.hex_lines import read_hex_lines
    from processors.wire.reports import encode_reports
    from processors.wire.splitter import split, split_live, with_damage
    from tests.processors.wire.samples import damaged, decode_batch, random_report

    # The checks are on: a read one byte too far, or too early, is caught.
    for start, end in ((0, 17), (-1, 16)):
        with pytest.raises(IndexError):
            xor_of(np.zeros(16, np.uint8), start, end)

    random, count = Random(rounds), 0
    for _ in range(rounds):
        frame = encode_frame(random_report(random))
        messages = [damaged(frame, random) for _ in range(30)]
        messages += [random.randbytes(random.randrange(60)), b"#" * random.randrange(60)]
        for message in messages:
            # Alone in its buffer, so that a read into a neighbour counts as well.
            buffer, ends = np.frombuffer(message, np.uint8), np.array([len(message)])
            decode_spans(buffer, np.array([0]), ends)
            with_damage(buffer, split(buffer, final=True))
            split_live(buffer, ends, 300)
            read_hex_lines(message)
            read_hex_lines(message.hex(" ")[: random.randrange(200)].encode())
            read_hex_lines(message.hex().encode())
            decode_frame(message)
        decode_batch(messages)
        buffer = np.frombuffer(b"".join(messages), np.uint8)
        with_damage(buffer, split(buffer, final=True))
        split_live(buffer, np.cumsum([len(message) for message in messages]), 16_384)
        read_hex_lines(buffer.tobytes().hex().encode())
        fixes = np.frombuffer(random.randbytes(8 * FIX.itemsize), FIX).copy()
        fixes["id"] = b"V"
        fixes["time"][:4] %= 1 << 32
        with np.errstate(all="ignore"):
            encode_reports(fixes, random.choice([2016, 2025]), random.random() < 0.5)
        count += len(messages)
    print(f"{count} messages, no read or write out of bounds")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache)
        fuzz(int(sys.argv[1]))
