"""Trains the forest on some terminals, and measures it on the others."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import auc, confusion_matrix, roc_curve
from sklearn.tree import DecisionTreeClassifier

from processors.errors import UserError
from processors.learning.features import FEATURE_NAMES, Features
from processors.learning.forest import DEPTH_MAX, FORMAT, FORMAT_VERSION, Forest, Model, Tree
from processors.learning.selection import Labels, Selection, select_features
from processors.quality.rules import CLASSES

TERMINALS_MIN = 20
TEST_TENTHS = 3
FOLDS = 5
# Elimination grows up to 175 forests, so they are smaller than the last and see a sample.
SELECTION_TREES_MAX = 25
SELECTION_MONTHS_MAX = 4000
# Keeps the model file small, and a tree from learning each noisy label by heart.
LEAVES_MAX = 1024


@dataclass(frozen=True)
class Curve:
    false_rates: NDArray[np.float64]
    true_rates: NDArray[np.float64]
    auc: float


@dataclass(frozen=True)
class Training:
    model: Model
    classes: list[str]
    """Those that occur among the labels."""
    selection: Selection
    importances: dict[str, float]
    """Gini, the greatest first."""
    months: dict[str, int]
    terminals: dict[str, int]
    """Both by part: train and test."""
    confusion: NDArray[np.int64]
    """Test months by their label (rows) and the forest's class."""
    curves: dict[str, Curve]
    """Each class of the test months against the rest."""
    micro: Curve

    @property
    def macro_auc(self) -> float:
        return float(np.mean([curve.auc for curve in self.curves.values()]))

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    def result(self) -> dict[str, object]:
        selection = self.selection
        return {
            "macro_auc": self.macro_auc,
            "micro_auc": self.micro.auc,
            "accuracy": self.accuracy,
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
            "features": selection.kept,
            "dropped": {
                "constant": selection.constant,
                "eliminated": selection.eliminated,
                "correlated": [asdict(twin) for twin in selection.correlated],
            },
            "importances": self.importances,
            "terminals": self.terminals,
            "months": self.months,
            "roc": {
                name: {
                    "auc": curve.auc,
                    "false_positive_rate": curve.false_rates.round(4).tolist(),
                    "true_positive_rate": curve.true_rates.round(4).tolist(),
                }
                for name, curve in (self.curves | {"micro": self.micro}).items()
            },
        }


def train_forest(
    features: Features,
    labels: Labels,
    terminals: Sequence[str],
    trees: int = 200,
    correlation_max: float = 0.85,
    seed: int = 0,
) -> Training:
    """`labels` are places in CLASSES. The test terminals take no part in choosing features."""
    random = np.random.default_rng(seed)
    owners = np.unique(terminals, return_inverse=True)[1]
    _check_enough(labels, owners)
    turns = deal_terminals(labels, owners, random)
    # Spread evenly, so that a class of two or more terminals is on both sides.
    is_test = turns * TEST_TENTHS % 10 < TEST_TENTHS
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    sample = random.permutation(train)[:SELECTION_MONTHS_MAX]
    if not np.ptp(features[sample], axis=0).any():
        raise UserError("The same rules fired for every terminal, so there is nothing to learn.")

    folds = deal_terminals(labels[sample], owners[sample], random) % FOLDS
    small = new_forest(min(trees, SELECTION_TREES_MAX), seed)
    selection = select_features(features[sample], labels[sample], folds, small, correlation_max)
    columns = [FEATURE_NAMES.index(name) for name in selection.kept]
    forest = new_forest(trees, seed).fit(features[train][:, columns], labels[train])
    model = as_model(forest, selection.kept)

    # Measured through the saved form, which is what will be used.
    known = np.unique(labels)
    shares = np.zeros((len(test), len(known)))
    shares[:, np.isin(known, forest.classes_)] = Forest(model).probabilities(features[test])
    is_class = labels[test, None] == known
    classes = [CLASSES[label] for label in known]
    ranked = zip(selection.kept, forest.feature_importances_.tolist(), strict=True)
    parts = {"train": train, "test": test}
    return Training(
        model=model,
        classes=classes,
        selection=selection,
        importances=dict(sorted(ranked, key=lambda pair: -pair[1])),
        months={part: len(rows) for part, rows in parts.items()},
        terminals={part: len(np.unique(owners[rows])) for part, rows in parts.items()},
        confusion=confusion_matrix(labels[test], known[shares.argmax(axis=1)], labels=known),
        curves={
            name: _curve(is_class[:, place], shares[:, place])
            for place, name in enumerate(classes)
            if is_class[:, place].any()
        },
        micro=_curve(is_class.ravel(), shares.ravel()),
    )


def new_forest(trees: int, seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(
        trees, max_depth=DEPTH_MAX, max_leaf_nodes=LEAVES_MAX, random_state=seed
    )


def as_model(forest: RandomForestClassifier, features: list[str]) -> Model:
    classes = [CLASSES[label] for label in forest.classes_]
    return Model(FORMAT, FORMAT_VERSION, classes, features, list(map(_as_tree, forest.estimators_)))


def deal_terminals(labels: Labels, owners: Labels, random: np.random.Generator) -> Labels:
    """Each month's terminal's turn in a shuffle that keeps terminals of a class together.

    Taking every nth turn then splits by terminal, and shares out even the rarest class.
    """
    owners = np.unique(owners, return_inverse=True)[1]
    rarity = np.bincount(labels).argsort(kind="stable").argsort()[labels]
    rarest = np.full(owners.max() + 1, len(CLASSES))
    np.minimum.at(rarest, owners, rarity)
    turns: Labels = np.lexsort((random.random(len(rarest)), rarest)).argsort()[owners]
    return turns


def _check_enough(labels: Labels, owners: Labels) -> None:
    count = len(np.unique(owners))
    if count < TERMINALS_MIN:
        raise UserError(f"Training needs {TERMINALS_MIN} labelled terminals, and has {count}.")
    sizes = {name: len(np.unique(owners[labels == label])) for label, name in enumerate(CLASSES)}
    if sum(size >= FOLDS for size in sizes.values()) < 2:
        found = ", ".join(f"{size} {name}" for name, size in sizes.items())
        raise UserError(f"Training needs two classes of {FOLDS} terminals each, and has {found}.")


def _curve(is_class: NDArray[np.bool_], shares: NDArray[np.float64]) -> Curve:
    false_rates, true_rates, _ = roc_curve(is_class, shares)
    return Curve(false_rates, true_rates, float(auc(false_rates, true_rates)))


def _as_tree(estimator: DecisionTreeClassifier) -> Tree:
    tree = estimator.tree_
    is_leaf = tree.children_left < 0
    numbers = is_leaf.argsort(kind="stable").argsort()
    columns = (
        tree.feature,
        tree.threshold,
        numbers[tree.children_left],
        numbers[tree.children_right],
    )
    splits = zip(*(column[~is_leaf].tolist() for column in columns), strict=True)
    return Tree(list(splits), tree.value[is_leaf, 0].clip(0, 1).tolist())
