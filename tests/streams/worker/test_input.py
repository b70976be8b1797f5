"""Whatever producers put on the topics."""

import asyncio
import json
import subprocess
import time

import psutil
from aiokafka import AIOKafkaProducer

from processors.partitions import key_hash
from sinks.kafka.messages import Message
from sinks.kafka.publisher import publish
from sinks.kafka.topics import Admin
from streams.worker import rejects
from tests.services.workers import records
from tests.streams.worker.scene import KEYS, side_by_side


async def produce_in_every_way(scene):
    frames, options = scene.cluster.topic("frames"), scene.cluster.client_options()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        async with AIOKafkaProducer(**options, compression_type=codec, acks="all") as producer:
            for key in KEYS * 5:
                await producer.send(frames, scene.event(key) + b":" + bytes(200), key)
    async with AIOKafkaProducer(**options, transactional_id=scene.cluster.prefix) as producer:
        for commits in (True, False, True, False):
            await producer.begin_transaction()
            for key in KEYS:
                await producer.send(frames, scene.event(key) if commits else key + b":1", key)
            await producer.flush()
            await (producer.commit_transaction() if commits else producer.abort_transaction())
    async with AIOKafkaProducer(**options) as producer:
        for key in KEYS:
            await producer.send(frames, scene.event(key), key, (key_hash(key) + 1) % 3)
            await producer.send(frames, scene.event(key), None, (key_hash(key) + 2) % 3)


@side_by_side
def test_compressed_aborted_misplaced_and_keyless_messages(scene):
    asyncio.run(produce_in_every_way(scene))
    worker = scene.worker(fetch_bytes=300)
    scene.wait_for_totals(worker)
    assert worker.metric("events_forwarded_total") == 2 * len(KEYS)
    assert records(scene.cluster, "rejected") == []

    # Transaction markers take offsets, and must not show as lag to us or to Kafka's tools.
    with Admin(scene.cluster) as admin:
        ends = {n: bounds.offset_end for n, bounds in admin.bounds("frames", range(3)).items()}
        worker.wait_until(lambda: admin.committed("frames") == ends, "the commit")
    worker.wait_until(lambda: worker.metric("lag_messages") == 0)


@side_by_side
def test_garbage_is_rejected_with_its_origin_and_a_flood_stays_bounded(scene):
    worker = scene.worker(session_timeout_s=60).wait_for_partitions(3)
    large = b"\xff" * 900_000
    garbage = [(b"\x00\xfe", [("trace", b"7"), ("none", None)]), (None, []), (large, [])]
    messages = [Message("frames", KEYS[0], scene.event(KEYS[0]))]
    messages += [Message("frames", KEYS[0], value, headers) for value, headers in garbage]
    publish(scene.cluster, messages)
    scene.send()
    scene.wait_for_totals(worker)
    first, second, third = records(scene.cluster, "rejected")
    assert (first.key, first.value, first.headers[:2]) == (KEYS[0], *garbage[0])
    assert rejects.explanation(first.headers) == {
        "reason": "unreadable",
        "origin": {
            "topic": scene.cluster.topic("frames"),
            "partition": key_hash(KEYS[0]) % 3,
            "offset": 1,
        },
        "cut_from": None,
    }
    assert second.value is None
    assert large.startswith(third.value)
    assert rejects.explanation(third.headers)["cut_from"] == len(large) + len(KEYS[0])

    # Held whole, these would take some 300 MB as the messages that reject them.
    flood = 300_000
    worker.freeze()
    publish(scene.cluster, [Message("frames", KEYS[0], b"?")] * flood)
    scene.send()
    process = psutil.Process(worker.process.pid)
    sizes = [process.memory_info().rss]
    worker.wake()

    def has_passed():
        sizes.append(process.memory_info().rss)
        return worker.metric("events_rejected_total") == flood + 3

    worker.wait_until(has_passed, "the flood")
    scene.wait_for_totals(worker)
    assert max(sizes) - sizes[0] < 150 << 20


@side_by_side
def test_control_topic_is_read_whole_before_input_and_followed(scene):
    padding = [Message("consent", b"other%d" % number, bytes(1_000)) for number in range(6_000)]
    publish(scene.cluster, [*padding, Message("consent", b"early", None)])
    publish(scene.cluster, [Message("frames", b"early", b"early:1")])
    scene.send()
    worker = scene.worker(fetch_bytes=10_000)
    scene.wait_for_totals(worker)

    publish(scene.cluster, [Message("consent", b"late", b"no")])
    time.sleep(2)
    publish(scene.cluster, [Message("frames", b"late", b"late:1")])
    worker.wait_until(lambda: worker.metric("events_dropped_total", reason="blocked") == 2)
    scene.wait_for_totals(worker)


@side_by_side
def test_metrics_probes_and_logs(scene, program):
    scene.send()
    worker = scene.worker()
    scene.wait_for_totals(worker)
    worker.wait_until(lambda: worker.metric("residences", status="resolved") == len(KEYS))
    assert worker.metric("events_total", topic="frames") == scene.counts.total()
    assert worker.metric("results_total") == len(records(scene.cluster, "residences"))
    assert [worker.get(path)[0] for path in ("/healthz", "/readyz", "/x")] == [200, 200, 404]
    listening = psutil.Process(worker.process.pid).net_connections()
    assert [each.laddr.port for each in listening if each.status == "LISTEN"] == [worker.port]
    exposition = worker.get("/metrics")[1]

    assert worker.stop() == 0
    lines = [json.loads(line) for line in worker.log.splitlines()]
    assert {line["level"] for line in lines} == {"info"}
    assert "key1" not in worker.log + exposition
    assert list(scene.folder.iterdir()) == [worker.log_path]
    check = subprocess.run(
        [program("promtool"), "check", "metrics"], input=exposition, text=True, capture_output=True
    )
    assert check.returncode == 0, check.stdout + check.stderr
