import numpy as np
import pytest

from processors.errors import UserError
from processors.learning.forest import Forest
from processors.learning.selection import select_features
from processors.learning.training import deal_terminals, new_forest, train_forest


def months(count, seed=1):
    """n1 and m1 decide the class; n2 nearly repeats n1; n3 and n4 are noise."""
    random = np.random.default_rng(seed)
    features = np.zeros((count, 29))
    features[:, [0, 2, 3]] = random.integers(0, 20, (count, 3))
    features[:, 1] = 30 - features[:, 0] - random.integers(0, 2, count)
    features[:, 20] = random.integers(0, 2, count)
    return features, np.where(features[:, 0] > 13, 2, features[:, 20]).astype(np.int64)


def test_keeps_what_decides_and_accounts_for_every_other_feature():
    features, labels = months(300)
    training = train_forest(features, labels, [f"T{n // 2}" for n in range(300)], trees=5)
    result, selection = training.result(), training.selection
    assert result["features"] == ["n1", "m1"]
    twins = [twin.feature for twin in selection.correlated]
    assert sorted(selection.eliminated + twins) == ["n2", "n3", "n4"]
    assert len(selection.constant) == 24
    assert result["terminals"] == {"train": 105, "test": 45}
    assert result["macro_auc"] == result["micro_auc"] == 1
    assert training.confusion.trace() == result["months"]["test"] == 90
    unseen, expected = months(100, seed=2)
    assert np.array_equal(Forest(training.model)(unseen), expected)


def test_of_two_features_that_move_together_one_is_dropped():
    features, _ = months(400)
    features[:, 2:] = 0
    # Only both together tell the class, so elimination keeps both.
    labels = (features[:, 0] + features[:, 1] == 30).astype(np.int64)
    selection = select_features(features, labels, np.arange(400) % 3, new_forest(5, 0), 0.85)
    [twin] = selection.correlated
    assert {twin.feature, twin.kept} == {"n1", "n2"}
    assert selection.kept == [twin.kept]
    assert twin.correlation == pytest.approx(np.corrcoef(features[:, :2].T)[0, 1])


def test_knowing_a_terminal_by_heart_earns_nothing():
    random = np.random.default_rng(3)
    features = np.zeros((200, 29))
    features[:, :3] = random.integers(0, 31, (200, 3))
    labels, terminals = random.integers(0, 2, 200), np.arange(200).astype(str)
    repeated = (np.repeat(each, 6, axis=0) for each in (features, labels, terminals))
    assert train_forest(*repeated, trees=5).macro_auc < 0.7


def test_a_rare_class_is_dealt_in_consecutive_turns():
    labels = np.array([0] * 50 + [2, 0] * 5)
    owners = np.arange(60) // 2
    turns = deal_terminals(labels, owners, np.random.default_rng(0))
    assert np.array_equal(turns[::2], turns[1::2])
    assert sorted(turns[labels == 2] % 5) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("count", "classes", "message"),
    [(19, 2, "needs 20 labelled"), (40, 1, "40 high, 0 normal"), (40, 2, "nothing to learn")],
)
def test_too_little_to_learn_from_is_refused(count, classes, message):
    with pytest.raises(UserError, match=message):
        train_forest(
            np.zeros((count, 29)), np.arange(count) % classes, np.arange(count).astype(str)
        )
