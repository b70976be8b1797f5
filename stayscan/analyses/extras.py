"""The libraries that a plain install leaves out."""

import atexit
import gc
from importlib.util import find_spec

from processors.errors import UserError

MODEL_LIBRARIES = ("torch", "timm", "transformers", "safetensors")


def require_models() -> None:
    """Call before importing anything that needs the `models` extra."""
    missing = [name for name in MODEL_LIBRARIES if find_spec(name) is None]
    if missing:
        raise UserError(
            f"this command needs the deep-learning libraries ({missing[0]} is missing): run"
            " pip install '.[models]' in stayscan's source folder."
        )
    # Without a last collection, torch's triton prints a page about leaks as the program ends.
    atexit.unregister(gc.freeze)
