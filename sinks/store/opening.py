"""From the --store setting to a store."""

from pathlib import Path

from processors.errors import UserError
from sinks.store.interface import Store


def open_store(location: str, prefix: str, create: bool = True) -> Store:
    """With `create` off, a SQLite file that is not there is an error."""
    scheme, is_url, _ = location.partition("://")
    store: Store
    if not is_url:
        from sinks.store.sqlite import SqliteStore

        store = SqliteStore(Path(location).expanduser(), prefix, create)
    elif scheme in ("redis", "rediss"):
        from sinks.store.redis import RedisStore

        store = RedisStore(location, prefix)
    else:
        raise UserError(f"The store must be redis://, rediss:// or a file's path, not {scheme}://.")
    try:
        store.check_format()
    except UserError:
        store.close()
        raise
    return store
