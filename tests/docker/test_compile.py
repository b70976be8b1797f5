import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "docker" / "compile.py"


def test_the_build_reaches_the_loops_of_both_jobs_and_the_gateway(tmp_path):
    env = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.check_output([sys.executable, SCRIPT], cwd=tmp_path, env=env, text=True)
    folders = ("processors/vehicles", "processors/quality", "processors/wire", "streams/kafka")
    assert [folder for folder in folders if folder not in log] == []
