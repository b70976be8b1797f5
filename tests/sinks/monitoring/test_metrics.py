from pathlib import Path

from sinks.monitoring import metrics

MANUAL = Path(__file__).parents[3] / "docs" / "worker.md"


def test_manual_lists_the_worker_metrics_as_declared():
    table = "| metric | type | labels | meaning |\n|---|---|---|---|\n" + "".join(
        f"| `{each.name}` | {each.kind} | {', '.join(each.labels)} | {each.meaning} |\n"
        for each in metrics.describe(metrics.WORKER)
    )
    assert table in MANUAL.read_text(encoding="utf-8"), f"Put this in {MANUAL}:\n{table}"
