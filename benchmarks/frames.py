"""Decoding reports of 334 bytes, beside rtm-con: `python -m benchmarks.frames [--quick]`.

Commands are timed whole, start-up included. rtm-con gets fewer frames, as it takes so long.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.gateway import fleet_fixes
from benchmarks.measure import STAYSCAN, print_table, run
from benchmarks.peers import peer_python
from processors.values import Values
from processors.wire.batch import decode_spans
from processors.wire.reports import as_values, encode_reports

BATCH_FRAMES = 3000
PEER_VERSION = "1.0.4"


def rate(action: Callable[[], object], repeats: int = 300) -> int:
    action()
    started = time.process_time()
    for _ in range(repeats):
        action()
    return round(repeats * BATCH_FRAMES / (time.process_time() - started))


def rows(count: int, folder: Path) -> Iterator[tuple[str, int]]:
    fixes = fleet_fixes(count)
    frames = as_values(encode_reports(fixes))
    python = peer_python(f"rtm-con-{PEER_VERSION}", f"rtm-con=={PEER_VERSION}", "openpyxl")
    peer = Path(__file__).parent / "peers/rtm_con_decode.py"
    for name, command, size in (
        (f"rtm-con {PEER_VERSION}, every unit as JSON", (python, peer), count // 50),
        ("`stayscan decode`, every unit as JSON", (*STAYSCAN, "decode", "--format=jsonl"), count),
    ):
        path = folder / "frames.txt"
        path.write_text(frames[0].hex())
        run([*command, path])
        path.write_text("\n".join(frame.hex() for frame in frames[:size]))
        yield name, round(size / run([*command, path]).cpu_s)
    batch = Values.of(frames[:BATCH_FRAMES])
    spans = batch.buffer, batch.starts, batch.ends
    yield "the batch decoder, fixes only", rate(lambda: decode_spans(*spans))
    yield "the batch encoder", rate(lambda: encode_reports(fixes[:BATCH_FRAMES]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count = 50_000 if parser.parse_args().quick else 300_000
    with tempfile.TemporaryDirectory() as folder:
        print_table(["", "frames per CPU-second"], rows(count, Path(folder)))


if __name__ == "__main__":
    main()
