"""Which goals a row misses."""

from collections.abc import Iterator, Mapping

# Sorting and caches cost a little more than in proportion.
GROWTH_ALLOWED = 1.3
# Smaller differences between two runs are chance.
NOISE = {"time": 0.3, "memory": 30}


def remarks(runs: Mapping[str, tuple[int, float, float]], goal_s: float | None) -> Iterator[str]:
    """`runs` has the input's size, seconds and megabytes by the name of the size."""
    if goal_s and "small" in runs and runs["small"][1] > goal_s:
        yield f"over {goal_s} s"
    if "usual" not in runs or "large" not in runs:
        return
    # Start-up would hide the growth, so the small run is taken off.
    small = runs.get("small", (0, 0, 0))
    usual, large = (
        [figure - start for figure, start in zip(runs[size], small, strict=True)]
        for size in ("usual", "large")
    )
    for (name, noise), before, after in zip(NOISE.items(), usual[1:], large[1:], strict=True):
        if after / max(before, noise) > GROWTH_ALLOWED * large[0] / usual[0]:
            yield f"{name} grows faster than the input"
