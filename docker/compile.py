"""Fills numba's cache with all that a worker and a gateway compile."""

from processors.partitions import Partition
from processors.values import Values
from sinks.clock import now_ms
from sinks.store.empty import NO_RECORDS
from stayscan.jobs import job_specs
from stayscan.settings import Settings
from stayscan.simulators.fleet import Fleet, frames_of
from stayscan.vehicles.job import vehicles_spec
from streams.gateway.running import Gateway
from streams.worker.running import _warm_up

settings = Settings()
_warm_up(job_specs(settings))
Gateway(settings.gateway)._warm_up()

# What only real frames reach: converting coordinates and publishing a home.
job = vehicles_spec(settings).open(Partition(0, 1), NO_RECORDS)
for fixes in Fleet(5, days=3).fixes():
    job.take(Values.of(frames_of(fixes)), now_ms())
job.checkpoint(now_ms(), caught_up=True)
