"""Results as JSON, and as flat rows of cells."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import msgspec

Record = Mapping[str, Any]
Result = Record | bytes
Cell = str | int | float | bool | None
Item = TypeVar("Item")

BATCH_ROWS = 2048
SPOOL_BYTES = 8 << 20
_PLAIN = frozenset([str, int, float, bool, type(None)])


def _builtin(value: Any) -> object:
    """Numpy's numbers and arrays."""
    return value.tolist()


_encode = msgspec.json.Encoder(enc_hook=_builtin).encode
_decode = msgspec.json.Decoder(dict[str, Any]).decode


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    items = iter(items)
    while batch := list(islice(items, BATCH_ROWS)):
        yield batch


def as_json(result: Result) -> bytes:
    return result if isinstance(result, bytes) else _encode(result)


def as_record(result: Result) -> dict[str, Any]:
    """By way of JSON, so that dates and NaN come out the same in every format."""
    return _decode(as_json(result))


def as_cell(value: Any) -> Cell:
    if type(value) in _PLAIN:
        cell: Cell = value
        return cell
    if isinstance(value, list) and all(type(item) in _PLAIN for item in value):
        return "; ".join(item if type(item) is str else _encode(item).decode() for item in value)
    if isinstance(value, list | dict):
        return _encode(value).decode()
    return as_cell(msgspec.json.decode(_encode(value)))


def flatten(
    record: Record, prefix: str = "", flat: dict[str, Cell] | None = None
) -> dict[str, Cell]:
    """Nested objects become dotted names."""
    flat = {} if flat is None else flat
    for name, value in record.items():
        kind = type(value)
        if kind is dict:
            flatten(value, f"{prefix}{name}.", flat)
        else:
            flat[prefix + name] = value if kind in _PLAIN else as_cell(value)
    return flat


@contextmanager
def flat_rows(
    results: Iterable[Result], columns: Sequence[str] | None
) -> Iterator[tuple[list[str], Iterator[list[list[Cell]]]]]:
    """The columns, and batches of rows. If none are given, the columns are all that occur.

    The last result may bring a new one, so the rows then wait in a private temporary file.
    """
    flattened = ([flatten(as_record(result)) for result in batch] for batch in batches(results))
    if columns is not None:
        yield list(columns), _picked(flattened, columns)
        return
    names: list[str] = []
    shapes: set[tuple[str, ...]] = set()
    with tempfile.SpooledTemporaryFile(SPOOL_BYTES) as spool:
        for batch in flattened:
            for shape in dict.fromkeys(map(tuple, batch)):
                if shape not in shapes:
                    shapes.add(shape)
                    _add_names(names, shape)
            spool.write(_encode(batch) + b"\n")
        # `home` is null in some rows where others have `home.latitude`.
        groups = {name[:at] for name in names for at, mark in enumerate(name) if mark == "."}
        if groups.intersection(names):
            spool.seek(0)
            for line in spool:
                batch = msgspec.json.decode(line)
                groups -= {
                    name for name in groups if any(row.get(name) is not None for row in batch)
                }
        names = [name for name in names if name not in groups]
        spool.seek(0)
        yield names, _picked(map(msgspec.json.decode, spool), names)


def _picked(
    flattened: Iterable[list[dict[str, Cell]]], names: Sequence[str]
) -> Iterator[list[list[Cell]]]:
    for batch in flattened:
        yield [list(map(row.get, names)) for row in batch]


def _add_names(names: list[str], shape: Sequence[str]) -> None:
    """A new name goes after the one that it follows in its row."""
    at = 0
    for name in shape:
        if name in names:
            at = names.index(name)
        else:
            names.insert(at, name)
        at += 1
