"""How the worker fetches and checkpoints."""

from processors.settings import Section


class WorkerSettings(Section):
    """How the worker fetches and checkpoints."""
