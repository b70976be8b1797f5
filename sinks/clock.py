"""The wall clock, in the unit of versions and Kafka's timestamps."""

import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000
