import subprocess
import sys

from stayscan.cli import COMMANDS

HEAVY = {"faust", "matplotlib", "numba", "numpy", "polars", "sklearn", "torch"}
HELP = """
import sys
from stayscan.cli import COMMANDS, app
for command in ((), *zip(COMMANDS)):
    app([*command, "--help"], prog_name="stayscan", standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_every_command_has_help_and_loads_nothing_heavy_for_it():
    finished = subprocess.run(
        [sys.executable, "-c", HELP], capture_output=True, text=True, check=True
    )
    assert [name for name in COMMANDS if f"Usage: stayscan {name}" not in finished.stdout] == []
    assert HEAVY.isdisjoint(finished.stderr.split())
