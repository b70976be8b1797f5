"""What is wrong, in words. `test_operations.py` has the healthy case, with real workers."""

import json

from sinks.kafka.messages import Message
from sinks.kafka.publisher import publish
from sinks.store.interface import Owner, Progress
from stayscan.connections import store_of
from stayscan.operations.health import examine
from stayscan.settings import Settings
from tests.services.processes import free_port
from tests.services.redis import Redis


def troubles(settings):
    return {each.part: each.detail for each in examine(settings, 0.3) if not each.healthy}


def test_each_missing_part_is_named_and_the_exit_status_is_1(stayscan, kafka, prefix):
    nowhere = f"redis://:hidden@127.0.0.1:{free_port()}"
    flags = ("--kafka", kafka.address, "--prefix", prefix, "--store", nowhere, "--format", "jsonl")
    finished = stayscan("status", *flags, check=False)
    rows = list(map(json.loads, finished.stdout.splitlines()))
    found = [(row["part"], row["healthy"]) for row in rows]
    assert found == [("kafka", True), ("topics", False), ("store", False)]
    assert "run `stayscan topics`" in rows[1]["detail"]
    assert finished.returncode == 1 and "hidden" not in finished.stdout


def test_stuck_worker_lost_input_and_full_redis(topics, tmp_path):
    with Redis(tmp_path) as redis:
        settings = Settings(kafka=topics.brokers, prefix=topics.prefix, store=redis.url)
        with store_of(settings) as store:
            store.record_partition_count(3)
            lease = store.partition("quality", 1).claim(Owner("a worker", 1))
            lease.checkpoint({}, [], Progress(offset_next=0, topic_id="an earlier topic"))
            store.partition("vehicles", 0).claim(Owner("a worker", 1))
        publish(topics, [Message("frames", b"key", b"frame")] * 7)
        redis.client.config_set("maxmemory", 500_000)
        found = troubles(settings)
    assert "raise its maxmemory" in found.pop("store")
    assert "partition 1, as the topic was deleted and created again" in found.pop("lag of pos")
    assert found == {
        "workers": "4 of 6 partitions have no worker: see the workers' logs.",
        "lag of frames": "Behind: 7 messages had arrived, and 7 were still unread after 0.3 s.",
    }
