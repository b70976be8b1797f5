import pytest

from processors.errors import UserError
from processors.job import Table
from sinks.store.interface import Fenced, Owner, Progress, StoreUnavailable
from sinks.store.opening import open_store
from tests.services.processes import free_port
from tests.services.redis import Redis

TABLE = Table("table", watched=True)
OWNER = Owner("a worker", 1)


@pytest.fixture
def server(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def stored(server):
    with open_store(server.url, "test") as store:
        yield store.partition("job", 0)


def test_evicting_redis_is_refused(server):
    server.client.config_set("maxmemory-policy", "volatile-lru")
    with pytest.raises(UserError, match=r"may evict state \(volatile-lru\)"):
        open_store(server.url, "test")


def test_full_redis_refuses_the_whole_checkpoint_and_still_drains(server, stored):
    lease = stored.claim(OWNER)
    lease.checkpoint({TABLE: {b"VIN1": b"1"}}, [b"x"], Progress())
    server.client.config_set("maxmemory", 1)
    with pytest.raises(StoreUnavailable, match="is full") as refusal:
        lease.checkpoint({TABLE: {b"VIN1": None, b"VIN2": b"2"}}, [b"y"], Progress())
    assert "VIN" not in str(refusal.value)
    assert dict(stored.scan(TABLE)) == {b"VIN1": b"1"}
    lease = stored.claim(OWNER)
    assert lease.outbox() == [b"x"]
    lease.trim(1)
    assert lease.outbox() == []


def test_return_to_an_older_copy_fences_the_owner_and_resets_readers(server, stored):
    lease = stored.claim(OWNER)
    lease.checkpoint({TABLE: {b"a": b"1"}}, [], Progress())
    server.client.save()
    lease.checkpoint({TABLE: {b"a": b"2"}}, [], Progress())
    cursor = stored.changes(TABLE, None).cursor
    server.kill()
    with pytest.raises(StoreUnavailable):
        lease.renew()
    server.start()
    with pytest.raises(Fenced):
        lease.checkpoint({TABLE: {b"a": b"3"}}, [], Progress())
    assert stored.changes(TABLE, cursor).names is None
    stored.claim(OWNER).checkpoint({TABLE: {b"b": b"1"}}, [], Progress())
    assert stored.changes(TABLE, cursor).names is None


def test_second_snapshot_fails_the_first_rather_than_corrupt_it(stored):
    with stored.snapshot([TABLE]) as first, stored.snapshot([TABLE]) as second:
        with pytest.raises(UserError, match="another backup"):
            list(first.scan(TABLE))
        assert list(second.scan(TABLE)) == []


def test_password_and_tls(tmp_path):
    with Redis(tmp_path, secure=True) as server:
        with open_store(server.url, "test") as store:
            assert store.partition("job", 0).claim(OWNER).outbox() == []
            assert store.label == f"rediss://127.0.0.1:{server.port}"
        with pytest.raises(UserError, match="refused the user or password") as refusal:
            open_store(server.url.replace("ssword@", "ssw0rd@"), "test")
        assert "ssw0rd" not in str(refusal.value)
        with pytest.raises(UserError, match="certificate verify failed"):
            open_store(server.url.partition("?")[0], "test")


def test_absent_redis_and_bad_urls_get_a_sentence_without_the_password():
    port = free_port()
    for url, message in [
        (f"redis://:secret@127.0.0.1:{port}", f"Redis at redis://127.0.0.1:{port} cannot be used"),
        (f"redis://:secret/1@127.0.0.1:{port}", "URL is not of the form"),
        (f"postgres://:secret@127.0.0.1:{port}", "not postgres://"),
    ]:
        with pytest.raises(UserError, match=message) as refusal:
            open_store(url, "test")
        assert "secret" not in str(refusal.value)
