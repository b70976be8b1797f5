"""Which partition owns a key: Kafka's default partitioner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled


@compiled
def murmur2(key: NDArray[np.uint8]) -> int:
    """Kafka's murmur2, with the sign bit cleared as its partitioner does."""
    multiplier, mask = 0x5BD1E995, 0xFFFFFFFF
    whole = len(key) & ~3
    state = 0x9747B28C ^ len(key)
    for start in range(0, whole, 4):
        word = 0
        for byte in range(4):
            word |= int(key[start + byte]) << 8 * byte
        word = word * multiplier & mask
        word = (word ^ word >> 24) * multiplier & mask
        state = (state * multiplier & mask) ^ word
    if whole < len(key):
        for byte in range(len(key) - whole):
            state ^= int(key[whole + byte]) << 8 * byte
        state = state * multiplier & mask
    state = (state ^ state >> 13) * multiplier & mask
    return (state ^ state >> 15) & 0x7FFFFFFF


def key_hash(key: bytes) -> int:
    return murmur2(np.frombuffer(key, np.uint8))


class Partition(NamedTuple):
    number: int
    of: int

    def owns(self, key: bytes) -> bool:
        return key_hash(key) % self.of == self.number
