"""The command, with real sockets and a real Kafka."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from select import select

import httpx
import pytest
from kafka import KafkaConsumer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from processors.partitions import key_hash
from processors.wire.frames import encode_frame
from sinks.kafka.cluster import Cluster
from sinks.kafka.topics import Admin, create_topics
from streams.gateway.connections import WAITING_BYTES_MAX
from tests.processors.wire.samples import TIME, VIN, report
from tests.services.certificates import make_certificate
from tests.services.processes import LOOPBACK, free_port, wait_until

HEARTBEAT = encode_frame({"command": 7, "vin": VIN})
LOGIN = encode_frame({"command": 1, "vin": VIN, "time": TIME})
REPLY_BYTES = 31


class Gateway:
    def __init__(self, cluster, folder, cleanup, settings):
        self.cluster, self.cleanup = cluster, cleanup
        self.port, self.probes = free_port(), f"{LOOPBACK}:{free_port()}"
        self.log = folder / f"gateway-{self.port}.log"
        arguments = ["--kafka", cluster.brokers, "--prefix", cluster.prefix]
        arguments += ["--listen", f"{LOOPBACK}:{self.port}", "--metrics", self.probes]
        env = {f"STAYSCAN_GATEWAY__{name.upper()}": str(value) for name, value in settings.items()}
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "stayscan", "gateway", *arguments],
                cwd=folder,
                env=os.environ | env,
                stderr=log,
            )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)
        self.http = cleanup.enter_context(httpx.Client(trust_env=False))
        wait_until(lambda: self.process.poll() is not None or "Listening" in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()

    def connect(self, context=None):
        connection = socket.create_connection((LOOPBACK, self.port), timeout=60)
        if context:
            connection = context.wrap_socket(connection, server_hostname=LOOPBACK)
        return self.cleanup.enter_context(connection)

    def get(self, path):
        return self.http.get(f"http://{self.probes}{path}")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        wanted = (f"stayscan_gateway_{name}", labels)
        return sum(sample.value for sample in samples if (sample.name, sample.labels) == wanted)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def published(self):
        """Each partition's records, one partition after another."""
        consumer = KafkaConsumer(bootstrap_servers=self.cluster.brokers, enable_auto_commit=False)
        partitions = [TopicPartition(self.cluster.topic("frames"), number) for number in range(3)]
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        count, records = sum(consumer.end_offsets(partitions).values()), []
        while len(records) < count:
            records += [each for batch in consumer.poll(100).values() for each in batch]
        consumer.close()
        return sorted(records, key=lambda record: (record.partition, record.offset))


@pytest.fixture
def start(topics, tmp_path):
    with ExitStack() as cleanup:
        yield lambda **settings: Gateway(topics, tmp_path, cleanup, settings)


def receive(connection, size=None):
    """Until the connection ends, or `size` bytes have come."""
    data = b""
    with suppress(ConnectionResetError):
        while len(data) != size and (more := connection.recv(size - len(data) if size else 65_536)):
            data += more
    return data


def test_reports_are_in_kafka_by_the_time_they_are_acknowledged(start, program):
    gateway = start()
    connection = gateway.connect()
    reports = [
        report(vin=f"V{n % 20}", edition=(2016, 2025)[n % 2], rest=f"{n:02x}") for n in range(60)
    ]
    stream = LOGIN + b"line noise" + b"".join(reports) + HEARTBEAT
    for at in range(0, len(stream), 97):
        connection.sendall(stream[at : at + 97])
    connection.shutdown(socket.SHUT_WR)

    replies = receive(connection)

    assert replies[2::REPLY_BYTES] == bytes([1, *[2] * 60, 7])
    assert set(replies[3::REPLY_BYTES]) == {1}
    assert [gateway.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    assert (gateway.metric("frames_total"), gateway.metric("damaged_bytes_total")) == (62, 10)
    exposition = gateway.get("/metrics").content
    gateway.process.kill()
    assert [(each.partition, each.key, each.value) for each in gateway.published()] == sorted(
        ((key_hash(key := each[4:21].rstrip(b"\0")) % 3, key, each) for each in reports),
        key=lambda record: record[0],
    )
    subprocess.run([program("promtool"), "check", "metrics"], input=exposition, check=True)


def test_sigterm_publishes_and_acknowledges_what_was_sent(start):
    gateway = start()
    connection = gateway.connect()
    connection.sendall(report() * 2000)

    assert gateway.stop() == 0

    assert (len(receive(connection)), len(gateway.published())) == (2000 * REPLY_BYTES, 2000)
    lines = [json.loads(line)["message"] for line in gateway.log.read_text().splitlines()]
    assert lines == ["Listening.", "Draining.", "Stopped."]


def test_limits_close_the_extra_the_replaced_and_the_silent(start):
    gateway = start(connections_max=3, first_frame_s=3)
    old, new, silent, extra = (gateway.connect() for _ in range(4))
    assert receive(extra) == b""
    for connection in (old, new):
        connection.sendall(LOGIN)
        assert receive(connection, REPLY_BYTES)[3] == 1

    assert [receive(connection) for connection in (old, silent)] == [b"", b""]

    new.sendall(HEARTBEAT)
    assert len(receive(new, len(HEARTBEAT))) == len(HEARTBEAT)
    reasons = ("too_many", "replaced", "idle")
    assert [gateway.metric("connections_closed_total", reason=r) for r in reasons] == [1, 1, 1]


def test_certificates_passwords_and_a_reloaded_vin_list_guard_together(start, tmp_path):
    certificate, key = make_certificate(tmp_path)
    vins = tmp_path / "vins.txt"
    vins.write_text("OTHER\n")
    files = {"certificate_file": certificate, "key_file": key, "client_ca_file": certificate}
    gateway = start(**files, vin_file=vins, platforms__maker="open sesame")
    context = ssl.create_default_context(cafile=certificate)
    login = {"command": 5, "vin": "P", "time": TIME, "user": "MAKER", "password": "open sesame"}

    with suppress(ssl.SSLError, ConnectionError):
        unknown = gateway.connect(context)
        unknown.sendall(encode_frame(login))
        assert receive(unknown) == b""
    context.load_cert_chain(certificate, key)
    guesser, platform = gateway.connect(context), gateway.connect(context)
    guesser.sendall(encode_frame(login | {"password": "guess"}) + report(vin="OTHER"))
    assert receive(guesser)[3::REPLY_BYTES] == b"\x02"
    platform.sendall(encode_frame(login) + report())
    assert receive(platform, 2 * REPLY_BYTES)[3::REPLY_BYTES] == b"\x01\x02"

    vins.write_text(VIN)
    gateway.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "VIN list again" in gateway.log.read_text())
    platform.sendall(report())
    assert receive(platform, REPLY_BYTES)[3] == 1

    assert [record.value for record in gateway.published()] == [report()]
    assert not any(secret in gateway.log.read_text() for secret in (VIN, "sesame", "guess"))


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_frozen_kafka_stops_the_reading_and_loses_nothing(secure_kafka, prefix, tmp_path):
    cluster = Cluster(secure_kafka.address, prefix)
    create_topics(cluster, 3)
    large = report({"id": 0x80, "data": "00" * 16_000})
    count, sent = 10 * WAITING_BYTES_MAX // len(large), []

    def flood():
        for _ in range(count):
            sent.append(connection.sendall(large))

    with ExitStack() as cleanup:
        gateway = Gateway(cluster, tmp_path, cleanup, {"first_frame_s": 2, "idle_s": 2})
        impatient = Gateway(cluster, tmp_path, cleanup, {"drain_s": 1})
        connection, unlucky = gateway.connect(), impatient.connect()
        with frozen(secure_kafka):
            threading.Thread(target=flood, daemon=True).start()
            unlucky.sendall(report(vin="LOST"))  # Of another partition than VIN's.
            assert (impatient.stop(), receive(unlucky)) == (1, b"")
            wait_until(lambda: gateway.get("/readyz").status_code == 503)
            assert gateway.get("/healthz").status_code == 200
            assert len(sent) < count
            assert select([connection], [], [], 0)[0] == []

        assert receive(connection, count * REPLY_BYTES)[3::REPLY_BYTES] == b"\x01" * count
        with Admin(cluster) as admin:
            (bounds,) = admin.bounds("frames", [key_hash(VIN.encode()) % 3]).values()
        assert bounds.offset_end == count
        assert gateway.get("/readyz").status_code == 200


def test_a_taken_port_and_a_missing_topic_are_named(stayscan, topics):
    with socket.create_server((LOOPBACK, 0)) as taken:
        flags = "--kafka", topics.brokers, "--listen", f"{LOOPBACK}:{taken.getsockname()[1]}"
        busy = stayscan("gateway", *flags, "--prefix", topics.prefix, check=False)
        absent = stayscan("gateway", *flags, "--prefix", f"{topics.prefix}x", check=False)
    assert "already in use" in busy.stderr and "stayscan topics" in absent.stderr
    assert (busy.returncode, absent.returncode) == (1, 1)
