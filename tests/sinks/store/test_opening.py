import pytest

from processors.errors import UserError
from sinks.store.opening import open_store


@pytest.mark.parametrize(
    ("location", "words"),
    [
        ("127.0.0.1:6379", "put redis:// before it"),
        ("user:secret@redis.example:6380/0", "put redis:// before it"),
        ("no/such/folder.db", "cannot be created: No such file"),
        ("postgres://user:secret@host", "not postgres://"),
    ],
)
def test_a_mistaken_location_makes_no_file(location, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=words) as refusal:
        open_store(location, "test")
    assert "secret" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []
