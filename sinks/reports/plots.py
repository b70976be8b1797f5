"""Plots as inline SVG. Text stays text, so the browser draws Chinese names with its own fonts."""

import io
import warnings
from collections.abc import Callable, Sequence

import matplotlib.style
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from rich.cells import cell_len, set_cell_size

from sinks.reports.page import Plot

# Told apart with the common kinds of colour blindness, at least the first six.
COLOURS = (
    *("#1f6fb2", "#e08a00", "#1a9e77", "#c2508f", "#56b4e9"),
    *("#6b4c9a", "#c9431f", "#8c8c1a", "#7a5230", "#30404f"),
)
GREY = "#a7b0ba"
WIDTH_INCHES = 10.0
# Above this a scatter goes into the page as one picture, not as an element for each point.
VECTOR_POINTS_MAX = 1000

_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": "#1c2733",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": "#43505d",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 12),
    "grid.color": "#eceff3",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#43505d",
    "ytick.labelcolor": "#43505d",
    "legend.frameon": False,
    "savefig.dpi": 160,
}


def plot(draw: Callable[[Figure], None], caption: str, height_inches: float = 3.6) -> Plot:
    """Has `draw` fill a figure as wide as the page. The same drawing gives the same bytes."""
    # The salt is otherwise random. The caption keeps one plot's ids apart from another's.
    style = _STYLE | {"svg.hashsalt": caption}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(WIDTH_INCHES, height_inches), layout="constrained")
        draw(figure)
        buffer = io.StringIO()
        figure.savefig(
            buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    document = buffer.getvalue()
    return Plot(document[document.index("<svg") :], caption)


def colour(index: int) -> str:
    """The colour of a cluster. Noise, numbered below zero, is grey."""
    return GREY if index < 0 else COLOURS[index % len(COLOURS)]


def label(name: str, width: int = 32) -> str:
    """A user's name on one line, cut to fit beside an axis. A Chinese character counts as two."""
    line = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return line if cell_len(line) <= width else set_cell_size(line, width - 1).rstrip() + "…"


def plain_log_ticks(axis: Axis) -> None:
    """Call after setting a log scale, whose own labels are mathtext, which is switched off."""
    low, high = sorted(axis.get_view_interval())
    if high / low < 300:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def ranked_bars(
    axes: Axes,
    names: Sequence[str],
    values: Sequence[float],
    value_format: str = ",.2f",
    colours: Sequence[str] | None = None,
) -> None:
    """Horizontal bars, the first on top, each with its value written at its end."""
    bars = axes.barh(range(len(names)), values, height=0.68, color=colours)
    axes.bar_label(bars, [format(value, value_format) for value in values], padding=4)
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
