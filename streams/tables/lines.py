"""Bytes in any of the usual encodings, as whole lines of UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from io import IncrementalNewlineDecoder
from pathlib import Path

from processors.errors import UserError

# In order of preference: accented UTF-8 is valid GB18030 too, and can look likelier as that.
ENCODINGS = ["utf_8", "gb18030", "utf_16", "utf_32"]
# The longest frame takes 200 kB as spaced hex.
LINE_BYTES_MAX = 4 << 20


def utf8_lines(blocks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    """Every line ends with one line feed, whatever ended it in the file.

    A last line that nothing ended comes as a block of its own.
    """
    line_ends = IncrementalNewlineDecoder(None, translate=True)
    rest = b""
    for text in decoded(blocks, path):
        block = line_ends.decode(text).encode()
        end = block.rfind(b"\n") + 1
        if len(rest) + (block.find(b"\n") if end else len(block)) > LINE_BYTES_MAX:
            raise UserError(f"{path} has a line of more than {LINE_BYTES_MAX >> 20} MB.")
        if end:
            yield b"".join((rest, memoryview(block)[:end]))
            rest = b""
        rest += block[end:]
    if rest:
        yield rest + b"\n"


def decoded(blocks: Iterable[bytes], path: Path) -> Iterator[str]:
    blocks = iter(blocks)
    for block in blocks:
        # ASCII says nothing of the encoding, and may go on for gigabytes.
        if not block.isascii():
            following = next(blocks, b"")
            block += following
            encoding = _encoding(block, not following, path)
            decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
            yield decoder.decode(block).removeprefix("\ufeff")
            yield from map(decoder.decode, blocks)
            yield decoder.decode(b"", final=True)
            return
        yield block.decode("ascii")


def _encoding(block: bytes, is_whole: bool, path: Path) -> str:
    from charset_normalizer import from_bytes

    # The sample must end between characters, and no character goes on after such a byte.
    end = next((at for at in range(len(block) & ~3, 0, -4) if block[at - 1] < ord("0")), None)
    sample = block if is_whole else block[:end]
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise UserError(f"{path} is not text in UTF-8, GBK or UTF-16; save it as CSV UTF-8.")
    return min((match.encoding for match in matches), key=ENCODINGS.index)
