"""Fills numba's cache with all that a worker and a gateway compile when they start."""

from stayscan.jobs import job_specs
from stayscan.settings import Settings
from streams.gateway.running import Gateway
from streams.worker.running import _warm_up

settings = Settings()
_warm_up(job_specs(settings))
Gateway(settings.gateway)._warm_up()
