"""From the id in a frame to its vehicle's number, without a Python object for each frame."""

import numpy as np
from numba import typed
from numpy.typing import NDArray

from processors.compiled import compiled
from processors.vehicles.passes import SKIPPED, Numbers
from processors.wire.fixes import FIX, Fault, Fixes, blank_fixes

Words = NDArray[np.uint64]
Index = dict[tuple[int, int, int], int]  # A numba typed dictionary.

UNKNOWN = -2


class IdIndex:
    def __init__(self) -> None:
        self._index = _empty_index()
        self.learn(blank_fixes(0), np.empty(0, np.int64))  # Compiles now, not in mid-stream.

    def look_up(self, fixes: Fixes) -> Numbers:
        """Each fix's number, UNKNOWN, or SKIPPED if its frame has a fault."""
        return _look_up(self._index, _words(fixes), fixes)

    def learn(self, fixes: Fixes, numbers: Numbers) -> None:
        _learn(self._index, _words(fixes), numbers)


def _words(fixes: Fixes) -> Words:
    """Whole rows, of which the id is the first three words. A slice would compile twice."""
    return fixes.view(np.uint64).reshape(len(fixes), FIX.itemsize // 8)


@compiled
def _empty_index() -> Index:
    index: Index = typed.Dict()
    zero = np.uint64(0)
    index[zero, zero, zero] = SKIPPED  # type: ignore[index]
    return index


@compiled
def _look_up(index: Index, words: Words, fixes: Fixes) -> Numbers:
    numbers = np.empty(len(fixes), np.int64)
    for row in range(len(fixes)):
        if fixes[row].fault == Fault.NONE:
            numbers[row] = index.get((words[row, 0], words[row, 1], words[row, 2]), UNKNOWN)
        else:
            numbers[row] = SKIPPED
    return numbers


@compiled
def _learn(index: Index, words: Words, numbers: Numbers) -> None:
    for row in range(len(numbers)):
        index[words[row, 0], words[row, 1], words[row, 2]] = numbers[row]
