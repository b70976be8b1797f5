"""Which features the forest keeps: recursive elimination, then a check on correlations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import PredefinedSplit

from processors.learning.features import FEATURE_NAMES, Features

Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Twin:
    feature: str
    kept: str
    correlation: float


@dataclass(frozen=True)
class Selection:
    constant: list[str]
    eliminated: list[str]
    """In the order they went."""
    correlated: list[Twin]
    kept: list[str]
    scores: dict[int, float]
    """Cross-validated balanced accuracy by the number of features."""
    survivors: list[str]
    """Of the elimination, before correlated ones were dropped."""
    correlations: NDArray[np.float64]
    """Pearson's, between the survivors."""


def select_features(
    features: Features,
    labels: Labels,
    folds: Labels,
    forest: RandomForestClassifier,
    correlation_max: float,
) -> Selection:
    """At least one feature must vary."""
    varies = np.ptp(features, axis=0) > 0
    names, features = np.array(FEATURE_NAMES)[varies], features[:, varies]
    if len(names) == 1:
        ranks, importances, scores = np.ones(1), np.ones(1), {}
    else:
        scorer = make_scorer(_balanced_accuracy)
        search = RFECV(forest, cv=PredefinedSplit(folds), scoring=scorer).fit(features, labels)
        ranks, importances = search.ranking_, search.estimator_.feature_importances_
        sizes, means = search.cv_results_["n_features"], search.cv_results_["mean_test_score"]
        scores = dict(zip(sizes.tolist(), means.tolist(), strict=True))

    survivors: list[str] = names[ranks == 1].tolist()
    correlations = np.atleast_2d(np.corrcoef(features[:, ranks == 1], rowvar=False))
    kept: list[int] = []
    twins = []
    # Of two that move together, the more important stays.
    for feature in np.argsort(-importances, kind="stable").tolist():
        row = correlations[feature]
        nearest = max(kept, key=np.abs(row).__getitem__, default=None)
        if nearest is not None and round(abs(row[nearest]), 9) > correlation_max:
            twins.append(Twin(survivors[feature], survivors[nearest], float(row[nearest])))
        else:
            kept.append(feature)
    return Selection(
        constant=np.array(FEATURE_NAMES)[~varies].tolist(),
        eliminated=names[np.argsort(-ranks, kind="stable")[: np.sum(ranks > 1)]].tolist(),
        correlated=twins,
        kept=[survivors[feature] for feature in sorted(kept)],
        scores=scores,
        survivors=survivors,
        correlations=correlations,
    )


def _balanced_accuracy(labels: Labels, predicted: Labels) -> float:
    """Over the classes that the fold has: a rare one may be missing from it."""
    return float(recall_score(labels, predicted, labels=np.unique(labels), average="macro"))
