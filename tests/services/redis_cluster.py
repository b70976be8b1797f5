"""A real Redis Cluster of three primaries."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.services.processes import LOOPBACK, free_port, wait_until
from tests.services.redis import Redis

NODES, SLOTS = 3, 16_384


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    """`url` names one node, as a user's would. `nodes` has them all."""
    with ExitStack() as stack:
        nodes, bus_ports = [], [free_port() for _ in range(NODES)]
        for number, bus_port in enumerate(bus_ports):
            options = ("--cluster-enabled", "yes", "--cluster-port", bus_port)
            node = stack.enter_context(Redis(tmp_path_factory.mktemp("node"), *options))
            slots = (SLOTS * number // NODES, SLOTS * (number + 1) // NODES - 1)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            for other, other_bus_port in zip(nodes, bus_ports, strict=False):
                node.client.execute_command("CLUSTER", "MEET", LOOPBACK, other.port, other_bus_port)
            nodes.append(node)
        wait_until(lambda: all(map(_is_serving, nodes)), "the cluster")
        yield SimpleNamespace(url=nodes[0].url, nodes=nodes)


def _is_serving(node):
    return node.client.cluster("INFO")["cluster_state"] == "ok"
