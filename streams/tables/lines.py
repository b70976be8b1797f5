"""Bytes in any of the usual encodings, as whole lines of UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from io import IncrementalNewlineDecoder
from itertools import chain
from pathlib import Path

from processors.errors import UserError

ENCODINGS = ("utf-8", "utf-8-sig", "gb18030", "utf-16")
_ASCII = bytes(range(128))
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
        if block.isascii():
            yield block.decode()
            continue
        import chardet

        sample = block.lstrip(_ASCII).replace(b"\0", b"")
        found = chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding=None)
        if not found["encoding"]:
            raise UserError(f"{path} is not text in UTF-8, GBK or UTF-16; save it as CSV UTF-8.")
        yield from codecs.iterdecode(chain([block], blocks), found["encoding"], "replace")
