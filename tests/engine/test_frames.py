import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamshift import tracking
from streamshift._engine.compiler import jit
from streamshift._engine.table import Table
from tests.support import answers, as_rows, state_of

COLUMNS = {
    "kg": [1.5, None, 0.0, 4.0] * 10,
    "count": [1, 2, None, 4] * 10,
    "flag": [True, False, None, True] * 10,
    "town": ["p", None, "q", "p"] * 10,
    "empty": [None] * 40,
}
LABELS = ["late", "early", None, "on time"] * 10
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]

FRAMES = {
    "pandas": (pd.DataFrame(COLUMNS), pd.Series(LABELS)),
    "nullable": (pd.DataFrame(COLUMNS).convert_dtypes(), pd.Series(LABELS, dtype="string")),
    "category": (
        pd.DataFrame(COLUMNS).astype({"town": "category"}),
        pd.Series(LABELS, dtype="category"),
    ),
    "polars": (pl.DataFrame(COLUMNS), pl.Series(LABELS)),
    "pyarrow": (pa.table(COLUMNS), pa.chunked_array([LABELS])),
    "dictionary": (
        pa.table(COLUMNS | {"town": pa.array(COLUMNS["town"]).dictionary_encode()}),
        pa.array(LABELS),
    ),
}


@pytest.mark.parametrize(("X", "y"), FRAMES.values(), ids=FRAMES)
def test_each_kind_of_frame_is_learnt_like_its_rows_and_answered_in_kind(X, y):
    one, many = tracking.LinearClassifier(), tracking.LinearClassifier()
    answers(one, zip(ROWS, LABELS, strict=True))
    many.learn_many(X, y)
    assert state_of(many) == state_of(one)
    probabilities = many.predict_proba_many(X)
    assert type(probabilities) is type(X)
    assert np.asarray(probabilities["late"]).tolist() == [
        one.predict_proba_one(x)["late"] for x in ROWS
    ]
    assert np.asarray(many.predict_many(X)).tolist() == list(map(one.predict_one, ROWS))


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, np.float32, np.int16, lambda X: X.astype(object)]
)
def test_the_columns_of_an_array_are_named_by_position(convert):
    X = np.random.default_rng(0).integers(9, size=(60, 12)).astype(float)
    y = X[:, 11] * 2
    one, many = tracking.LinearRegressor(), tracking.LinearRegressor()
    answers(one, as_rows(X, y))
    X.flags.writeable = False
    many.learn_many(convert(X), y)
    assert many.weights == one.weights
    assert many.predict_many(X).tolist() == [one.predict_one(x) for x, _ in as_rows(X, y)]


def test_a_masked_value_is_missing():
    X = np.arange(20.0).reshape(10, 2)
    masked, gappy = tracking.LinearRegressor(), tracking.LinearRegressor()
    masked.learn_many(np.ma.masked_greater(X, 12), np.ma.masked_equal(X[:, 0], 4))
    gappy.learn_many(np.where(X > 12, np.nan, X), np.where(X[:, 0] == 4, np.nan, X[:, 0]))
    assert state_of(masked) == state_of(gappy)


def test_answers_keep_the_index_and_have_sorted_columns():
    X = pd.DataFrame({"a": [1.0, 2.0, 3.0]}, index=list("xyz"))
    model = tracking.LinearClassifier()
    assert model.predict_many(X).tolist() == [None] * 3
    assert model.predict_proba_many(X).shape == (3, 0)
    model.learn_many(X, [3, 1, 2])
    assert model.predict_proba_many(X).columns.tolist() == model.classes == [1, 2, 3]
    assert model.predict_many(X).index.tolist() == list("xyz")
    assert model.predict_many(X).dtype == np.int64
    assert len(model.predict_many(X[:0])) == 0


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros(3), [0, 1, 0], "two dimensions"),
        ([[1.0]], [0], "not list"),
        (np.zeros((3, 1)), [0, 1], "each of the 3 rows"),
        (np.zeros((2, 1)), np.zeros((2, 1)), "each of the 2 rows"),
        (np.array([[0, 1], [2, np.inf]]), [0, 1], "Feature 1 is inf"),
    ],
)
def test_a_bad_batch_is_refused_whole(X, y, message):
    model = tracking.LinearClassifier()
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_many(X, y)
    assert state_of(model) == state_of(tracking.LinearClassifier())


def test_a_large_batch_builds_few_dicts(monkeypatch):
    if not jit.ENABLED:
        pytest.skip("compilation is switched off")
    built, build = [], Table.__getitem__
    monkeypatch.setattr(Table, "__getitem__", lambda *args: built.append(1) or build(*args))
    X = np.random.default_rng(0).normal(size=(200_000, 20))
    tracking.LinearClassifier().learn_many(X, X[:, 0] > 0)
    assert len(built) < 40
