"""Where state is kept: one interface, with Redis and SQLite behind it."""
