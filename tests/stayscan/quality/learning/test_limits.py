import tomllib

import pytest

from processors.errors import UserError
from processors.learning.calibration import Calibration
from processors.quality.rules import RULES
from processors.quality.settings import QualitySettings
from stayscan.quality.learning.limits import read_settings_file, with_limits

ODD_TIER = '五档 "a".b\n'
LEARNT = [
    Calibration(RULES["D8"], None, 300, 9.5),
    Calibration(RULES["D6"], None, 3, why_not="under 200 days"),
    Calibration(RULES["D12"], None, 300, 800.0),
    Calibration(RULES["D8"], ODD_TIER, 200, 4.0),
]


@pytest.mark.parametrize(
    "existing",
    [
        "[quality.rules.D8]\nlimit = 1\npoints = 3\n[quality.rules.D6]\nlimit = 100\n",
        "[quality]\nrules = { D8 = { points = 3 }, D6 = { limit = 100 } }\n",
        "quality.rules.D8.points = 3\nquality.rules.D6.limit = 100\nprefix = 'x'\n",
        "[quality.rules.D8]\npoints = 3\n[worker]\n[quality.rules.D6]\nlimit = 100\n",
        "[quality.rules]\nd8.points = 3\nD6.limit = 100",
        "quality = { rules.D8.points = 3, rules.D6.limit = 100 }\n",
    ],
)
def test_limits_join_the_settings_that_are_there(tmp_path, existing):
    path = tmp_path / "stayscan.toml"
    path.write_text(f"# Ours.\n{existing}", encoding="utf-8-sig")
    text = with_limits(read_settings_file(path), LEARNT)
    assert with_limits(text, LEARNT) == text
    quality = QualitySettings(**tomllib.loads(text)["quality"])
    assert text.startswith("# Ours.")
    assert [quality.limit(rule) for rule in ("D8", "D6", "D12")] == [9.5, 100, 800]
    assert (quality.limit("D8", ODD_TIER), quality.points("D8")) == (4, 3)


def test_another_kind_of_file_is_not_overwritten(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("terminal,time\n")
    with pytest.raises(UserError, match="left as it is"):
        read_settings_file(path)
