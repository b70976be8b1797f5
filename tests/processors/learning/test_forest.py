import copy
import json
import pickle

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.errors import UserError
from processors.learning.features import FEATURE_NAMES
from processors.learning.forest import load_classifier
from processors.learning.training import as_model, new_forest

# High if D3 fired on at most five days.
MODEL = {
    "format": "stayscan-forest",
    "version": 1,
    "classes": ["high", "abnormal"],
    "features": ["n3"],
    "trees": [{"splits": [[0, 5, 1, 2]], "leaves": [[1, 0], [0.25, 0.75]]}],
}


def load(model):
    return load_classifier(json.dumps(model).encode())


def with_n3(*days):
    features = np.zeros((len(days), 29))
    features[:, 2] = days
    return features


def test_a_saved_forest_predicts_as_scikit_learn_does():
    random = np.random.default_rng(1)
    features = random.integers(0, 31, (9000, 29)) / random.choice([1, 0.3, 0.7], (9000, 1))
    columns = [0, 2, 7, 21, 28]
    labels = np.digitize(features[:, 0] + features[:, 7] + random.normal(0, 9, 9000), [40, 70])
    theirs = new_forest(12, seed=1).fit(features[:1000, columns], labels[:1000])
    saved = msgspec.json.encode(as_model(theirs, [FEATURE_NAMES[each] for each in columns]))
    ours = load_classifier(saved)
    assert np.array_equal(ours.probabilities(features), theirs.predict_proba(features[:, columns]))
    assert np.array_equal(ours(features), theirs.predict(features[:, columns]))


def test_a_model_of_the_first_format_opens():
    assert load(MODEL)(with_n3(0, 5, 6)).tolist() == [0, 0, 2]
    assert load(MODEL)(with_n3()).tolist() == []


def test_a_running_month_counts_as_if_it_went_on_the_same_way():
    assert load(MODEL)(with_n3(3, 3), np.array([1, 0.1])).tolist() == [0, 2]


def test_a_tree_may_be_one_leaf():
    stump = MODEL | {"trees": [{"splits": [], "leaves": [[0, 1]]}]}
    assert load(stump)(with_n3(0)).tolist() == [2]


def tree(splits, leaves=((1, 0), (0, 1))):
    return {"trees": [{"splits": splits, "leaves": leaves}]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (tree([[0, 5, 0, 2]]), "lead on"),
        (tree([[0, 5, 1, 3]]), "lead on"),
        (tree([[0, 5, 1, 1]]), "lead on"),
        (tree([[1, 5, 1, 2]]), "not listed"),
        (tree([[0, 5, 1, 2]], [[1], [1]]), "one share for each class"),
        (tree([], []), "one more leaf"),
        (tree([[0, 5, n + 1, 66 + n] for n in range(65)], [[1, 0]] * 66), "deep"),
        ({"trees": []}, "trees"),
        ({"features": ["n21"]}, "names must be"),
        ({"classes": ["high", "high"]}, "names must be"),
        ({"version": 2, "trees": "of another shape"}, "newer stayscan"),
    ],
)
def test_a_damaged_model_is_refused(change, message):
    with pytest.raises(UserError, match=message):
        load(MODEL | change)


@pytest.mark.parametrize("content", [b"", b"{}", pickle.dumps(MODEL), b'{"a":' * 100_000])
def test_other_files_are_refused(content):
    with pytest.raises(UserError, match="not one that"):
        load_classifier(content)


@given(st.integers(0, 3), st.integers() | st.floats() | st.none() | st.text(max_size=2))
def test_any_change_to_a_split_is_refused_or_still_classes(place, value):
    model = copy.deepcopy(MODEL)
    model["trees"][0]["splits"][0][place] = value
    try:
        forest = load(model)
    except UserError:
        return
    assert set(forest(with_n3(0, 9))) <= {0, 2}
