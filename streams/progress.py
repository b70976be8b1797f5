"""A progress bar on standard error, for work that keeps a person waiting at a terminal."""

import atexit
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from sinks.tables.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

# Shorter work shows no bar, and so does not pay for importing rich.
DELAY_S = 0.5
# Two bars would draw over each other.
_screen = threading.Lock()


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each amount of work done. The bar is erased at the end."""
    show_at = time.monotonic() + DELAY_S
    done = 0.0
    bar: Progress | None = None

    def advance(amount: float) -> None:
        nonlocal bar, done
        done += amount
        is_due = bar is None and time.monotonic() >= show_at and sys.stderr.isatty()
        if is_due and _screen.acquire(blocking=False):
            shown.callback(_screen.release)
            bar = shown.enter_context(_new_bar())
            # An error can leave a generator suspended in this block, and the cursor hidden.
            atexit.register(bar.stop)
            bar.add_task(printable(description), total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as shown:
        yield advance


def _new_bar() -> "Progress":
    from rich import progress as bars
    from rich.console import Console

    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results for the same screen are printed above the bar.
        redirect_stdout=sys.stdout.isatty(),
    )
