import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from streamshift import evaluate, positive
from tests.imbalance.plain import Descent, standardized
from tests.support import answers, as_rows

# The slope of each loss, from the probabilities, the reports, the denials and the mean total.
SLOPES = {
    "assume_negative": lambda p, s, no, total: s - p,
    "fully_observed": lambda p, s, no, total: s - p,
    "ignore_unobserved": lambda p, s, no, total: (s | no) * (s - p),
    "smoothed": lambda p, s, no, total: np.where(s, 0.9, 0.1) - p,
    "down_weighted": lambda p, s, no, total: np.where(s, 1 - p, -p / 2),
    "expected_positives": lambda p, s, no, total: s * (1 - p) - 2 * (total - 2) * p * (1 - p) / 3,
    "em": lambda p, s, no, total: np.where(s, 1, 0.5 * p / (1 - 0.5 * p)) - p,
}


@pytest.mark.parametrize("loss", SLOPES)
def test_each_loss_is_the_plain_one(loss):
    X = np.random.default_rng(0).normal(size=(200, 3))
    marks = [{int(x.argmax()): True, int(x.argmin()): False} for x in X]
    marks[0] = {0: True, 1: False, 2: False}
    model = positive.SinglePositive(loss, labels_per_row=2)
    given = answers(model, as_rows(X, np.array(marks)))
    linear, total = Descent.linear(3, 3, size=0.3), 2.0
    for t, (before, after) in enumerate(standardized(X)):
        assert t == 0 or [*given[t].values()] == pytest.approx(expit(linear.weights @ before))
        p = expit(linear.weights @ after)
        total += 0.05 * (p.sum() - total)
        s, no = (np.array([marks[t].get(k) is mark for k in range(3)]) for mark in (True, False))
        linear.step(np.outer(SLOPES[loss](p, s, no, total), after))


def test_it_finds_the_labels_that_it_is_not_told():
    X = np.random.default_rng(0).normal(size=(4000, 8))
    duel = evaluate.compare((X, X > 0.3), single_positive=True, alarms=False)
    ours, naive = (duel[name].metrics for name in ("single-positive", "assume-negative"))
    assert ours["micro_f1"] > 0.75 > 0.4 > naive["micro_f1"]
    assert ours["mean_average_precision"] > 0.85


def test_labels_may_be_spelled_in_any_way_and_come_late():
    X = pd.DataFrame({"a": np.random.default_rng(0).normal(size=60)})
    names = ["cat", "dog"] * 20 + ["owl"] * 20
    spellings = names, [{y} for y in names], [{y: True} for y in names]
    frames = []
    for y in spellings:
        model = positive.SinglePositive()
        model.learn_many(X[:40], y[:40])
        assert model.labels == ["cat", "dog"]
        model.learn_many(X[40:], y[40:])
        frames.append(model.predict_proba_many(X))
    assert list(frames[0]) == ["cat", "dog", "owl"]
    assert all(frame.equals(frames[0]) for frame in frames)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"loss": "role"}, "loss must be"),
        ({"loss": "em"}, "needs labels_per_row"),
        ({"labels_per_row": 0}, "labels_per_row must be"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(ValueError, match=message):
        positive.SinglePositive(**arguments)


@pytest.mark.parametrize("y", [True, {"cat": "yes"}, {None: True}])
def test_what_is_no_set_of_labels_is_refused(y):
    model = positive.SinglePositive()
    with pytest.raises(TypeError, match=r"[Ll]abel"):
        model.learn_one({"a": 1}, y)
    assert model.labels == []
