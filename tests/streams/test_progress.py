import sys

import pytest

from streams import progress


@pytest.mark.parametrize("is_terminal", [True, False])
def test_bar_shows_only_on_a_terminal(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "DELAY_S", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("Reading [red].csv", 4) as advance:
        advance(1)
        advance(2)
    shown = capsys.readouterr()
    assert shown.out == ""
    assert (
        ("Reading [red].csv" in shown.err and "75%" in shown.err) if is_terminal else not shown.err
    )
