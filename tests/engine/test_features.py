"""Numbers in text, slots that give way, and batches that do not fit the model."""

import csv
import io
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamshift import adapt, imbalance, tracking
from tests.support import accuracy, answers, as_rows, state_of


def parcels(count=3000):
    random = np.random.default_rng(0)
    km, items = random.uniform(0, 100, count).round(2), random.integers(0, 400, count)
    frame = pd.DataFrame({"km": km, "items": items, "depot": random.integers(1, 5, count)})
    return frame, (km + items / 4 + random.normal(0, 10, count) > 100).tolist()


def test_a_numeric_feature_reads_text_as_its_number():
    (frame, y), model = parcels(500), tracking.LinearClassifier()
    model.learn_many(frame, y)
    expected = model.predict_proba_many(frame)
    assert model.predict_proba_many(frame.astype(str)).equals(expected)
    row = {"km": " 4.5e1", "items": "007", "depot": ""}
    assert model.predict_proba_one(row) == model.predict_proba_one({"km": 45, "items": 7})


def test_the_rows_of_a_dict_reader_are_learnt_as_well_as_numbers():
    frame, y = parcels()
    texts = csv.DictReader(io.StringIO(frame.to_csv(index=False)))
    model = tracking.LinearClassifier()
    typed = accuracy(model.clone(), list(zip(frame.to_dict("records"), y, strict=True)))
    assert accuracy(model, list(zip(texts, y, strict=True))) > typed - 0.02 > 0.85
    assert {
        "km",
        "items",
        ("depot", "1"),
        ("items", str(frame["items"][0])),
    } <= model.weights.keys()
    assert "depot" not in model.weights


def test_a_column_that_was_declared_categorical_is_never_a_number():
    model, codes = tracking.LinearClassifier(), [*range(100), 2.5]
    model.learn_many(pd.DataFrame({"code": pd.Categorical(codes)}), np.arange(101) % 2)
    model = pickle.loads(pickle.dumps(model))
    model.learn_one({"code": "7.5"}, 1)
    model.learn_one({"code": 8.5}, 1)
    assert list(model.weights)[-3:] == [("code", "2.5"), ("code", "7.5"), ("code", "8.5")]
    assert "code" not in model.weights


cells = st.sampled_from([None, 0, 1.0, 2.5, "0", "1", "2.5", "3.0", "007", "", "nan", "1e3", "x"])


@pytest.mark.filterwarnings("ignore:The model holds")
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=30), st.sampled_from([3, 99]))
def test_dicts_frames_and_the_plain_reader_agree(pairs, limit):
    class Plain(dict):
        """The compiled reader leaves it to Python."""

    rows = [({"a": a, "b": b}, float(t % 3)) for t, (a, b) in enumerate(pairs * 2)]
    one, plain, many = (tracking.LinearRegressor(max_features=limit) for _ in range(3))
    assert answers(one, rows) == answers(plain, [(Plain(x), y) for x, y in rows])
    frame = pd.DataFrame([x for x, _ in rows], dtype=object)
    many.learn_many(frame, [y for _, y in rows])
    assert state_of(one) == state_of(plain) == state_of(many)
    assert many.predict_many(frame).tolist() == [one.predict_one(x) for x, _ in rows]


def visits(count, start=0):
    """Each row has a new id. From row 1,500 on, a new column decides the label."""
    labels = np.random.default_rng(start).random(count) < 0.5
    rows = [
        ({"id": f"id {start + t}", f"key {(start + t) // 40}": 1}, y) for t, y in enumerate(labels)
    ]
    return [(x | ({"plan": "ab"[int(y)]} if start >= 1500 else {}), bool(y)) for x, y in rows]


@pytest.mark.parametrize(
    "make", [tracking.LinearClassifier, tracking.TrackingClassifier], ids=lambda cls: cls.__name__
)
def test_when_it_is_full_the_least_recently_used_give_way(make):
    one, many = (imbalance.Balanced(make(max_features=800)) for _ in range(2))
    rows = visits(1500) + visits(600, 1500)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        answers(one, rows[:1700])
    assert ["used least recently" in str(each.message) for each in caught] == [True]
    one = pickle.loads(pickle.dumps(one))
    assert accuracy(one, rows[1700:]) > 0.95
    with pytest.warns(UserWarning, match="max_features"):
        many.learn_many(pd.DataFrame([x for x, _ in rows]), [y for _, y in rows])
    assert answers(one, rows[::7]) == answers(many, rows[::7])
    assert one.dropped == many.dropped


@pytest.mark.filterwarnings("ignore:The model holds")
def test_a_slot_that_is_given_to_a_new_key_starts_from_nothing():
    model = tracking.LinearRegressor(tracking.Constant(0.5), scale=False, max_features=2)
    model.learn_one({"old": 1, "steady": 0}, 100)
    for _ in range(300):
        model.learn_one({"steady": 0}, 0)
    before = model.predict_one({"steady": 0})
    model.learn_one({"new": 0}, None)
    assert model.weights == {"new": 0, "steady": 0}
    assert model.predict_one({"old": 1}) == model.predict_one({"new": 1}) == before


@pytest.mark.filterwarnings("ignore:The model holds")
def test_features_that_are_always_there_keep_their_places():
    model, X = tracking.LinearRegressor(max_features=2), np.random.default_rng(0).random((999, 3))
    answers(model, as_rows(X, X[:, 0]))
    assert (list(model.weights), model.dropped["features"]) == ([0, 1], 999)


def test_a_dense_batch_with_no_known_feature_is_refused():
    (frame, y), model = parcels(100), tracking.LinearClassifier()
    model.learn_many(frame, y)
    with pytest.raises(ValueError, match=r"none of the columns.*'depot'"):
        model.predict_many(frame.to_numpy())
    words = pd.DataFrame({"new": pd.arrays.SparseArray([1, 1], fill_value=0)})
    assert len(model.predict_many(words)) == len(model.predict_many(frame[["km"]][:2])) == 2


def test_a_matrix_of_another_width_is_refused():
    X, model = np.eye(4), adapt.DomainScaler(tracking.LinearClassifier())
    model.learn_many(X, [0, 1, 0, 1])
    model = pickle.loads(before := state_of(model))
    with pytest.raises(ValueError, match=r"5 columns.*matrix of 4"):
        model.predict_many(np.c_[np.arange(4), X])
    with pytest.raises(ValueError, match=r"3 columns.*matrix of 4"):
        model.learn_many(X[:, :3], [0, 1, 0, 1])
    assert state_of(model) == before
