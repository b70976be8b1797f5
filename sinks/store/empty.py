"""The records of a run that has no store."""

from collections.abc import Iterator, Sequence

from processors.job import Records, Table


class _NoRecords:
    def get(self, table: Table, names: Sequence[bytes]) -> list[bytes | None]:
        return [None] * len(names)

    def scan(self, table: Table) -> Iterator[tuple[bytes, bytes]]:
        return iter(())


NO_RECORDS: Records = _NoRecords()
