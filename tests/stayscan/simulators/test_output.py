import pytest
from typer.testing import CliRunner

from processors.errors import UserError
from stayscan.commands.simulate import app


@pytest.mark.parametrize("simulator", ["fleet", "shops"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--start 9999-12-30", "outside the years 2001 to 2090"),
        ("-o -", "needs a file's name"),
        ("--truth truth.xlsx", "should end in .csv"),
        ("--truth missing/truth.csv", "there is no folder"),
        ("-o same.csv --truth same.csv", "named twice"),
    ],
)
def test_a_wrong_flag_is_refused_with_nothing_written(
    simulator, flags, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=cause):
        CliRunner().invoke(app, [simulator, *flags.split()], catch_exceptions=False)
    assert not list(tmp_path.iterdir())
