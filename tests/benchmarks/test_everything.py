import typer

from benchmarks.everything.__main__ import CASES
from benchmarks.everything.remarks import remarks
from stayscan.cli import app

SMALL, USUAL = (10, 1.0, 300), (1000, 2.0, 400)


def test_every_command_has_a_row():
    root = typer.main.get_command(app)
    wanted = []
    for name in root.list_commands(None):
        within = getattr(root.get_command(None, name), "commands", [""])
        wanted += (f"{name} {each}".strip().removesuffix(" score") for each in within)
    named = [case.name.replace("`", "") for case in CASES]
    assert len(wanted) > 30
    assert [each for each in wanted if not any(name.startswith(each) for name in named)] == []


def test_growth_is_judged_without_the_start_up():
    def said(large, goal_s=1.5):
        return list(remarks({"small": SMALL, "usual": USUAL, "large": large}, goal_s))

    assert said((10_000, 11.0, 1300)) == []
    assert said((10_000, 19.0, 400)) == ["time grows faster than the input"]
    assert said((10_000, 11.0, 3000), 0.3) == ["over 0.3 s", "memory grows faster than the input"]
