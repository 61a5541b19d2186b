import numpy as np
import pytest
from river import linear_model

from streamshift import monitor, tracking
from tests.support import answers, as_rows, messy_rows


def margins(count, spread, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(0, spread, (count, 1))
    return X, X[:, 0] + random.normal(size=count) > 0


def test_its_answers_are_the_models():
    plain = tracking.LinearClassifier()
    rows = messy_rows(plain, 200)
    assert answers(monitor.AccuracyEstimator(plain.clone()), rows) == answers(plain, rows)


def test_the_estimate_is_the_plain_one():
    model = monitor.AccuracyEstimator(tracking.LinearClassifier(), window=300)
    assert (model.estimate, model.last_known) == (None, None)
    X, y = margins(500, 2)
    given = answers(model, as_rows(X, y))[-300:]
    right = np.array([max(p, key=p.get) for p in given]) == y[-300:]
    bins = np.array([min(int(10 * max(p.values())), 9) for p in given])
    X, _ = margins(150, 1, seed=1)
    model.learn_many(X)
    chances = []
    for confidence in model.predict_proba_many(X).max(axis=1):
        alike = right[bins == min(int(10 * confidence), 9)]
        chances.append((alike.sum() + confidence) / (len(alike) + 1))
    assert model.estimate == pytest.approx(np.mean(chances))
    assert (model.last_known, model.rows_since_label) == (pytest.approx(right.mean()), 150)


@pytest.mark.parametrize("base", [tracking.LinearClassifier, linear_model.LogisticRegression])
def test_it_sees_rows_grow_harder(base):
    model = monitor.AccuracyEstimator(base())
    model.learn_many(*margins(3000, 3))
    X, y = margins(1000, 0.7, seed=1)
    model.learn_many(X)
    truth = np.mean(model.predict_many(X) == y)
    assert model.estimate == pytest.approx(truth, abs=0.06)
    assert model.last_known > truth + 0.15


def test_a_late_label_is_scored_on_the_answer_that_its_row_got():
    model = monitor.AccuracyEstimator(tracking.LinearClassifier(), window=1)
    model.learn_many(np.ones((20, 1)), [True] * 20)
    model.learn_one({0: 1}, None, event_id="late")
    model.learn_many(np.ones((200, 1)), [False] * 200)
    assert model.predict_one({0: 1}) is False
    model.learn_one({0: 1}, True, event_id="late")
    assert model.last_known == 1


@pytest.mark.parametrize("window", [0, 10**7])
def test_a_window_out_of_range_is_refused(window):
    with pytest.raises(ValueError, match="window must be"):
        monitor.AccuracyEstimator(tracking.LinearClassifier(), window=window)
