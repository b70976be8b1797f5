"""Fills numba's cache with all that a worker and a gateway compile."""

from stayscan.operations.warm_up import warm_up_worker
from streams.gateway.running import Gateway
from streams.gateway.settings import GatewaySettings

warm_up_worker()
Gateway(GatewaySettings()).warm_up()
