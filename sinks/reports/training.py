"""The page of `stayscan quality train`, and its findings in words."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from processors.learning.features import FEATURE_NAMES, FEATURE_RULES
from processors.learning.selection import Selection
from processors.learning.training import Training
from processors.quality.rules import CLASSES
from sinks.reports.page import Plot, Report, Section, Table, listed
from sinks.reports.plots import COLOURS, GREY, plot, ranked_bars

_CLASS_COLOURS = dict(zip(CLASSES, (COLOURS[2], COLOURS[0], COLOURS[6]), strict=True))
# With more features than this, a heat map's figures no longer fit their cells.
_FIGURES_IN_CELLS_MAX = 12


def training_report(training: Training, source: str, audited: bool) -> Report:
    selection = training.selection
    return Report(
        title="Random forest of terminal quality",
        source=source,
        figures=[
            (f"{training.macro_auc:.3f}", "macro AUC"),
            (f"{training.micro.auc:.3f}", "micro AUC"),
            (f"{training.accuracy:.1%}", "of test months right"),
            (f"{len(selection.kept)} of {len(FEATURE_NAMES)}", "features kept"),
        ],
        findings=findings(training, audited),
        sections=[
            Section("On the test terminals", [_performance(training)]),
            Section("What the forest goes by", [_importances(training)]),
            Section(
                "Choice of features",
                [
                    *([_elimination(selection)] if selection.scores else []),
                    _correlations(selection),
                    _fates(selection),
                ],
            ),
        ],
    )


def findings(training: Training, audited: bool) -> list[str]:
    terminals, months = training.terminals, training.months
    sentences = [
        f"The forest learnt from {months['train']:,} months of {terminals['train']:,} terminals, "
        f"and was tested on {months['test']:,} months of {terminals['test']:,} others.",
        f"It gives {training.accuracy:.1%} of those the same class as the "
        f"{'audit' if audited else 'score'}, with a macro AUC of {training.macro_auc:.3f} and a "
        f"micro AUC of {training.micro.auc:.3f}.",
        f"It goes mostly by {listed(map(_named, list(training.importances)[:3]))}.",
    ]
    tested = dict(zip(training.classes, training.confusion.sum(axis=1), strict=True))
    if scarce := [name for name in CLASSES if 0 < tested.get(name, 0) < 10]:
        sentences.append(
            f"Under 10 test months are {' or '.join(scarce)}, so the figures are rough."
        )
    if unknown := [name for name in CLASSES if name not in training.model.classes]:
        sentences.append(f"No training month was {listed(unknown)}, so the forest never says so.")
    if not audited:
        sentences.append(
            "The labels are the score's own classes, so these figures show only that the forest "
            "copies the score, not that either finds bad data. For that, train with --labels."
        )
    return sentences


def _named(feature: str) -> str:
    return f"{feature} ({FEATURE_RULES[feature].name.en})"


def _performance(training: Training) -> Plot:
    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        for name, curve in training.curves.items():
            legend = f"{name}, AUC {curve.auc:.3f}"
            left.plot(curve.false_rates, curve.true_rates, color=_CLASS_COLOURS[name], label=legend)
        micro = training.micro
        legend = f"micro average, AUC {micro.auc:.3f}"
        left.plot(micro.false_rates, micro.true_rates, "--", color=COLOURS[9], label=legend)
        left.plot([0, 1], [0, 1], ":", color=GREY)
        left.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
        left.legend(loc="lower right")

        counts = training.confusion
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        _heat_map(right, shares, training.classes, "Blues", 0)
        _write_cells(right, shares, [f"{count:,}" for count in counts.ravel()], 11)
        right.set(title="Confusion matrix", xlabel="The forest's class", ylabel="Label")

    caption = "Each class against the rest, and the months by label and by the forest's class."
    return plot(draw, caption, 4.2)


def _importances(training: Training) -> Plot:
    def draw(figure: Figure) -> None:
        names = [f"{name}  {FEATURE_RULES[name].name.en}" for name in training.importances]
        ranked_bars(figure.subplots(), names, list(training.importances.values()), ".3f")

    caption = (
        "Gini importance. An n is the days on which a daily rule fired; an m, a monthly rule met."
    )
    return plot(draw, caption, 0.8 + 0.24 * len(training.importances))


def _elimination(selection: Selection) -> Plot:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(list(selection.scores), list(selection.scores.values()), marker="o")
        axes.axvline(len(selection.survivors), color=COLOURS[1], linestyle="--")
        axes.set(xlabel="Features", ylabel="Balanced accuracy")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    caption = (
        "Recursive elimination, cross-validated among the training terminals. "
        f"The best size is {len(selection.survivors)}."
    )
    return plot(draw, caption, 2.8)


def _correlations(selection: Selection) -> Plot:
    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 2)
        lists = (selection.survivors, selection.kept)
        for axes, title, names in zip(panels, ("Before", "After"), lists, strict=True):
            places = [selection.survivors.index(name) for name in names]
            values = selection.correlations[np.ix_(places, places)]
            image = _heat_map(axes, values, names, "RdBu_r", -1)
            if len(names) <= _FIGURES_IN_CELLS_MAX:
                _write_cells(axes, values, [f"{value:z.2f}" for value in values.ravel()], 7)
            axes.set_title(title)
            axes.tick_params(labelsize=8)
            axes.tick_params(axis="x", rotation=90)
        figure.colorbar(image, ax=panels, shrink=0.8)

    caption = "Pearson correlations of what elimination left, before and after dropping near twins."
    return plot(draw, caption, 4.8)


def _fates(selection: Selection) -> Table:
    fates = dict.fromkeys(selection.constant, "Dropped: the same in every training month")
    for turn, name in enumerate(selection.eliminated, 1):
        fates[name] = f"Dropped: by elimination, in round {turn}"
    for twin in selection.correlated:
        fates[twin.feature] = f"Dropped: correlation {twin.correlation:.2f} with {twin.kept}"
    rows = [
        (name, f"{rule.id} {rule.name.en}", fates.get(name, "Kept"))
        for name, rule in FEATURE_RULES.items()
    ]
    return Table(["Feature", "Rule", "Outcome"], rows)


def _heat_map(
    axes: Axes, values: NDArray[np.float64], names: list[str], colours: str, least: float
) -> AxesImage:
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    axes.grid(False)
    return axes.imshow(values, cmap=colours, vmin=least, vmax=1, interpolation="nearest")


def _write_cells(axes: Axes, values: NDArray[np.float64], texts: list[str], size: float) -> None:
    for ((row, column), value), text in zip(np.ndenumerate(values), texts, strict=True):
        ink = "white" if abs(value) > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
