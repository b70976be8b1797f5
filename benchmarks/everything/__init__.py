"""One table of every command and server: `python -m benchmarks.everything`."""
