"""Ids for the lines of a file that have none: their content and how often it has occurred.

Two scans of one product stay two, and the same file read again adds nothing.
"""

import numpy as np

from processors.compiled import compiled
from processors.quality.keys import STORED_MASK, keys_of, number_keys, row_hashes
from processors.quality.rows import COUNT, EVENT, PURCHASE, Integers, Rows, matrix_of
from processors.values import Values

ID_DIGITS = 15
_CONTENT = slice(list(EVENT.names or ()).index("offset_ms"))


def line_ids(events: Rows, files: Integers) -> tuple[Integers, Integers]:
    """The rows that need an id, and their ids. Equal lines of one file must come together."""
    kinds = events["kind"]
    rows = np.flatnonzero((events["identity"] == 0) & (kinds >= PURCHASE) & (kinds <= COUNT))
    contents = row_hashes(np.ascontiguousarray(matrix_of(events)[rows, _CONTENT]))
    origins = np.stack([contents, files[rows], events["terminal"][rows]], axis=1)
    occurrences = _occurrences(number_keys(row_hashes(origins))[0])
    return rows, contents + occurrences & STORED_MASK


def identities_of(ids: Integers) -> Integers:
    """What the ids would get on the topic, where they are written with ID_DIGITS digits."""
    identities: Integers = keys_of(Values.of([b"0" * ID_DIGITS])) + ids & STORED_MASK
    return identities


@compiled
def _occurrences(numbers: Integers) -> Integers:
    counts = np.zeros(len(numbers), np.int64)
    occurrences = np.empty(len(numbers), np.int64)
    for row in range(len(numbers)):
        occurrences[row] = counts[numbers[row]]
        counts[numbers[row]] += 1
    return occurrences
