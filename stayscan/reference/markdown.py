"""Markdown tables."""

from collections.abc import Iterable, Sequence


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [row(*headers), "|---" * len(headers) + "|", *(row(*cells) for cells in rows)]
    return "\n".join(lines) + "\n"
