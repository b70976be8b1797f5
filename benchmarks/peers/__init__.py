"""The same jobs on other engines, and the set-up that those engines need."""

import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
QUIX_VERSION = "3.28.0"


def quix_python() -> Path:
    return peer_python(f"quix-{QUIX_VERSION}", f"quixstreams=={QUIX_VERSION}", "msgspec")


def peer_python(name: str, *packages: str) -> Path:
    """The Python of an environment that has these packages, made on first use."""
    folder = TOOLS / name
    python, ready = folder / "bin/python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        ready.touch()
    return python
