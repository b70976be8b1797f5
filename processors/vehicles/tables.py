"""The vehicle job's tables in the store. Records are named by VIN, except for the markers."""

from hashlib import blake2b

from processors.job import Table
from processors.partitions import key_hash

HEADS = Table("heads")
HISTORIES = Table("histories")
RESIDENCES = Table("residences", watched=True, private_names=True)
"""The JSON last published."""
ADDRESSES = Table("addresses")
MARKERS = Table("markers", outlives_restore=True, owner_hash=lambda name: int.from_bytes(name[:4]))
"""Consent given and withdrawn, named by `marker_name`."""

VEHICLE_TABLES = (HEADS, HISTORIES, RESIDENCES, ADDRESSES)


def marker_name(vin: bytes) -> bytes:
    """Holds no VIN, but starts with the hash that finds its partition."""
    return key_hash(vin).to_bytes(4) + blake2b(vin, digest_size=16).digest()
