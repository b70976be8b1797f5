"""Looking up and erasing one vehicle. Nothing here happens without a line in the audit log."""

import threading
from typing import Any, Literal

from fastapi import Request

from processors.vehicles.job import JOB_NAME
from processors.vehicles.tables import RESIDENCES
from sinks.store.interface import Store
from stayscan.dashboard.language import Refused
from stayscan.dashboard.security.access import Access, client_of
from stayscan.dashboard.security.audit import AuditLog
from stayscan.settings import Settings
from stayscan.vehicles.job import forget_in_store, forget_through_kafka, held_in_store

VIN_CHARACTERS_MAX = 128


class Vehicles:
    def __init__(self, settings: Settings, store: Store, access: Access) -> None:
        self._settings, self._store, self._access = settings, store, access
        self._audit = AuditLog(settings.dashboard.audit_file)
        self._erasing = threading.Lock()
        if settings.dashboard.fleet_users:
            self._audit.check()

    def residence(self, request: Request, vin: str) -> bytes | None:
        return self._stored(self._admit(request, "read", vin))

    def held(self, request: Request, vin: str) -> dict[str, Any] | None:
        return held_in_store(self._admit(request, "view", vin), self._settings, self._store)

    def erase(self, request: Request, vin: str) -> bool:
        """Returns whether it is done. Otherwise Kafka has it, for the workers to do."""
        vin = self._admit(request, "erase", vin)
        if self._settings.kafka:
            forget_through_kafka(vin, self._settings)
            return False
        with self._erasing:
            forget_in_store(vin, self._settings, self._store)
        return True

    def _admit(self, request: Request, action: Literal["read", "view", "erase"], vin: str) -> str:
        """Returns the VIN as it is stored."""
        vin = vin.strip()
        facts = {"client": client_of(request), "action": action, "vin": vin[:VIN_CHARACTERS_MAX]}
        try:
            user = self._access.user(request, "fleet_users")
        except Refused as refusal:
            # A browser's first request has no password, and a flood must not fill the disk.
            if refusal.status_code == 401 and "authorization" in request.headers:
                self._audit.record(user=None, **facts, allowed=False)
            raise
        if not vin or not vin.isprintable() or len(vin) > VIN_CHARACTERS_MAX:
            raise Refused(400, "That is not a VIN.", "这不是有效的车架号。")
        if vin != vin.upper() and not self._stored(vin) and self._stored(vin.upper()):
            vin = facts["vin"] = vin.upper()
        self._audit.record(user=user, **facts, allowed=True)
        return vin

    def _stored(self, vin: str) -> bytes | None:
        key = vin.encode()
        return self._store.partition_of(JOB_NAME, key).get(RESIDENCES, [key])[0]
