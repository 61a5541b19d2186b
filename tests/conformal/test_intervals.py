import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import conf, dummy, stats

from streamshift import evaluate, imbalance
from streamshift._parts.quantiles import RecentQuantiles
from streamshift.conformal import Intervals
from streamshift.tracking import LinearClassifier, LinearRegressor
from tests.support import as_rows


def stream(rows=6000):
    """The noise grows with the prediction, is skewed, and triples halfway."""
    random = np.random.default_rng(0)
    X = random.uniform(1, 10, (rows, 1))
    noise = X[:, 0] ** 2 / 20 * (random.exponential(size=rows) - 1)
    return X, 10 * X[:, 0] + noise * np.where(np.arange(rows) < rows / 2, 1, 3)


@given(st.lists(st.integers(-5, 5), max_size=40))
def test_the_window_stays_sorted(values):
    window = RecentQuantiles.build(7)
    for count, value in enumerate(values, 1):
        window.add(float(value))
        latest = sorted(values[:count][-7:])
        assert window.ascending[: len(latest)].tolist() == latest
        above = (len(latest) + 1) // 4
        assert window.exceeded_by(0.25) == (latest[-above] if above else math.inf)


@pytest.mark.parametrize(("level", "delay"), [(0.9, None), (0.9, 300), (0.5, None), (0.99, 20)])
def test_it_covers_its_level(level, delay):
    X, y = stream()
    result = evaluate.prequential((X, y), Intervals(LinearRegressor(), level), delay=delay)
    lower, upper = result.intervals.T
    covered = (lower <= y) & (y <= upper)
    assert result.metrics["coverage"] == pytest.approx(covered.mean())
    assert covered[1000:].mean() == pytest.approx(level, abs=0.03 if delay == 300 else 0.01)
    assert np.isfinite(result.intervals[1000:]).all()
    is_bounded = np.isfinite(lower)
    misses = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    score = (upper - lower + 2 / (1 - level) * misses)[is_bounded].mean()
    assert result.metrics["interval_score"] == pytest.approx(score)


def test_it_scores_better_than_rivers_jackknife_and_leaves_the_answers_alone():
    ours, theirs = Intervals(LinearRegressor()), conf.RegressionJackknife(LinearRegressor(), 0.9)
    scores = np.zeros(2)
    for t, (x, y) in enumerate(as_rows(*stream())):
        assert ours.predict_one(x) == theirs.predict_one(x)
        for place, model in enumerate([ours, theirs]):
            band = model.predict_one(x, with_interval=True)
            if t > 500:
                scores[place] += band.width + 20 * max(band.lower - y, y - band.upper, 0)
            model.learn_one(x, y)
    assert scores[0] < 0.8 * scores[1]


def test_a_late_label_with_no_id_is_held_against_what_was_said_at_the_time():
    y = np.random.default_rng(0).normal(size=2500).cumsum()  # a fresh answer would be far better
    model, covered = Intervals(dummy.StatisticRegressor(stats.EWMean(0.9))), []
    for t, label in enumerate(y.tolist()):
        covered.append(label in model.predict_one({"t": t}, with_interval=True))
        if t >= 10:
            model.learn_one({"t": t - 10}, y[t - 10])
    assert np.mean(covered[500:]) == pytest.approx(0.9, abs=0.03)


def test_it_is_unbounded_at_first_and_many_rows_are_each_row():
    model, (X, y) = Intervals(LinearRegressor()), stream(200)
    assert model.predict_one({}, with_interval=True) == conf.Interval(-math.inf, math.inf)
    assert model.coverage is None
    model.learn_many(X, y)
    each = [vars(model.predict_one({0: km}, with_interval=True)) for km in X[:5, 0]]
    assert model.predict_many(pd.DataFrame(X[:5]), with_interval=True).to_dict("records") == each


def test_it_recovers_from_a_constant_target_and_from_one_wild_label():
    X, y = stream(6000)
    y[:500], y[1500] = 3.0, 1e50
    model = Intervals(dummy.StatisticRegressor(stats.RollingQuantile(0.5, 200)))
    result = evaluate.prequential((X, y), model, warmup=4000)
    assert result.metrics["coverage"] == pytest.approx(0.9, abs=0.02)
    assert result.metrics["width"] < 1.2 * np.ptp(np.quantile(y[4000:], [0.05, 0.95]))


def test_sets_cover_their_level_and_are_small_where_the_model_is_sure():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 2))
    y = (2 * np.c_[X, -X.sum(axis=1)] + random.gumbel(size=(4000, 3))).argmax(axis=1)
    model, sets = Intervals(LinearClassifier()), []
    for x, label in as_rows(X, y):
        sets.append(model.predict_set_one(x))
        model.learn_one(x, label)
    covered = [label in each for label, each in zip(y, sets, strict=True)]
    assert np.mean(covered[500:]) == pytest.approx(0.9, abs=0.01)
    assert min(map(len, sets[1:])) == 1
    assert model.predict_set_one({0: 3, 1: 0}) == {0}
    assert len(model.predict_set_one({0: 0, 1: 0})) > 1
    metrics = evaluate.prequential((X, y), Intervals(LinearClassifier()), warmup=500).metrics
    assert metrics["coverage"] == pytest.approx(np.mean(covered[500:]))
    assert metrics["width"] == pytest.approx(np.mean([len(each) for each in sets[500:]]))


def test_mistakes_are_refused_with_their_remedy():
    with pytest.raises(TypeError, match="predict_set_one"):
        Intervals(LinearClassifier()).predict_one({}, with_interval=True)
    with pytest.raises(TypeError, match="with_interval=True"):
        Intervals(LinearRegressor()).predict_set_one({})
    with pytest.raises(ValueError, match="level"):
        Intervals(LinearRegressor(), 90)
    with pytest.raises(TypeError, match=r"Intervals\(Balanced\(model\)\)"):
        imbalance.Balanced(Intervals(LinearClassifier()))
