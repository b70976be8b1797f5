"""A batch of message values, left where they lie in one buffer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Values:
    """Value `i` is `data[starts[i]:ends[i]]`. Other bytes may lie between two values."""

    data: bytes | memoryview
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def of(cls, values: Sequence[bytes]) -> Self:
        sizes = np.fromiter(map(len, values), np.int64, len(values))
        ends = sizes.cumsum()
        return cls(b"".join(values), ends - sizes, ends)

    @property
    def buffer(self) -> NDArray[np.uint8]:
        """The data as a read-only array, for compiled code."""
        return np.frombuffer(self.data, np.uint8)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> bytes:
        return bytes(self.data[self.starts[index] : self.ends[index]])

    def __iter__(self) -> Iterator[bytes]:
        data, spans = bytes(self.data), zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return iter([data[start:end] for start, end in spans])
