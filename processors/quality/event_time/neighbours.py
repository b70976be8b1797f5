"""Where the data of all the partitions starts and ends, for terminals that have sent nothing.

An enrolled terminal's partition may have had its first event late, or never.
"""

from struct import Struct

import numpy as np

from processors.job import Changes, Records
from processors.quality.event_time.clocks import lower_median
from processors.quality.event_time.extents import Extent, extent_of
from processors.quality.stored import EXTENTS

READ_INTERVAL_MS = 5_000
_NAME = b""
_EXTENT = Struct("<2q")


class Neighbours:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._told: Extent | None = None
        self._extent: Extent | None = None
        self._read_ms = 0

    def extent(self, now_ms: int) -> Extent | None:
        """None until some partition has had an event."""
        if abs(now_ms - self._read_ms) >= READ_INTERVAL_MS:
            self._read_ms = now_ms
            if found := list(filter(None, self._records.of_all_partitions(EXTENTS, _NAME))):
                firsts, lasts = np.array(list(map(_EXTENT.unpack, found))).T
                first_day = extent_of(firsts, firsts, firsts).first_day
                self._extent = Extent(first_day, lower_median(lasts))
        return self._extent

    def tell(self, own: Extent | None, changes: Changes) -> None:
        if own and own != self._told:
            self._told = own
            changes.records[EXTENTS][_NAME] = _EXTENT.pack(*own)
