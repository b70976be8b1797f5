"""Fixtures for real Kafka and Redis on loopback.

STAYSCAN_TEST_KAFKA and STAYSCAN_TEST_REDIS name running servers to use in place of new ones.
"""

import os
import secrets
from types import SimpleNamespace

import pytest

pytest_plugins = ["tests.services.redis_cluster"]


@pytest.fixture(scope="session")
def secure_kafka(tmp_path_factory):
    """Has a listener with SASL and TLS beside the plain one."""
    from tests.services.kafka import Kafka

    with Kafka(tmp_path_factory.mktemp("kafka"), secure=True) as server:
        yield server


@pytest.fixture(scope="session")
def kafka(request):
    if address := os.environ.get("STAYSCAN_TEST_KAFKA"):
        return SimpleNamespace(address=address)
    return request.getfixturevalue("secure_kafka")


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    from tests.services.redis import Redis

    if url := os.environ.get("STAYSCAN_TEST_REDIS"):
        yield SimpleNamespace(url=url)
        return
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def prefix():
    """Keeps a test's topics and keys apart from the others'."""
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture
def topics(kafka, prefix):
    """Creates every topic with three partitions, and returns the Cluster that names them."""
    from sinks.kafka.cluster import Cluster
    from sinks.kafka.topics import create_topics

    cluster = Cluster(kafka.address, prefix)
    create_topics(cluster, 3)
    return cluster


@pytest.fixture(scope="session")
def program():
    """Gives the path of `chromium`, `promtool`, `helm` and the like, or skips the test."""
    from tests.services import install

    def find(name):
        try:
            if name == "chromium" and (fonts := install.chinese_font()):
                others = os.environ.get("XDG_DATA_DIRS", "/usr/share")
                os.environ["XDG_DATA_DIRS"] = f"{fonts}{os.pathsep}{others}"
            return install.program(name)
        except install.Unavailable as error:
            pytest.skip(str(error))

    return find
