"""Texts as numbers, so that no event needs a Python object."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled, inlined
from processors.quality.rows import Integers, find
from processors.values import Values

STORED_BITS = 48
"""Enough to tell apart the ids and receipts of one terminal's day, and the barcodes of a trade."""
STORED_MASK = (1 << STORED_BITS) - 1

_ODD = -0x61C8864680B583EB
_DIGITS_MAX = 15
_WORDS_MAX = 1 << 18


def keys_of(texts: Values) -> Integers:
    """A hash of all but a text's last digits, plus their value. An empty text has 0.

    Serial numbers thus get neighbouring keys, which are stored in a byte each. Keys are stored, so
    this function cannot change.
    """
    return _keys(texts.buffer, texts.starts, texts.ends)


@inlined
def mixed(number: int) -> int:
    number = (number ^ number >> 32 & 0xFFFFFFFF) * _ODD
    number = (number ^ number >> 32 & 0xFFFFFFFF) * _ODD
    return number ^ number >> 32 & 0xFFFFFFFF


@compiled
def _keys(buffer: NDArray[np.uint8], starts: Integers, ends: Integers) -> Integers:
    keys = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        if start == end:
            continue
        cut, serial, scale = end, 0, 1
        while cut > max(start, end - _DIGITS_MAX) and 48 <= buffer[np.uint64(cut - 1)] <= 57:
            cut -= 1
            serial += (int(buffer[np.uint64(cut)]) - 48) * scale
            scale *= 10
        state = (end - start) << 8 | end - cut
        word = 0
        for at in range(cut - start):
            word = word << 8 | int(buffer[np.uint64(start + at)])
            if at & 7 == 7:
                state, word = mixed(state) ^ word, 0
        keys[row] = mixed(mixed(state) ^ word) + serial
    return keys


@compiled
def row_hashes(matrix: Integers) -> Integers:
    hashes = np.empty(len(matrix), np.int64)
    for row in range(len(matrix)):
        state = 1
        for column in range(matrix.shape[1]):
            state = mixed(state + _ODD ^ matrix[row, column])
        hashes[row] = state
    return hashes


@compiled
def number_keys(keys: Integers) -> tuple[Integers, Integers]:
    """Numbers the distinct keys as they appear: each key's number, and each number's first row."""
    numbers = np.empty(len(keys), np.int64)
    firsts = np.empty(len(keys), np.int64)
    size = 16
    while size < 2 * len(keys):
        size *= 2
    slots = np.zeros(size, np.int32)
    count = 0
    for row in range(len(keys)):
        slot = mixed(keys[row]) & size - 1
        while slots[slot] and keys[firsts[slots[slot] - 1]] != keys[row]:
            slot = slot + 1 & size - 1
        if not slots[slot]:
            firsts[count] = row
            count += 1
            slots[slot] = count
        numbers[row] = slots[slot] - 1
    return numbers, firsts[:count]


class Vocabulary:
    """Gives each text a number, asking `meaning` only about those it has not seen."""

    def __init__(self, meaning: Callable[[bytes], int]) -> None:
        self._meaning = meaning
        self._keys = self._meanings = np.empty(0, np.int64)

    def look_up(self, texts: Values) -> Integers:
        if len(self._keys) >= _WORDS_MAX:
            self._keys = self._meanings = np.empty(0, np.int64)
        keys = keys_of(texts)
        numbers, firsts = number_keys(keys)
        places, is_known = find(self._keys, keys[firsts])
        if not is_known.all():
            new = firsts[~is_known]
            meanings = np.array([self._meaning(texts[row]) for row in new.tolist()], np.int64)
            all_keys = np.concatenate([self._keys, keys[new]])
            order = np.argsort(all_keys, kind="stable")
            self._keys = all_keys[order]
            self._meanings = np.concatenate([self._meanings, meanings])[order]
            places = np.searchsorted(self._keys, keys[firsts])
        return self._meanings[places][numbers]
