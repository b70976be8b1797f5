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
        ("[vehicles]\nradius = 1", r"no setting named vehicles.radius \(in stayscan.toml\)"),
        ("eps = 1", "did you mean vehicles.eps"),
        ("vehicles = 1", "vehicles is wrong"),
        ("kafak = 'a:1'", "no setting named kafak"),
        ("[vehicles]\npseudonym_key = 'hunter2'", "vehicles.pseudonym_key is wrong"),
        ("timezone = 'Mars/Base'", "timezone is wrong"),
        ("kafka = ", "stayscan.toml cannot be read"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_shown(folder, text, message):
    (folder / "stayscan.toml").write_text(text)
    with pytest.raises(UserError, match=message) as raised:
        load_settings(vehicles={"eps": None})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("VEHICLES_EPS", "1", "did you mean STAYSCAN_VEHICLES__EPS"),
        ("VEHICLE__EPS", "1", "did you mean STAYSCAN_VEHICLES__EPS"),
        ("KAFAK", "a:1", "did you mean STAYSCAN_KAFKA"),
        ("VEHICLES__EPS", "wide", r"vehicles.eps is wrong \(from STAYSCAN_VEHICLES__EPS\)"),
        ("GATEWAY__PLATFORMS", "{a: hunter2", r"\(from STAYSCAN_GATEWAY__PLATFORMS\)"),
    ],
)
def test_a_wrong_variable_is_named_and_no_secret_shown(folder, monkeypatch, name, value, message):
    monkeypatch.setenv(f"STAYSCAN_{name}", value)
    with pytest.raises(UserError, match=message) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_the_variables_that_kubernetes_sets_for_a_service_are_no_settings(folder, monkeypatch):
    for service in ("", "KAFKA_", "GATEWAY_", "DASHBOARD_", "WORKER_METRICS_"):
        for name in ("PORT", "SERVICE_HOST", "PORT_80_TCP"):
            monkeypatch.setenv(f"STAYSCAN_{service}{name}", "1")
    assert load_settings().kafka is None


def test_one_path_in_a_variable_will_do_for_a_list(folder, monkeypatch):
    monkeypatch.setenv("STAYSCAN_QUALITY__PRODUCTS", "prices.csv")
    assert list(map(str, load_settings().quality.products)) == ["prices.csv"]
