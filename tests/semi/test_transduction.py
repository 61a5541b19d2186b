import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import naive_bayes

from streamshift import semi
from tests.semi import streams

TABLE = {
    "kg": [1.0, 1.2, None, 0.9, 5.0, 5.3, 4.8, 5.1],
    "coat": ["fur"] * 4 + ["wool"] * 4,
    "kind": ["cat", None, None, None, None, None, None, "lamb"],
}
KINDS = ["cat"] * 4 + ["lamb"] * 4


@pytest.mark.parametrize("stream", [streams.gaussians, streams.moons])
def test_it_picks_a_model_that_suits_the_table(stream):
    scores = []
    for X, y, shown in streams.problems(stream, 15, count=3):
        by_class = np.argsort(y, kind="stable")  # the order of the rows must not matter
        scores.append(np.mean(semi.transduce(X[by_class], shown[by_class]) == y[by_class]))
    assert np.median(scores) > 0.95  # thirty labels now and then favor the wrong model


def test_with_many_labels_and_no_gaps_it_is_supervised():
    X = np.random.default_rng(0).uniform(0, 6, (3000, 2))
    y = X.astype(int).sum(axis=1) % 2
    assert np.mean((semi.transduce(X, streams.first_labels(y, 1500)) == y)[1500:]) > 0.85


def test_it_answers_in_kind():
    frame = pd.DataFrame(TABLE, index=list("abcdefgh"))
    labels = semi.transduce(frame, "kind")
    assert labels.to_dict() == dict(zip("abcdefgh", KINDS, strict=True))
    assert semi.transduce(frame[["kg", "coat"]], frame["kind"]).equals(labels)
    assert frame["kind"].isna().sum() == 6
    assert semi.transduce(pl.DataFrame(TABLE), "kind").to_list() == KINDS


def test_given_labels_stay_even_where_they_look_wrong():
    X, y, _ = streams.problems(streams.gaussians, 5, count=1)[0]
    shown = streams.first_labels(y, 50)
    shown[0] = 1 - shown[0]
    assert np.array_equal(semi.transduce(X, shown, semi.LowDensityClassifier())[:50], shown[:50])


def test_a_river_model_serves_and_is_left_untrained():
    X, y, shown = streams.problems(streams.moons, 30, count=1)[0]
    model = naive_bayes.GaussianNB()
    assert np.mean(semi.transduce(X[:300], shown[:300], model) == y[:300]) > 0.8
    assert not model.class_counts


def test_a_lone_class_labels_every_row():
    assert semi.transduce(np.eye(3), [True, None, None]).tolist() == [True] * 3


def test_mistakes_are_named():
    frame = pd.DataFrame(TABLE)
    with pytest.raises(ValueError, match=r"no column 'Kind'.*'kind'"):
        semi.transduce(frame, "Kind")
    with pytest.raises(ValueError, match="No row has a label"):
        semi.transduce(frame, [None] * 8)
    with pytest.raises(ValueError, match="each of the 8 rows"):
        semi.transduce(frame, ["cat"])
    with pytest.raises(TypeError, match="model must be a River classifier"):
        semi.transduce(frame, "kind", "clusters")


@pytest.mark.parametrize(("low", "high", "mark"), [(0, 1, -1), (-3, 4, 0), ("a", "c", "b")])
def test_another_mark_of_no_label_must_be_named(low, high, mark):
    X, y = np.array([[1.0], [1.2], [0.9], [5.0], [5.3], [4.8]]), [low, *[mark] * 4, high]
    with pytest.raises(ValueError, match=r"nothing to fill in.*unlabeled=-1"):
        semi.transduce(X, y)
    with pytest.raises(ValueError, match="No row has the label unlabeled='-1'"):
        semi.transduce(X, y, unlabeled="-1")
    labels = semi.transduce(X, np.array(y), semi.ClusterThenLabel(), unlabeled=mark)
    assert labels.tolist() == [low] * 3 + [high] * 3


@pytest.mark.parametrize("unlabeled", [None, "?"])
def test_the_marks_of_a_file_are_no_classes(unlabeled):
    X, y = np.array([[1.0], [1.2], [0.9], [5.0], [5.3], [4.8]]), ["a", "?", "", None, "N/A", "c"]
    labels = semi.transduce(X, y, semi.ClusterThenLabel(), unlabeled=unlabeled)
    assert labels.tolist() == ["a"] * 3 + ["c"] * 3
