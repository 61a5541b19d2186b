"""What an event may bring, and that it means the same on every path."""

import datetime
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import feature_extraction, preprocessing, tree

from streamshift import adapt, evaluate, imbalance, positive, tracking
from streamshift._engine import Regressor, layer
from tests.support import answers, messy_rows, state_of

BIG = 2**60


@pytest.mark.parametrize("in_batch", [False, True])
@pytest.mark.parametrize(("announced", "given", "learnt"), [(0, 1.0, 1), (3, 1.0, 1), (3, None, 3)])
def test_a_weight_that_is_given_with_a_late_label_counts(announced, given, learnt, in_batch):
    late, direct = (tracking.LinearRegressor(tracking.Constant(), scale=False) for _ in range(2))
    direct.learn_one({0: 2.0}, 5.0, w=learnt)
    late.learn_one({0: 2.0}, None, w=announced, event_id=7)
    keywords = {} if given is None else {"w": given}
    if in_batch:
        late.learn_many(np.array([[2.0]]), [5.0], event_id=[7], **keywords)
    else:
        late.learn_one({0: 2.0}, 5.0, event_id=7, **keywords)
    assert late.weights == direct.weights == {0: pytest.approx(0.1 * learnt)}


@pytest.mark.parametrize("announces_batch", [False, True])
@pytest.mark.parametrize("empty", [None, {}, "frame"])
def test_a_late_label_needs_no_row(empty, announces_batch):
    model, twin = tracking.TrackingClassifier(), tracking.TrackingClassifier()
    rows = [(x, y) for x, y in messy_rows(model, 80) if y is not None]
    ids, labels = range(len(rows)), [y for _, y in rows]
    if announces_batch:
        model.learn_many(frame := pd.DataFrame([x for x, _ in rows]), event_id=ids)
        frame.loc[:, "a"] = 0.0
    for event_id, (x, _) in enumerate(rows):
        twin.learn_one(x, None, event_id=event_id)
        if not announces_batch:
            model.learn_one(reused := dict(x), None, event_id=event_id)
            reused.clear()
    if empty == "frame":
        model.learn_many(np.zeros((len(rows), 0)), labels, event_id=ids)
    for event_id, (x, y) in enumerate(rows):
        twin.learn_one(x, y, event_id=event_id)
        if empty != "frame":
            model.learn_one(empty, y, event_id=event_id)
    assert answers(model, rows) == answers(twin, rows)


def test_a_label_with_no_row_and_an_unknown_id_is_refused():
    model = tracking.LinearClassifier()
    model.learn_one({0: 1.0}, None, event_id=1)
    before = state_of(model)
    for x in None, {}:
        with pytest.raises(ValueError, match="No row waits under event_id=2"):
            model.learn_one(x, True, event_id=2)
    with pytest.raises(ValueError, match="No row waits under event_id=2"):
        model.learn_many(np.full((2, 1), np.nan), [True, True], event_id=[1, 2])
    assert state_of(model) == before


@layer
class Clock(NamedTuple):
    last: np.ndarray

    def predict(self, row, out):
        out[0] = row.time() - self.last[0]

    def observe(self, row):
        self.last[0] = row.time()


class Elapsed(Regressor):
    def __init__(self):
        super().__init__(1, 5)

    def _build(self, sizes):
        return Clock(np.zeros(1))


def test_a_layer_sees_the_time_on_every_path_and_a_pending_event_keeps_it():
    model, noon = adapt.DomainScaler(Elapsed()), datetime.datetime(2024, 1, 1, 12)
    for _ in range(2):
        model.learn_one({}, 1, time=100)
        assert model.predict_one({}, time=130.5) == 30.5
    assert math.isnan(model.predict_one({}))
    model.learn_many(np.zeros((1, 0)), event_id=[7], time=pd.to_datetime([noon]).to_series())
    later = (noon + datetime.timedelta(hours=2)).replace(tzinfo=datetime.timezone(noon - noon))
    assert model.predict_many(np.zeros((2, 0)), time=[later, noon]).tolist() == [7200, 0]
    twin = model.clone(include_attributes=True)
    assert twin._space.pending.events[7].time == 1_704_110_400
    with pytest.raises(TypeError, match="time must be a number or a date"):
        model.learn_one({}, 1, time="noon")


def test_a_logistic_reward_is_checked_on_every_path():
    X, y = np.ones((3, 1)), np.array([0, 1, 7.0])
    for teach in (
        lambda model: [model.learn_one({0: 1.0}, reward) for reward in y],
        lambda model: model.learn_many(X, y),
        lambda model: evaluate.prequential((X, y), model),
        lambda model: [adapt.DomainScaler(model).learn_one({0: 1.0}, reward) for reward in y],
    ):
        with pytest.raises(ValueError, match="between 0 and 1"):
            teach(tracking.TD(logistic=True))


@pytest.mark.parametrize("path", ["one", "many", "prequential", "wrapped"])
def test_little_overlap_warns_once_on_every_path(path):
    X = np.random.default_rng(0).normal(size=(600, 1)) + np.resize([0, 50], (600, 1))
    y = np.where(X[:, 0] < 25, X[:, 0] > 0, np.nan)
    model = adapt.ImportanceWeighted(tracking.LinearClassifier())
    model = imbalance.Balanced(model) if path == "wrapped" else model
    teach = {
        "many": lambda: model.learn_many(X, y),
        "prequential": lambda: evaluate.prequential((X, y), model),
    }.get(path, lambda: answers(model, [({0: x}, label) for (x,), label in zip(X, y, strict=True)]))
    with pytest.warns(UserWarning, match="hardly overlap") as caught:
        teach()
    assert len(caught) == 1


@pytest.mark.parametrize("wrap", [adapt.CORAL, adapt.SourceFree, positive.PositiveUnlabeled])
def test_a_wrappers_limits_are_not_its_models(wrap):
    model = tracking.LinearClassifier()
    model.learn_one({0: 1.0}, True)
    before, wrapper = state_of(model), wrap(model)
    assert state_of(model) == before
    wrapper.learn_one({0: 2.0}, True)
    model.learn_one(wide := dict.fromkeys(range(2000), 1.0), "a third class")
    assert len(model.weights["a third class"]) == 2000
    twin = wrapper.clone(include_attributes=True)
    with pytest.raises(ValueError, match=r"at most 1,024|takes True for a reported"):
        twin.learn_one(wide | {"one more": 1.0}, True)
    with pytest.raises(ValueError, match=r"at most 1,024|takes True for a reported"):
        wrap(model)


def test_a_model_that_is_only_asked_keeps_to_itself_and_is_followed():
    model = tracking.TrackingClassifier()
    answers(model, rows := messy_rows(model, 100))
    before, wrapper = state_of(model), adapt.SourceFree(model)
    assert wrapper.predict_proba_one(rows[0][0]) == model.predict_proba_one(rows[0][0])
    for t in range(20):
        wrapper.learn_one({"new": 1.0, "a": t}, "a new class", event_id=t)
        wrapper.learn_one({"newer": 1.0}, None, event_id=-t)
    assert wrapper.predict_one({"new": 1.0, "a": 5}) == "a new class"
    assert state_of(model) == before
    other = adapt.SourceFree(model)
    for t in range(50):
        model.learn_one(x := {"its own": "word"}, "its own class")
        assert other.predict_proba_one(x) == model.predict_proba_one(x), t
    assert "its own class" in wrapper.classes


def test_river_may_pass_the_weight_by_position():
    model = tree.HoeffdingTreeRegressor(leaf_model=tracking.LinearRegressor())
    for t in range(300):
        model.learn_one({"a": t % 10}, 3 * (t % 10))
    assert model.predict_one({"a": 4}) == pytest.approx(12, abs=1)


@pytest.mark.parametrize("y", [math.inf, np.float32("-inf")])
def test_infinity_is_no_class(y):
    model = tracking.LinearClassifier()
    with pytest.raises(ValueError, match="no class"):
        model.learn_one({0: 1.0}, y)
    with pytest.raises(ValueError, match="no class"):
        model.learn_many(np.ones((2, 1)), np.array([1, y]))
    assert model.classes == []


@pytest.mark.parametrize(
    "series",
    [lambda v: pd.Series(v, dtype="Int64"), pl.Series, lambda v: pa.chunked_array([v])],
    ids=["pandas", "polars", "arrow"],
)
def test_big_integers_beside_a_gap_stay_distinct(series):
    model, column = tracking.LinearClassifier(), series([BIG, BIG + 1, None])
    model.learn_many(np.ones((3, 1)), event_id=column)
    assert list(model._space.pending.events) == [BIG, BIG + 1]
    model.learn_many(np.ones((3, 1)), column)
    assert model.classes == [BIG, BIG + 1]
    frame = {pd.Series: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(column), pa.table)
    data = frame({"a": [1.0, 2.0, 3.0], "key": column, "y": column})
    result = evaluate.prequential(data, tracking.LinearClassifier(), target="y", key="key")
    assert list(result.models) == [BIG, BIG + 1, None]
    assert result.class_counts == {BIG: 1, BIG + 1: 1}


@pytest.mark.parametrize(
    "encoder",
    [feature_extraction.BagOfWords, feature_extraction.TFIDF, preprocessing.OneHotEncoder],
)
def test_a_sparse_columns_fill_value_is_an_absent_key(encoder):
    words = np.random.default_rng(0).choice(["win", "prize", "lunch", "today"], 600).tolist()
    labels = [word in ("win", "prize") for word in words]
    is_text = encoder is not preprocessing.OneHotEncoder
    model = encoder() | tracking.TrackingClassifier()
    for word, y in zip(words, labels, strict=True):
        model.learn_one(word if is_text else {"word": word}, y)
    many = pd.Series(words) if is_text else pd.DataFrame({"word": words})
    assert model.predict_many(many).tolist() == labels


def test_a_sparse_or_categorical_target_keeps_its_values():
    for y in pd.arrays.SparseArray([0, 1, 0, 0]), pd.Categorical([0, 1, 0, 0]):
        frame = pd.DataFrame({"a": [1.0, 2.0, 1.0, 1.0], "y": y})
        result = evaluate.prequential(frame, tracking.LinearClassifier(), target="y")
        assert result.class_counts == {0: 3, 1: 1}


def test_a_categorical_of_integers_is_categories_and_a_feature_keeps_its_kind():
    codes, y = [100, 101, 102, 103] * 500, [5.0, -5.0, 5.0, -5.0] * 500
    coded, counted = tracking.LinearRegressor(), tracking.LinearRegressor()
    coded.learn_many(pd.DataFrame({"shop": pd.Categorical(codes)}), y)
    assert list(coded.weights) == [("shop", str(code)) for code in codes[:4]]
    assert [coded.predict_one({"shop": code}) for code in codes[:4]] == pytest.approx(y[:4], 0.1)
    assert coded.predict_many(pd.DataFrame({"shop": codes})).tolist() == pytest.approx(y, 0.1)
    counted.learn_many(pd.DataFrame({"shop": codes}), codes)
    assert counted.predict_many(pd.DataFrame({"shop": pd.Categorical([103])}))[0] > 102.9
    coded.learn_one({"shop": 104}, 5.0)
    assert ("shop", "104") in coded.weights
