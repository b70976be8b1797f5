"""`topics`, `send`, `tail` and `worker`, as a user runs them."""

import json
import os
import random
import subprocess
import sys

import pytest
from kafka.admin import ConfigResource

from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import publish
from sinks.kafka.topics import Admin
from tests.faults.comparing import differences
from tests.services.processes import free_port
from tests.services.workers import Worker


@pytest.fixture
def run(stayscan, kafka, prefix):
    def run(*arguments, **options):
        return stayscan(*arguments, "--kafka", kafka.address, "--prefix", prefix, **options)

    return run


def objects(finished):
    return [json.loads(line) for line in finished.stdout.splitlines()]


def by_key(finished):
    names = ("vin", "terminal", "date")
    return {tuple(map(result.get, names)): result for result in objects(finished)}


def test_topics_are_compacted_or_expire_and_keep_their_count(run, topics):
    assert {
        (row["partitions"], row["state"]) for row in objects(run("topics", "--format", "jsonl"))
    } == {(3, "exists")}
    assert "has 3 partitions, not 5" in run("topics", "--partitions", 5, check=False).stderr
    names = map(topics.topic, ("frames", "consent", "residences", "quality.daily", "rejected"))
    with Admin(topics) as admin:
        described = admin.client.describe_configs([ConfigResource("topic", name) for name in names])
    policies = {
        name.partition(".")[2]: configs["cleanup.policy"]["value"]
        for name, configs in described["topic"].items()
    }
    assert policies == {
        **dict.fromkeys(("frames", "rejected"), "delete"),
        **dict.fromkeys(("consent", "residences", "quality.daily"), "compact"),
    }


def test_missing_services_get_one_sentence_and_leave_no_file(run, stayscan, topics, tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    for finished, words in [
        (
            stayscan("topics", "--kafka", nowhere, check=False),
            f"Kafka at {nowhere} does not answer",
        ),
        (run("worker", "--store", f"redis://{nowhere}", check=False), "cannot be used"),
        (stayscan("worker", "--kafka", nowhere, check=False), "does not answer"),
        (stayscan("worker", "--kafka", topics.brokers, check=False), "run `stayscan topics`"),
        (run("tail", "homes", check=False), "choose frames, pos"),
    ]:
        assert finished.returncode == 1
        assert words in finished.stderr
        assert finished.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


def test_one_broker_that_answers_is_enough(topics):
    with Admin(Cluster(f"127.0.0.1:{free_port()},{topics.brokers}", topics.prefix)) as admin:
        assert admin.require(["pos"])["pos"].partition_count == 3


def test_tail_follows_and_shows_the_highest_version(run, topics):
    def result(key, version):
        return Message("residences", key, json.dumps({"version": version}).encode())

    publish(
        topics,
        [result(b"a", 2), result(b"a", 1), result(b"b", 3), Message("residences", b"b", None)],
    )
    assert objects(run("tail", topics.topic("residences"), "--latest")) == [{"version": 2}]
    command = [sys.executable, "-m", "stayscan", "tail", "residences", "--kafka", topics.brokers]
    env = os.environ | {"STAYSCAN_PREFIX": topics.prefix}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as following:
        try:
            earlier = [json.loads(following.stdout.readline()) for _ in range(4)]
            publish(topics, [result(b"c", 9)])
            assert json.loads(following.stdout.readline()) == {"version": 9}
        finally:
            following.kill()
    assert sorted(row.get("version", 0) for row in earlier) == [0, 1, 2, 3]


def test_stream_gives_the_results_of_a_file_run(run, stayscan, topics, redis, tmp_path):
    span = ("--days", 16, "--start", "2026-03-02")
    stayscan("simulate", "fleet", "--vehicles", 13, *span, "-o", "fleet.hex")
    stayscan("simulate", "shops", "--terminals", 5, *span, "-o", "shops.csv")
    stayscan("simulate", "fleet", "--vehicles", 2, *span, "--seed", 2, "-o", "fixes.csv")
    frames = (tmp_path / "fleet.hex").read_text().splitlines()
    frames.insert(500, damaged := frames[500][:-20].lower())
    (tmp_path / "fleet.hex").write_text("\n".join(frames))
    header, *rows = (tmp_path / "fixes.csv").read_text().replace("FLEET", "TABLE").splitlines()
    random.Random(1).shuffle(rows)
    (tmp_path / "fixes.csv").write_text("\n".join([header, *rows]))

    run("send", "fleet.hex", "fixes.csv", "shops.csv")
    with Worker(topics, redis.url, tmp_path, fetch_bytes=100_000) as worker:
        homes = by_key(stayscan("homes", "fleet.hex", "fixes.csv", "--format", "jsonl"))
        days = by_key(stayscan("quality", "shops.csv", "--format", "jsonl"))
        worker.wait_for_partitions(6)
        worker.wait_until(lambda: worker.metric("lag_messages") == 0)
        assert worker.stop() == 0

    assert len(homes) == 15
    assert differences(by_key(run("tail", "residences", "--latest")), homes) == {}
    # In a stream, the last day stays open until a later event closes it.
    streamed = by_key(run("tail", "quality.daily", "--latest"))
    closed = {key: day for key, day in streamed.items() if day["final"]}
    assert len(closed) >= 5 * 14
    assert differences(closed, {key: days.get(key) for key in closed}) == {}
    rejected = objects(run("tail", "rejected", "--until-end"))
    assert [row["origin"]["topic"] for row in rejected if row.get("hex") == damaged] == [
        topics.topic("frames")
    ]
