import os

import pytest

from processors.errors import UserError
from stayscan.settings import load_settings


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STAYSCAN_")]:
        monkeypatch.delenv(name)
    return tmp_path


def test_flags_beat_variables_which_beat_the_file(folder, monkeypatch):
    (folder / "stayscan.toml").write_text("[vehicles]\neps = 1\nmin_points = 1\nlate_days = 1")
    monkeypatch.setenv("STAYSCAN_VEHICLES__EPS", "2")
    monkeypatch.setenv("STAYSCAN_VEHICLES__MIN_POINTS", "2")
    vehicles = load_settings(vehicles={"eps": 3, "min_points": None}).vehicles
    assert (vehicles.eps, vehicles.min_points, vehicles.late_days) == (3, 2, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[vehicles]\nradius = 1", "no setting named vehicles.radius"),
        ("kafak = 'a:1'", "no setting named kafak"),
        ("[vehicles]\npseudonym_key = 'hunter2'", "vehicles.pseudonym_key is wrong"),
        ("timezone = 'Mars/Base'", "timezone is wrong"),
        ("kafka = ", "stayscan.toml cannot be read"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_shown(folder, text, message):
    (folder / "stayscan.toml").write_text(text)
    with pytest.raises(UserError, match=message) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)
