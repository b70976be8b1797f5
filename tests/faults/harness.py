"""Both jobs on real servers under seeded faults, held to the results of an undisturbed run."""

import math
import shutil
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random

import psutil
from kafka import TopicPartition

from sinks.kafka.cluster import Cluster, KafkaUnavailable
from sinks.kafka.messages import Message
from sinks.kafka.publisher import publish
from sinks.kafka.topics import Admin, create_topics
from sinks.store.opening import open_store
from tests.faults import traffic
from tests.faults.comparing import OUTPUT_TOPICS, differences
from tests.services.kafka import Kafka
from tests.services.processes import wait_until
from tests.services.redis import Redis
from tests.services.workers import Worker, settled_results

JOBS = {"vehicles": "frames", "quality": "pos"}
WORKERS_MAX = 3
FLOOD_MESSAGES = 30_000
# Each is a method of Run, with how often it is drawn.
FAULTS = {
    "kill_worker": 6,
    "freeze_worker": 4,
    "add_worker": 3,
    "stop_worker": 3,
    "kill_redis": 3,
    "restore_older_redis": 3,
    "switch_redis": 4,
    "fill_redis": 2,
    "kill_broker": 2,
    "flood_with_garbage": 1,
    "expire_input": 1,
    "recreate_topic": 1,
}
SERVER_FAULTS = ("kill_redis", "restore_older_redis", "switch_redis", "kill_broker")


@dataclass
class Outcome:
    faults: Counter = field(default_factory=Counter)
    styles: Counter = field(default_factory=Counter)
    messages: int = 0
    keys: int = 0
    worker_bytes_max: int = 0
    differences: dict = field(default_factory=dict)


def draw_faults(seed, count):
    return Random(seed).choices(list(FAULTS), list(FAULTS.values()), k=count)


def run_faults(folder, faults, seed, vehicles, terminals, days, report=lambda fault: None):
    """A slice of the input goes in before each fault. Raises if the delivery promise is broken."""
    everything = traffic.simulate(seed, vehicles, terminals, days)
    # Days pass here in seconds, so a message sent on after a fault is as much later in event time.
    late_days = min(max(7, math.ceil(40 * days / len(faults))), 60)
    env = {f"STAYSCAN_{section}__LATE_DAYS": late_days for section in ("VEHICLES", "QUALITY")}
    with ExitStack() as stack:
        kafka = stack.enter_context(Kafka(folder / "kafka"))
        durable = ("--appendonly", "yes", "--auto-aof-rewrite-percentage", 0)
        redis = stack.enter_context(Redis(folder / "redis", *durable))

        calm = Run(kafka, redis, "calm", folder, stack, env, seed)
        for topic, messages in everything.items():
            publish(calm.cluster, [Message(topic, *message) for message in messages])
        calm.add_worker()
        expected = calm.final_results()

        run = Run(kafka, redis, "faulty", folder, stack, env, seed)
        run.add_worker()
        run.add_worker()
        run.workers[-1].wait_until(lambda: run.workers[-1].get("/readyz")[0] == 200)
        run.copy_redis()
        for fault, part in zip(faults, traffic.slices(everything, len(faults)), strict=True):
            report(fault)
            run.inject(fault, part)
        found = run.final_results()
    run.outcome.messages = sum(map(len, everything.values()))
    run.outcome.keys = len(expected)
    run.outcome.differences = differences(found, expected)
    return run.outcome


class Run:
    def __init__(self, kafka, redis, prefix, folder, stack, env, seed):
        self.kafka, self.redis, self.folder, self.stack, self.env = kafka, redis, folder, stack, env
        self.random = Random(seed)
        self.cluster = Cluster(kafka.address, prefix)
        self.store = stack.enter_context(open_store(redis.url, prefix))
        self.workers = []
        self.outcome = Outcome()
        create_topics(self.cluster, traffic.PARTITIONS)

    def inject(self, fault, part):
        self.part = part
        if fault in SERVER_FAULTS:
            self.wait_for_starts()
        styles = self.outcome.styles
        # Every way of sending is used before any is drawn by chance.
        unused = [style for style in traffic.STYLES if style not in styles]
        style = self.random.choice(unused or traffic.STYLES)
        styles[style] += 1
        traffic.send(self.cluster, part, style, self.random)
        time.sleep(self.random.uniform(0, 0.6))
        self.check_workers()
        if fault not in ("restore_older_redis", "switch_redis") and self.random.random() < 0.15:
            self.copy_redis()
        getattr(self, fault)()
        self.outcome.faults[fault] += 1

    def check_workers(self):
        for worker in self.workers:
            assert worker.process.poll() is None, worker.log[-3000:]
            size = psutil.Process(worker.process.pid).memory_info().rss
            self.outcome.worker_bytes_max = max(self.outcome.worker_bytes_max, size)
        return True

    def busy_worker(self):
        """One that has partitions open: a fault on any other would prove nothing."""

        def find():
            self.check_workers()
            return [each for each in self.workers if each.metric("partitions", state="open")]

        return self.random.choice(wait_until(find, "a busy worker", 300, pause_s=0.3))

    def new_worker(self, **tuning):
        worker = Worker(self.cluster, self.redis.url, self.folder, env=self.env, **tuning)
        return self.stack.enter_context(worker)

    def add_worker(self):
        if len(self.workers) == WORKERS_MAX:
            self.stop_worker()
        self.workers.append(self.new_worker())

    def stop_worker(self):
        worker = self.busy_worker()
        self.workers.remove(worker)
        assert worker.stop() == 0, worker.log[-3000:]
        if not self.workers:
            self.add_worker()

    def kill_worker(self):
        worker = self.busy_worker()
        self.workers.remove(worker)
        worker.kill()
        self.add_worker()

    def freeze_worker(self):
        frozen = self.busy_worker()
        frozen.freeze()
        self.workers.remove(frozen)
        if not self.workers:
            self.add_worker()
        self.wait_until_stored()
        wait_until(lambda: self.partitions_open() == len(JOBS) * traffic.PARTITIONS, "a takeover")
        frozen.wake()
        self.workers.append(frozen)

    def wait_for_starts(self):
        """A worker that finds no server as it starts says so and exits, as it should."""
        for worker in self.workers:
            worker.wait_until(lambda worker=worker: "Assigned" in worker.log, "its start", 300)

    def kill_redis(self):
        self.redis.kill()
        time.sleep(self.random.uniform(0, 2))
        self.redis.start()

    def copy_redis(self):
        shutil.rmtree(self.folder / "older", ignore_errors=True)
        shutil.copytree(self.redis.folder / "appendonlydir", self.folder / "older")

    def restore_older_redis(self):
        self.redis.kill()
        shutil.rmtree(self.redis.folder / "appendonlydir")
        shutil.copytree(self.folder / "older", self.redis.folder / "appendonlydir")
        self.redis.start()

    def switch_redis(self):
        """Goes to the copy and keeps what it leaves, so that the next switch is to a newer one."""
        self.redis.kill()
        files, other = self.redis.folder / "appendonlydir", self.folder / "older"
        left = files.rename(self.folder / "left")
        other.rename(files)
        left.rename(other)
        self.redis.start()

    def fill_redis(self):
        self.redis.client.config_set("maxmemory", 1)
        publish(self.cluster, [Message("pos", None, b"something to store")])
        wait_until(
            lambda: "errorstat_OOM" in self.redis.client.info("errorstats"), "a refusal", 300
        )
        time.sleep(self.random.uniform(0, 1))
        self.redis.client.config_set("maxmemory", 0)
        self.redis.client.config_resetstat()

    def kill_broker(self):
        self.kafka.kill()
        self.kafka.start()

    def flood_with_garbage(self):
        for topic in JOBS.values():
            junk = (
                self.random.randbytes(self.random.randrange(400)) for _ in range(FLOOD_MESSAGES)
            )
            publish(self.cluster, [Message(topic, value[:4], value) for value in junk])

    def expire_input(self):
        def expire(admin):
            frames = self.cluster.topic("frames")
            numbers = range(traffic.PARTITIONS)
            admin.client.delete_records({TopicPartition(frames, each): -1 for each in numbers})

        self.lose_input(expire, "expired before they were read")

    def recreate_topic(self):
        def recreate(admin):
            admin.client.delete_topics([self.cluster.topic("frames")])
            wait_until(lambda: not admin.describe(["frames"]))
            create_topics(self.cluster)

        self.lose_input(recreate, "deleted and created again")

    def lose_input(self, destroy, complaint):
        """What is lost is a repeat of the last slice, so the results can still be compared."""
        self.wait_until_stored()
        self.stop_all()
        traffic.send(self.cluster, {"frames": self.part["frames"]}, "plain", self.random)
        with Admin(self.cluster) as admin:
            destroy(admin)
        refusing = self.new_worker()
        assert refusing.process.wait(300) == 1
        assert complaint in refusing.log
        self.workers = [self.new_worker(accept_loss=True)]
        self.wait_until_stored()
        self.stop_all()
        self.copy_redis()
        self.add_worker()

    def stop_all(self):
        while self.workers:
            worker = self.workers.pop()
            assert worker.stop() in (0, -15), worker.log[-3000:]

    def partitions_open(self):
        return self.check_workers() and sum(
            w.metric("partitions", state="open") for w in self.workers
        )

    def wait_until_stored(self):
        """Until every message is in a checkpoint, and every outbox is empty."""

        def is_stored(admin):
            self.check_workers()
            states = {}
            for job, topic in JOBS.items():
                for part in self.store.partitions(job):
                    with part.snapshot([]) as snapshot:
                        if snapshot.outbox:
                            return False
                        states[topic, part.partition.number] = snapshot.progress
            try:
                topics = admin.describe(JOBS.values())
                return all(
                    (states[topic, number].offset_next, states[topic, number].topic_id)
                    == (bounds.offset_end, topics[topic].id)
                    for topic in JOBS.values()
                    for number, bounds in admin.bounds(topic, range(traffic.PARTITIONS)).items()
                )
            except KafkaUnavailable:
                return False

        with Admin(self.cluster) as admin:
            wait_until(lambda: is_stored(admin), "the workers to catch up", 300, pause_s=0.5)

    def final_results(self):
        self.wait_until_stored()
        wait_until(lambda: self.partitions_open() == len(JOBS) * traffic.PARTITIONS, "a takeover")
        for worker in self.workers:
            worker.wait_until_reconciled()
        self.stop_all()
        results = {}
        for topic in OUTPUT_TOPICS:
            results |= settled_results(self.cluster, topic)
        return {key: result for key, result in results.items() if result}
