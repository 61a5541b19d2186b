import datetime
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import river.evaluate
from hypothesis import given
from hypothesis import strategies as st
from river import active, base, datasets, linear_model, metrics, preprocessing, tree

from streamshift import evaluate, tracking
from streamshift.stream import datasets as our_datasets
from tests.support import answers, as_rows, messy_rows

START = datetime.datetime(2024, 1, 1)  # a Monday


class Spy(base.Regressor):
    def __init__(self):
        self.calls = []

    def learn_one(self, x, y, w=1.0):
        self.calls.append(("learn", x, y) if w == 1 else ("learn", x, y, w))

    def predict_one(self, x):
        self.calls.append(("predict", x))
        return len(self.calls)

    def order(self):
        return " ".join(f"{call[0][0]}{call[1]['i']:.0f}" for call in self.calls)


def spy_on(data, **arguments):
    return evaluate.prequential(data, Spy(), **arguments).model


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(our_datasets, "_CELLS", 300)
    monkeypatch.setattr(our_datasets, "_ROWS", 7)


@pytest.mark.parametrize("delay", [None, 0, 1, 2, 9, 50])
def test_a_delay_in_rows_gives_rivers_order(delay, small_chunks):
    rows = [({"i": i}, i) for i in range(30)]
    theirs = Spy()
    river.evaluate.progressive_val_score(rows, theirs, metrics.MAE(), delay=delay)
    assert spy_on(rows, delay=delay).order() == theirs.order()


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), min_size=1, max_size=30))
def test_label_times_give_rivers_order_even_if_time_steps_back(events):
    rows = [({"i": i, "t": t, "due": t + wait}, i) for i, (t, wait) in enumerate(events)]
    theirs = Spy()
    river.evaluate.progressive_val_score(
        rows, theirs, metrics.MAE(), moment="t", delay=lambda x, y: x["due"] - x["t"]
    )
    assert spy_on(rows, time="t", delay="due", order="file").order() == theirs.order()


def test_labels_that_come_late_out_of_order_or_never():
    frame = pd.DataFrame({"i": range(4), "y": [10, 20, 30, 40]})
    frame["sent"] = START + pd.to_timedelta([0, 1, 2, 3], "D")
    frame["wait"] = pd.to_timedelta([9, 1, None, 0], "D")
    frame["known"] = frame["sent"] + frame["wait"]
    for delay, other in ("known", "wait"), ("wait", "known"):
        result = evaluate.prequential(frame, Spy(), target="y", delay=delay, ignore=other)
        assert result.model.order() == "p0 p1 l1 p2 p3 l3 l0"
        assert result.predictions.tolist() == [1, 2, 4, 5]
        assert result.scored == 4
        assert result.model.calls[1][1] == {"i": 1, "sent.weekday": 1, "sent.hour": 0}


@pytest.mark.parametrize(
    "delay", ["90min", " 1.5 H", datetime.timedelta(minutes=90), np.timedelta64(90, "m")]
)
@pytest.mark.parametrize("spell", [lambda t: t, str, lambda t: t.replace(tzinfo=datetime.UTC)])
def test_a_duration(delay, spell):
    rows = [({"i": i, "at": spell(START + datetime.timedelta(hours=i))}, 0) for i in range(4)]
    spy = spy_on(rows, time="at", delay=delay)
    assert spy.order() == "p0 p1 l0 p2 l1 p3 l2 l3"
    assert spy.calls[1][1] == {"i": 1, "at.weekday": 0, "at.hour": 1}


def test_a_number_is_rows_beside_dates_and_a_duration_beside_numbers():
    frame = pd.DataFrame({"i": range(3), "y": 0, "t": [0, 10, 20]})
    assert spy_on(frame, target="y", time="t", delay=2).order() == "p0 l0 p1 l1 p2 l2"
    frame["t"] = pd.to_datetime(frame["t"], unit="D")
    assert spy_on(frame, target="y", delay=2).order() == "p0 p1 l0 p2 l1 l2"


@pytest.mark.parametrize("cls", [tracking.TrackingClassifier, tracking.TrackingRegressor])
@pytest.mark.parametrize("delay", [None, 30])
def test_every_kind_of_data_gives_the_plain_loop(cls, delay, tmp_path, small_chunks):
    model, expected = cls(), []
    rows = messy_rows(model, 250)
    late = delay or 1
    for t in range(250 + late):
        if t >= late and rows[t - late][1] is not None:
            model.learn_one(*rows[t - late], event_id=t - late)
        if t < 250:
            expected.append(model.predict_one(rows[t][0]))
            model.learn_one(rows[t][0], None, event_id=None if rows[t][1] is None else t)
    frame = pd.DataFrame([x | {"y": y} for x, y in rows])
    frame.to_csv(tmp_path / "rows.csv", index=False)
    pair = frame.drop(columns="y"), frame["y"]
    after = answers(model, rows)
    for data in iter(rows), frame, pl.from_pandas(frame), pair, tmp_path / "rows.csv":
        result = evaluate.prequential(data, cls(), target="y", delay=delay)
        assert result.predictions.tolist() == expected
        assert answers(result.model, rows) == after


def test_the_metrics_are_those_of_a_plain_loop(small_chunks):
    rows = list(datasets.ImageSegments().take(300))
    result = evaluate.prequential(rows, tracking.LinearClassifier())
    model, right, loss = tracking.LinearClassifier(), [], 0
    for (_, y), p in zip(rows, answers(model, rows), strict=True):
        right.append(bool(p) and max(p, key=p.get) == y)
        loss -= math.log(max(p.get(y, 0), 1e-15)) / 299 if p else 0
    labels = np.array([y for _, y in rows])
    balanced = pd.Series(right).groupby(labels).mean().mean()
    repeats = (labels[1:] == labels[:-1]).sum() / 300
    assert result.metrics == pytest.approx(
        {
            "accuracy": np.mean(right),
            "balanced_accuracy": balanced,
            "log_loss": loss,
            "gain_over_no_change": np.mean(right) - repeats,
        }
    )


def test_a_river_regressor_scores_as_under_rivers_evaluator():
    model = preprocessing.StandardScaler() | linear_model.LinearRegression()
    both = metrics.MAE() + metrics.RMSE()
    river.evaluate.progressive_val_score(datasets.TrumpApproval(), model.clone(), both, delay=5)
    ours = evaluate.prequential(datasets.TrumpApproval(), model, delay=5).metrics
    assert [ours["mae"], ours["rmse"]] == pytest.approx(both.get())


def test_unlabeled_rows_are_not_scored_and_no_answer_is_wrong():
    model = tracking.LinearClassifier()
    for _ in range(20):
        model.learn_many(np.array([[1], [-1]]), [True, False])
    result = evaluate.prequential([({0: 1}, True), ({0: 1}, None), ({0: -1}, False)], model)
    assert (result.metrics["accuracy"], result.scored, result.unlabeled) == (1, 2, 1)
    result = evaluate.prequential([({}, "a"), ({}, "a")], tree.HoeffdingTreeClassifier())
    assert (result.metrics["accuracy"], result.predictions.tolist()) == (0.5, [None, "a"])


@pytest.mark.parametrize("rows", [[], [({"a": 1}, None)]])
def test_nothing_to_score(rows):
    with pytest.raises(ValueError, match="No row was scored"):
        evaluate.compare(rows)


def test_hidden_labels_are_scored_but_reach_neither_model_nor_baseline():
    rows = [({"i": i}, i) for i in range(2000)]
    result = evaluate.prequential(rows, Spy(), label_rate=0.1)
    learnt = [call[2] for call in result.model.calls if call[0] == "learn"]
    assert result.scored == 2000
    assert len(learnt) == pytest.approx(200, abs=40)
    assert spy_on(rows, label_rate=0.1, seed=1).calls != result.model.calls
    last = np.array([0, *learnt])[np.searchsorted(learnt, range(2000))]
    baseline = result.metrics["mae"] + result.metrics["gain_over_no_change"]
    assert baseline == pytest.approx(np.mean(np.arange(2000) - last))


@pytest.mark.parametrize("as_frame", [True, False])
def test_each_key_gets_its_own_model(as_frame, small_chunks):
    X = np.random.default_rng(0).normal(size=(300, 2))
    keys = np.resize(["p", "q", "q"], 300)
    y = (X[:, 0] > 0) == (keys == "p")
    rows = [(x | {"shop": key}, label) for (x, label), key in zip(as_rows(X, y), keys, strict=True)]
    data = (pd.DataFrame([x for x, _ in rows]), y) if as_frame else rows
    result = evaluate.prequential(data, tracking.TrackingClassifier(), key="shop")
    assert result.models.keys() == {"p", "q"}
    with pytest.raises(ValueError, match=r"result\.models"):
        _ = result.model
    for key in "pq":
        alone = evaluate.prequential(
            (X[keys == key], y[keys == key]), tracking.TrackingClassifier()
        )
        assert result.predictions[keys == key].tolist() == alone.predictions.tolist()


def test_rows_are_copied_and_their_roles_honored():
    def one_dict():
        x = {}
        for i in range(3):
            x.update(i=i, zip=1000.0 + i, secret=i, gap=None)
            yield x, i, {"w": 2}

    spy = spy_on(one_dict(), ignore="secret", categorical=["zip"], delay=2)
    assert spy.calls[2] == ("learn", {"i": 0, "zip": "1000"}, 0, 2)


@pytest.mark.parametrize("delay", [None, 10])
def test_a_river_active_learner_is_taught_only_where_it_asks(delay):
    def sampler():
        model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
        return active.EntropySampler(model, seed=0)

    score = metrics.Accuracy()
    river.evaluate.progressive_val_score(datasets.Phishing(), sampler(), score, delay=delay)
    result = evaluate.prequential(datasets.Phishing(), sampler(), delay=delay)
    assert result.metrics["accuracy"] == pytest.approx(score.get())


def test_the_curve_is_bounded_and_adds_up_to_the_score(small_chunks):
    y = np.random.default_rng(0).normal(size=9001)
    result = evaluate.prequential((np.zeros((9001, 1)), y), tracking.LinearRegressor())
    errors, curve = abs(result.predictions - y), result.curve
    assert len(curve.rows) <= 2000
    assert curve.sums == pytest.approx(np.add.reduceat(errors, np.r_[0, curve.rows[:-1]]))
    assert curve.rolling(80)[-2] == pytest.approx(errors[8920:9000].mean())


FRAME = pd.DataFrame({"a": [1.0], "town": ["Aberly"], "y": [1]})


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (FRAME, {"target": None}, "target="),
        (FRAME, {"target": "z"}, "'a', 'town', 'y'"),
        (FRAME, {"ignore": ["b"]}, "no column 'b' for ignore="),
        (FRAME, {"key": "y"}, "is the target"),
        (FRAME, {"delay": -1}, "cannot be negative"),
        (FRAME, {"delay": 2.5}, "whole number"),
        (FRAME, {"delay": "soon"}, "90min"),
        (FRAME, {"delay": "2h"}, "time="),
        (FRAME, {"delay": "2h", "time": "a"}, "both be numbers"),
        (FRAME, {"time": "town"}, "town"),
        (FRAME, {"label_rate": 10}, "at most 1"),
        (FRAME, {"target": "town"}, "use a classifier"),
        (np.zeros((2, 2)), {}, "a pair"),
        (pl.LazyFrame({"y": [1]}), {}, "eager frame"),
        ([{"a": 1}], {}, r"pair \(x, y\)"),
        ([({}, 1, {"weight": 2})], {}, '"w"'),
    ],
)
def test_mistakes(data, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate.prequential(data, tracking.LinearRegressor(), **{"target": "y"} | arguments)
