"""A spreadsheet saves the id 007 as 7, and nothing in that file shows it. Other files may."""

from collections.abc import Iterable

from streams.tables.skipped import Skipped


def warn_of_lost_zeros(kind: str, ids: Iterable[bytes], skipped: Skipped) -> None:
    """`ids` are all that are known: those of the files, of the store and of any register."""
    digits = {each for each in ids if each.isdigit()}
    padded = sorted(each for each in digits if each[:1] == b"0" and each.lstrip(b"0") in digits)
    if padded:
        example = padded[0].decode()
        skipped.warnings.append(
            f"{example} and {example.lstrip('0')} count as two {kind}s. If they are one, a "
            "spreadsheet has dropped the leading zeros: save that file with its ids as text."
        )
