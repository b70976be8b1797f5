"""Crashes and takeovers at the exact steps of a checkpoint, which signals rarely hit."""

import asyncio
import json

import pytest

from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from sinks.store.interface import Fenced, Owner
from sinks.store.opening import open_store
from streams.checkpoints import RECONCILED_STEP_MS, OwnedPartition, Position
from streams.direct import write_directly
from streams.worker.delivery import Courier, Delivery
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


def test_owner_fenced_after_sending_cannot_trim(store, topics):
    async def story():
        async with Publisher(topics) as publisher:
            frozen = Delivery(checkpointed(store, 1, b"a:1"), COUNTING, Courier(publisher))
            checkpointed(store, 2, b"a:1")
            with pytest.raises(Fenced):
                await frozen.empty_outbox()

    asyncio.run(story())
    assert len(checkpointed(store, 3).outbox) == 2


def test_result_that_kafka_has_not_acknowledged_stays_in_the_outbox(store, topics):
    async def story():
        async with Publisher(Cluster(topics.brokers, "no-such-topics"), deadline_s=0.2) as lost:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(Delivery(owned, COUNTING, Courier(lost)).empty_outbox(), 0.5)
        async with Publisher(topics) as publisher:
            await Delivery(checkpointed(store, 2), COUNTING, Courier(publisher)).empty_outbox()

    owned = checkpointed(store, 1, b"a:1")
    asyncio.run(story())
    assert counts(topics) == [1]
    assert checkpointed(store, 3).outbox == []


def test_outboxes_that_come_due_together_each_arrive_once_before_their_call_returns(topics):
    async def send(courier, count):
        await asyncio.sleep(count % 3 / 1000)
        await courier.publish([Message("residences", b"a", b'{"count": %d}' % count)])
        return count in await asyncio.to_thread(counts, topics)

    async def story():
        async with Publisher(topics) as publisher:
            courier = Courier(publisher)
            return await asyncio.gather(*(send(courier, count) for count in range(6)))

    assert all(asyncio.run(story()))
    assert sorted(counts(topics)) == list(range(6))


def test_how_far_results_are_reconciled_outlasts_idleness_and_direct_writers(store):
    owned = checkpointed(store, 1, b"a:1")
    owned.reconciled_ms = reconciled_ms = owned.reconciled_ms + RECONCILED_STEP_MS
    owned.checkpoint(7, True, owned.position)
    assert owned.stored.progress().checkpoint_ms == 1
    owned.lease.release()
    with write_directly(store, COUNTING, 0) as writer:
        writer.job.take([b"a:1"], 0)
    assert checkpointed(store, 2).reconciled_ms == reconciled_ms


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
