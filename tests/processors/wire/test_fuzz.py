import subprocess
import sys


def test_compiled_code_stays_inside_its_buffers(pytestconfig):
    finished = subprocess.run(
        [sys.executable, "-m", "tests.processors.wire.fuzz", "500"],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert finished.stdout.startswith("16000 messages"), finished.stderr
