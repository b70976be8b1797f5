"""Run as a module, this writes docs/settings.md again."""

import json
import os
from pathlib import Path

import pytest
from pydantic_core import to_jsonable_python

from processors.errors import UserError
from processors.settings import Section
from stayscan.settings import Settings, load_settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
INTRODUCTION = """\
# Settings

A flag wins over a `STAYSCAN_*` variable, which wins over `stayscan.toml` in the current folder.
`STAYSCAN_CONFIG` names another file. An unknown name in the file is an error.

```toml
kafka = "127.0.0.1:9092"

[vehicles]
eps = 150
```

As variables, those are `STAYSCAN_KAFKA` and `STAYSCAN_VEHICLES__EPS`. Lists and tables are given as
JSON. Keep passwords and keys in variables. This page is generated from the code.
"""


def table(fields):
    lines = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, field in fields.items():
        default = to_jsonable_python(field.get_default(call_default_factory=True), fallback=str)
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
        lines.append(f"| `{name}` | {shown} | {' '.join(field.description.split())} |")
    return "\n".join(lines) + "\n"


def page():
    fields = Settings.model_fields
    sections = {
        name: each.default for name, each in fields.items() if isinstance(each.default, Section)
    }
    parts = [INTRODUCTION, table({name: fields[name] for name in fields if name not in sections})]
    for name, section in sections.items():
        parts.append(f"## `[{name}]`\n\n{section.__doc__}\n\n{table(type(section).model_fields)}")
    return "\n".join(parts)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STAYSCAN_")]:
        monkeypatch.delenv(name)
    return tmp_path


def test_the_settings_page_is_current():
    assert PAGE.read_text() == page(), "Run python -m tests.stayscan.test_settings"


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


if __name__ == "__main__":
    PAGE.write_text(page())
