"""The vehicle job: frames or file rows in; stored state and residences out."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from processors.job import Changes, Intake, JobSpec, Records, Result, next_version
from processors.partitions import Partition
from processors.values import Values
from processors.vehicles.addresses import AddressBook
from processors.vehicles.cleaning import Outcome
from processors.vehicles.consent import Marker
from processors.vehicles.fleet import NO_ENDS, Fleet, Packed
from processors.vehicles.id_index import UNKNOWN, IdIndex
from processors.vehicles.passes import SKIPPED, Numbers
from processors.vehicles.records import (
    DAY,
    FOREVER,
    NEVER,
    RESOLVED,
    STATUS_NAMES,
    TICK_ZERO,
    Rows,
    rules_of,
)
from processors.vehicles.residences import Address, Presenter, Residence
from processors.vehicles.settings import VehicleSettings
from processors.vehicles.sources import correct, fixes_of
from processors.vehicles.tables import (
    ADDRESSES,
    HEADS,
    HISTORIES,
    MARKERS,
    RESIDENCES,
    VEHICLE_TABLES,
    marker_name,
)
from processors.wire.batch import decode_spans
from processors.wire.fixes import FIRST_UNREADABLE, Fault, Fixes, count_faults

JOB_NAME = "vehicles"
TOPIC = "residences"
CONSENT_TOPIC = "consent"
# Retention looks at every vehicle, so not at every checkpoint.
SWEEP_INTERVAL_S = 60


def vehicle_spec(settings: VehicleSettings, zone: ZoneInfo) -> JobSpec:
    return JobSpec(
        name=JOB_NAME,
        input_topic="frames",
        output_topics=(TOPIC,),
        tables=(*VEHICLE_TABLES, MARKERS),
        open=lambda partition, records: VehicleJob(settings, zone, partition, records),
        control_topic=CONSENT_TOPIC,
    )


class VehicleJob:
    def __init__(
        self, settings: VehicleSettings, zone: ZoneInfo, partition: Partition, records: Records
    ) -> None:
        self.dropped: Counter[str] = Counter()
        self.fleet = Fleet(rules_of(settings), zone)
        self._settings, self._zone = settings, zone
        self._partition, self._records = partition, records
        self._presenter = Presenter(settings, zone)
        self._settings_hash = zlib.crc32(
            f"{settings!r} {zone.key} {self._presenter.published_id(b'')}".encode()
        )
        self._index = IdIndex()
        self._addresses = AddressBook(records.scan(ADDRESSES))
        self._markers = {name: Marker.unpack(value) for name, value in records.scan(MARKERS)}
        self._unsaved_markers: dict[bytes, bytes | None] = {}
        self._erased: dict[bytes, int] = {}  # With the version last published.
        self._forced: set[int] = set()  # To be published even if nothing that matters changed.
        self._has_input = False
        self._swept_s = 0
        self._open_stored()

    def take(self, values: Values, now_ms: int) -> Intake:
        fixes = decode_spans(values.buffer, values.starts, values.ends)
        intake = Intake()
        numbers = self._index.look_up(fixes)
        if len(unknown := np.flatnonzero(numbers == UNKNOWN)):
            intake.misplaced = self._meet(fixes, unknown, numbers)
        outcomes = self._take_fixes(numbers, fixes, NO_ENDS, now_ms, is_stream=True)

        if len(faulty := np.flatnonzero(fixes["fault"])):
            self.dropped += count_faults(fixes[faulty])
            for index in faulty[fixes["fault"][faulty] >= FIRST_UNREADABLE].tolist():
                intake.rejected.append((index, Fault(fixes["fault"][index]).reason))
        for index in np.flatnonzero(outcomes == Outcome.TOO_LATE).tolist():
            intake.rejected.append((index, Outcome.TOO_LATE.name.lower()))
        is_kept = (outcomes == Outcome.KEPT) & (numbers != SKIPPED)
        intake.newest_ms = int(fixes["time"].max(where=is_kept, initial=0)) * 1000 or None
        return intake

    def load(self, rows: pl.DataFrame, now_ms: int) -> None:
        """Take this partition's fixes or stays from a file, where nothing is too late.

        They come sorted by `vin` and time. The next checkpoint publishes each of their vehicles.
        """
        runs = rows["vin"].rle().struct.unnest()
        own = self._numbers_of([vin.encode() for vin in runs["value"]])
        fixes, ends_s = fixes_of(rows)
        self._take_fixes(own.repeat(runs["len"].to_numpy()), fixes, ends_s, now_ms, is_stream=False)
        self._forced.update(own[self.fleet.vehicles["unsaved"][own]].tolist())

    def control(self, key: bytes, value: bytes | None, timestamp_ms: int) -> None:
        vin = key.strip(b"\0 \t\r\n")
        if value is None or not self._partition.owns(vin):
            return
        name = marker_name(vin)
        known = self._markers.get(name, Marker())
        try:
            vin.decode()
            marker = known.after(value, timestamp_ms, self._zone)
        except (msgspec.DecodeError, UnicodeDecodeError):
            self.dropped["bad_consent"] += 1
            return
        if marker == known:
            return
        self._markers[name], self._unsaved_markers[name] = marker, marker.pack()
        if marker.withdrawal_sent_ms > known.withdrawal_sent_ms:
            self._erase(vin)
        elif vin in self.fleet.numbers:
            self._apply_marker(self.fleet.numbers[vin])

    def checkpoint(self, now_ms: int, caught_up: bool) -> Changes:
        now_s = now_ms // 1000
        if caught_up and now_s - self._swept_s >= SWEEP_INTERVAL_S:
            self._swept_s = now_s
            self._erase_silent(now_s)
        changes = Changes({table: {} for table in VEHICLE_TABLES})
        self._publish_erasures(changes, now_ms)

        fleet = self.fleet
        forced = np.array(sorted(self._forced), np.int64)
        self._forced.clear()
        self._publish(changes, now_ms, *fleet.assess(forced, all_are_news=True))
        changed = np.flatnonzero(fleet.vehicles["unsaved"])
        self._publish(changes, now_ms, *fleet.assess(changed, all_are_news=False))

        for number, history in fleet.pack_histories(changed).items():
            changes.records[HISTORIES][fleet.vins[number]] = history or None
        vins = map(fleet.vins.__getitem__, changed.tolist())
        changes.records[HEADS].update(zip(vins, fleet.pack_heads(changed), strict=True))
        changes.records[ADDRESSES].update(self._addresses.changes())
        changes.records[MARKERS], self._unsaved_markers = self._unsaved_markers, {}
        changes.records = {table: records for table, records in changes.records.items() if records}
        return changes

    def current(self, topic: str, keys: Sequence[bytes], records: Records) -> list[Result]:
        vins = list(keys)
        if self._settings.pseudonym_key:
            known = {self._presenter.published_id(vin).encode(): vin for vin in self.fleet.vins}
            vins = [known.get(key, key) for key in keys]
        stored = records.get(RESIDENCES, vins)
        return [Result(topic, key, value) for key, value in zip(keys, stored, strict=True)]

    def census(self) -> Mapping[str, int]:
        statuses = self.fleet.vehicles["published"]["status"]
        counts = np.bincount(statuses, minlength=max(STATUS_NAMES) + 1).tolist()
        return {name: counts[status] for status, name in STATUS_NAMES.items()}

    def unnamed_homes(self, limit: int) -> list[tuple[bytes, float, float]]:
        """Homes that wait for an address: VIN, latitude and longitude in WGS-84."""
        return self._addresses.waiting(limit)

    def name_home(
        self, key: bytes, latitude: float, longitude: float, address: Address | None
    ) -> None:
        """None says that the spot has no address. Otherwise the next checkpoint publishes it."""
        if self._addresses.name(key, latitude, longitude, address) and address:
            self._forced.add(self.fleet.numbers[key])

    def _open_stored(self) -> None:
        heads, histories = dict(self._records.scan(HEADS)), dict(self._records.scan(HISTORIES))
        packed = [Packed(head, histories.get(vin, b"")) for vin, head in heads.items()]
        numbers = self.fleet.unpack(list(heads), packed)
        published = self.fleet.vehicles["published"]
        homes = published[["status", "home_latitude", "home_longitude"]].tolist()
        for vin, (status, latitude, longitude) in zip(heads, homes, strict=True):
            if status == RESOLVED:
                self._addresses.address_at(vin, (latitude, longitude))
        if self._markers or self._settings.opt_in:
            began_after_ms = self.fleet.vehicles["withdrawn_ms"].tolist()
            for number in numbers.tolist():
                # A restore has brought back what a withdrawal erased.
                if self._apply_marker(number).withdrawal_sent_ms > began_after_ms[number]:
                    self._erase(self.fleet.vins[number])

    def _meet(self, fixes: Fixes, unknown: Numbers, numbers: Numbers) -> list[tuple[int, bytes]]:
        """Fill in the numbers of ids not seen since opening. Returns the misplaced frames."""
        ids = fixes["id"][unknown].tolist()
        rows = dict(zip(ids, unknown.tolist(), strict=True))
        owned = [vin for vin in rows if vin in self.fleet.numbers or self._partition.owns(vin)]
        self._index.learn(fixes[[rows[vin] for vin in owned]], self._numbers_of(owned))
        numbers[unknown] = [self.fleet.numbers.get(vin, SKIPPED) for vin in ids]
        strays = np.flatnonzero(numbers[unknown] == SKIPPED).tolist()
        return [(int(unknown[stray]), ids[stray]) for stray in strays]

    def _numbers_of(self, vins: Sequence[bytes]) -> Numbers:
        added = self.fleet.add(
            [vin for vin in dict.fromkeys(vins) if vin not in self.fleet.numbers]
        )
        if self._markers or self._settings.opt_in:
            for number in added.tolist():
                self._apply_marker(number)
        return np.array([self.fleet.numbers[vin] for vin in vins], np.int64)

    def _take_fixes(
        self, numbers: Numbers, fixes: Fixes, ends_s: Numbers, now_ms: int, is_stream: bool
    ) -> NDArray[np.uint8]:
        if not self._has_input:
            # Only now, so that `forget`, run with other settings, publishes nobody else.
            self._has_input = True
            self._restyle()
        correct(fixes, ends_s, self._settings)
        outcomes = self.fleet.take(numbers, fixes, now_ms // 1000, is_stream, ends_s)
        for outcome, count in zip(Outcome, np.bincount(outcomes).tolist(), strict=False):
            if outcome != Outcome.KEPT and count:
                self.dropped[outcome.name.lower()] += count
        return outcomes

    def _restyle(self) -> None:
        """Publish again whatever went out under other settings."""
        vehicles = self.fleet.vehicles
        is_stale = (vehicles["version"] > 0) & (vehicles["published"]["status"] > 0)
        is_stale &= vehicles["settings_hash"] != self._settings_hash
        self._forced.update(
            np.flatnonzero(is_stale & (vehicles["counts_from"] != FOREVER)).tolist()
        )

    def _apply_marker(self, number: int) -> Marker:
        marker = self._markers.get(marker_name(self.fleet.vins[number]), Marker())
        vehicles = self.fleet.vehicles
        vehicles["counts_from"][number] = marker.counts_from(self._settings.opt_in)
        vehicles["withdrawn_ms"][number] = marker.withdrawal_sent_ms
        return marker

    def _erase(self, vin: bytes) -> None:
        self._erased.setdefault(vin, 0)
        self._addresses.forget(vin)
        if (number := self.fleet.numbers.get(vin)) is not None:
            self._erased[vin] = max(self._erased[vin], int(self.fleet.vehicles["version"][number]))
            self._forced.discard(number)
            self.fleet.clear(np.array([number]))
            self._apply_marker(number)

    def _erase_silent(self, now_s: int) -> None:
        received = self.fleet.vehicles["received"]
        oldest = max(now_s - TICK_ZERO - self._settings.retention_days * DAY, NEVER)
        for number in np.flatnonzero((received != NEVER) & (received < oldest)).tolist():
            self._erase(self.fleet.vins[number])

    def _publish_erasures(self, changes: Changes, now_ms: int) -> None:
        erased, self._erased = self._erased, {}
        for vin, stored_id in zip(erased, self._stored_ids(list(erased)), strict=True):
            published_id = stored_id or self._presenter.published_id(vin)
            version = next_version(erased[vin], now_ms)
            if vin in self.fleet.numbers:
                self.fleet.vehicles["version"][self.fleet.numbers[vin]] = version
            residence = self._presenter.erased(published_id, version, now_ms // 1000)
            for value in (msgspec.json.encode(residence), None):
                changes.results.append(Result(TOPIC, published_id.encode(), value))
            for table in VEHICLE_TABLES:
                changes.records[table][vin] = None

    def _publish(self, changes: Changes, now_ms: int, numbers: Numbers, found: Rows) -> None:
        if not len(numbers):
            return
        vehicles = self.fleet.vehicles
        vins = [self.fleet.vins[number] for number in numbers.tolist()]
        last_versions = vehicles["version"][numbers]
        is_restyled = (last_versions > 0) & (
            vehicles["settings_hash"][numbers] != self._settings_hash
        )
        self._retire_old_ids(changes, [vins[row] for row in np.flatnonzero(is_restyled)])
        versions = [next_version(last, now_ms) for last in last_versions.tolist()]
        vehicles["version"][numbers], vehicles["published"][numbers] = versions, found["verdict"]
        vehicles["settings_hash"][numbers], vehicles["unsaved"][numbers] = self._settings_hash, True

        spots = found["verdict"][["home_latitude", "home_longitude"]].tolist()
        residences = self._presenter.residences(vins, versions, found)
        for vin, spot, residence in zip(vins, spots, residences, strict=True):
            if residence.home and not self._settings.coarsen_m:
                residence.home.address = self._addresses.address_at(vin, spot)
            else:
                self._addresses.forget(vin)
            changes.records[RESIDENCES][vin] = value = msgspec.json.encode(residence)
            changes.results.append(Result(TOPIC, residence.vin.encode(), value))

    def _retire_old_ids(self, changes: Changes, vins: list[bytes]) -> None:
        """A new pseudonym key must not leave homes on the topic under their old ids."""
        for vin, stored_id in zip(vins, self._stored_ids(vins), strict=True):
            if stored_id and stored_id != self._presenter.published_id(vin):
                changes.results.append(Result(TOPIC, stored_id.encode(), None))

    def _stored_ids(self, vins: list[bytes]) -> list[str | None]:
        stored = self._records.get(RESIDENCES, vins) if vins else []
        return [
            msgspec.json.decode(value, type=Residence).vin if value else None for value in stored
        ]
