import inspect
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from sinks.kafka.cluster import Cluster
from sinks.kafka.topics import create_topics
from tests.streams.worker.scene import Scene


@pytest.fixture(scope="session")
def scenarios(request, kafka, redis, tmp_path_factory):
    """The future of each selected `side_by_side` test."""

    def run(scenario, folder, fixtures):
        cluster = Cluster(kafka.address, f"test-{secrets.token_hex(4)}")
        create_topics(cluster, 3)
        with ExitStack() as stack:
            scenario(Scene(cluster, redis.url, folder, stack), *fixtures)

    futures = {}
    with ThreadPoolExecutor(4) as pool:
        for item in request.session.items:
            if scenario := getattr(item.function, "scenario", None):
                names = list(inspect.signature(scenario).parameters)[1:]
                fixtures = list(map(request.getfixturevalue, names))
                folder = tmp_path_factory.mktemp("scene")
                futures[scenario] = pool.submit(run, scenario, folder, fixtures)
        yield futures
        pool.shutdown(cancel_futures=True)
