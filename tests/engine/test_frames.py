import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from streamshift import evaluate, tracking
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


def hashed_words(count, width=2**20):
    """Give rows of a few common and rare columns, among which are empty and very long ones."""
    random = np.random.default_rng(0)
    lengths = random.choice([0, 3, 6, 150], count, p=[0.05, 0.5, 0.44, 0.01])
    columns = [np.unique(random.zipf(1.3, length) * 7919 % width) for length in lengths]
    rows = [{j: float(random.integers(4)) for j in each.tolist()} for each in columns]
    values = [value for x in rows for value in x.values()]
    bounds = np.cumsum([0, *map(len, rows)])
    X = sparse.csr_array((values, np.concatenate(columns), bounds), shape=(count, width))
    return X, rows, [x.get(7919 % width, 0) > 1 for x in rows]


def without_width(model):
    model._space.features.matrix_width = 0
    return state_of(model)


@pytest.mark.filterwarnings("ignore:The model holds")
@pytest.mark.parametrize(
    ("convert", "max_features"),
    [(sparse.csr_array, 64), (sparse.csc_matrix, 400), (sparse.coo_array, 100_000)],
)
def test_a_sparse_matrix_is_learnt_like_its_stored_entries(convert, max_features):
    X, rows, y = hashed_words(1500)
    one, many = (tracking.LinearClassifier(max_features=max_features) for _ in range(2))
    answers(one, zip(rows, y, strict=True))
    many.learn_many(convert(X[:900]), y[:900])
    many.learn_many(convert(X[900:]), y[900:])
    expected = [one.predict_proba_one(x)[True] for x in rows]
    assert many.predict_proba_many(convert(X))[:, 1].tolist() == expected
    assert many.predict_many(convert(X)).tolist() == list(map(one.predict_one, rows))
    assert without_width(many) == state_of(one)
    assert many.predict_many(convert(X[:0])).shape == (0,)


def test_sparse_rows_wait_for_their_labels_beside_text_and_categories():
    X, rows, y = hashed_words(200)
    one, many = tracking.LinearClassifier(), tracking.LinearClassifier()
    for model in one, many:
        for i in range(40):
            model.learn_one({"note": f"some words of row {i}", 7919: str(i % 3)}, i % 2 == 0)
    for i, x in enumerate(rows):
        one.learn_one(x, event_id=i)
    for i in range(150):
        one.learn_one(None, y[i], event_id=i)
    many.learn_many(X, event_id=range(200))
    many.learn_many(sparse.csr_array((150, X.shape[1])), y[:150], event_id=range(150))
    assert without_width(many) == state_of(one)


def test_repeated_entries_add_up_and_a_stored_nan_is_missing():
    X = sparse.coo_array(([1, 2, np.nan, 0], ([0, 0, 1, 1], [2, 2, 0, 1])), shape=(3, 4))
    table = Table.of(X)
    assert [table[i] for i in range(3)] == [{2: 3.0}, {1: 0.0}, {}]


def test_a_frame_of_sparse_columns_is_learnt_like_its_stored_entries():
    X, rows, y = hashed_words(300, width=50)
    frame = pd.DataFrame(X.toarray()).add_prefix("w").astype(pd.SparseDtype(float, 0.0))
    rows = [{f"w{j}": value for j, value in x.items() if value} for x in rows]
    one, many = tracking.LinearClassifier(), tracking.LinearClassifier()
    answers(one, zip(rows, y, strict=True))
    many.learn_many(frame, y)
    assert state_of(many) == state_of(one)
    assert many.predict_proba_many(frame)[True].tolist() == [
        one.predict_proba_one(x)[True] for x in rows
    ]
    with pytest.raises(ValueError, match="knows none of the columns"):
        many.predict_many(X)


def test_a_bad_sparse_batch_is_refused_whole():
    X, _, y = hashed_words(300)
    model = tracking.LinearClassifier()
    model.learn_many(X, y)
    before, infinite = state_of(model), X.copy()
    infinite.data[-1] = np.inf
    for bad, ids, message in [
        (infinite, None, f"Feature {X.indices[-1]} is inf"),
        (X[:, :9], None, "X has 9 columns"),
        (X.astype(complex), None, "real numbers"),
        (X, range(300), "No row waits"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            model.learn_many(bad, y, event_id=ids)
        assert state_of(model) == before


def test_the_memory_of_a_sparse_batch_follows_its_entries():
    X, _, y = hashed_words(300)
    model = tracking.LinearClassifier()
    model.learn_many(X, y)
    full_row = sparse.csr_array(np.arange(2**20)[None] < 20_000)
    X = sparse.vstack([X] * 100 + [full_row])
    tracemalloc.start()
    model.predict_many(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * X.nnz


@pytest.mark.filterwarnings("ignore:The model holds")
@pytest.mark.parametrize("max_features", [40, 100_000])
def test_a_frame_with_ever_new_ids_is_learnt_like_its_rows(max_features):
    rows = [
        {"id": f"u{i // 2}", "kg": i % 7, "rare": i if i % 400 < 9 else None, "mixed": i % 5 or "3"}
        for i in range(1300)
    ]
    y = [x["kg"] > 3 for x in rows]
    one, many = (tracking.LinearClassifier(max_features=max_features) for _ in range(2))
    answers(one, zip(rows, y, strict=True))
    many.learn_many(pd.DataFrame(rows), y)
    assert state_of(many) == state_of(one)
    plain = pd.DataFrame(rows).drop(columns="mixed")
    answers(one, zip(plain.to_dict("records"), y, strict=True))
    many.learn_many(plain, y)
    assert state_of(many) == state_of(one)


def test_probabilities_are_kept_when_a_third_class_comes_late():
    X = np.random.default_rng(0).normal(size=(30_000, 8))
    y = np.where(np.arange(len(X)) > 25_000, 2, X[:, 0] > 0)
    kept = evaluate.prequential((X, y), tracking.LinearClassifier()).probabilities
    model = tracking.LinearClassifier()
    for start, stop in (0, 100), (100, 29_000):
        model.learn_many(X[start:stop], y[start:stop])
        for label, chance in model.predict_proba_one(dict(enumerate(X[stop]))).items():
            assert kept[label][stop] == chance
