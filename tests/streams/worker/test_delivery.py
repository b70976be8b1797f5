"""Crashes and takeovers at the exact steps of a checkpoint, which signals rarely hit."""

import asyncio
import json

import pytest

from sinks.clock import now_ms
from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message, decode_entry, encode_entry
from sinks.kafka.publisher import Publisher, publish
from sinks.store.interface import Fenced, Owner
from sinks.store.opening import open_store
from streams.checkpoints import OwnedPartition, Position
from streams.direct import write_directly
from streams.worker.delivery import Delivery
from streams.worker.inherited import without_overtaken
from tests.services.workers import records
from tests.streams.worker.counting import COUNTING, TOTALS


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path / "state.db"), "test") as store:
        store.record_partition_count(1)
        yield store


def checkpointed(store, generation, *values):
    owned = OwnedPartition(store.partition("vehicles", 0), COUNTING, Owner("a worker", generation))
    owned.outbox = owned.lease.outbox()
    owned.job.take(values, 0)
    owned.checkpoint(generation, True, Position(generation, None))
    return owned


def counts(topics):
    return [json.loads(record.value)["count"] for record in records(topics, "residences")]


def test_owner_fenced_after_sending_covers_its_stale_result(store, topics):
    async def story():
        async with Publisher(topics) as publisher:
            frozen = Delivery(checkpointed(store, 1, b"a:1"), COUNTING, publisher)
            await Delivery(checkpointed(store, 2, b"a:1"), COUNTING, publisher).empty_outbox()
            with pytest.raises(Fenced):
                await frozen.empty_outbox()
            await frozen.cover_stale_results()

    asyncio.run(story())
    assert counts(topics) == [1, 2, 1, 2]


def test_result_that_kafka_has_not_acknowledged_stays_in_the_outbox(store, topics):
    async def story():
        async with Publisher(Cluster(topics.brokers, "no-such-topics"), deadline_s=0.2) as lost:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(Delivery(owned, COUNTING, lost).empty_outbox(), 0.5)
        async with Publisher(topics) as publisher:
            await Delivery(checkpointed(store, 2), COUNTING, publisher).empty_outbox()

    owned = checkpointed(store, 1, b"a:1")
    asyncio.run(story())
    assert counts(topics) == [1]
    assert checkpointed(store, 3).outbox == []


def test_outbox_of_an_older_copy_is_not_sent_over_later_results(topics):
    def result(key, version, topic="residences"):
        return Message(topic, key, json.dumps({"version": version}).encode())

    now = now_ms()
    publish(topics, [result(b"overtaken", now + 1), result(b"sent", now)])
    kept = [result(b"sent", now), result(b"unsent", now), result(b"overtaken", now, "rejected")]
    outbox = [encode_entry([result(b"overtaken", now)]), encode_entry(kept)]
    entries = without_overtaken(outbox, ["residences"], topics)
    assert [[(each.topic, each.key) for each in decode_entry(entry)] for entry in entries] == [
        [],
        [(each.topic, each.key) for each in kept],
    ]


def test_direct_writer_fills_no_outbox_where_no_worker_has_been(store):
    with write_directly(store, COUNTING, 0) as writer:
        writer.job.take([b"a:1"], 0)
    assert checkpointed(store, 1).outbox == []


def test_direct_writer_stores_nothing_after_an_error(store):
    stored = store.partition("vehicles", 0)
    with pytest.raises(KeyError), write_directly(store, COUNTING, 0) as writer:
        writer.job.take([b"a:1"], 0)
        writer.checkpoint()
        writer.job.take([b"b:1"], 0)
        raise KeyError
    assert (list(dict(stored.scan(TOTALS))), stored.owner()) == ([b"a"], None)
