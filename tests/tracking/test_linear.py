import math

import numpy as np
import pytest
from river import linear_model, optim

from streamshift import evaluate
from streamshift.tracking import (
    IDBD,
    Autostep,
    Constant,
    Decaying,
    LinearClassifier,
    LinearRegressor,
)
from tests.support import accuracy, answers, as_rows

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 11))
SCORES = X @ RANDOM.normal(size=11) + RANDOM.normal(size=400)
PLAIN = {"scale": False, "intercept": False}


def sigmoid(u):
    return 1 / (1 + math.exp(-u))


def weights_of(model):
    return [model.weights[j] for j in range(X.shape[1])]


@pytest.mark.parametrize("labels", [(False, True), (0, 1), ("no", "yes")])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_constant_step_is_rivers_logistic_regression(labels, sign):
    ours = LinearClassifier(Constant(0.3), **PLAIN)
    theirs = linear_model.LogisticRegression(optim.SGD(0.3), intercept_lr=0)
    for t, (x, y) in enumerate(as_rows(X, sign * SCORES > 0)):
        ours.learn_one(x, labels[y], w=1 + t % 3)
        theirs.learn_one(x, y, w=1 + t % 3)
    assert ours.weights == pytest.approx(theirs.weights, rel=1e-9)
    assert ours.predict_proba_one(x)[labels[1]] == pytest.approx(theirs.predict_proba_one(x)[True])


@pytest.mark.parametrize(("label", "weight"), [(1, 1), (True, 1), (0, -1), (False, -1)])
def test_the_very_first_label_moves_the_weight(label, weight):
    model = LinearClassifier(Constant(2), **PLAIN)
    model.learn_one({"x": 1.0}, label)
    assert model.weights == {"x": weight}


def test_a_decaying_step_gives_the_running_mean():
    model = LinearRegressor(Decaying(1), scale=False)
    model.learn_many(np.zeros((400, 0)), SCORES)
    assert model.bias == pytest.approx(SCORES.mean())


def test_many_classes_follow_plain_softmax_regression():
    y = np.r_[0, 1, 2, np.digitize(SCORES[3:], [-1, 1])]
    model = LinearClassifier(Constant(0.1), **PLAIN)
    model.learn_many(X[:3], y[:3])
    weights = np.array([[model.weights[k][j] for j in range(11)] for k in range(3)])
    for x, label in zip(X[3:], y[3:], strict=True):
        p = np.exp(weights @ x) / np.exp(weights @ x).sum()
        weights += 0.1 * np.outer(np.eye(3)[label] - p, x)
    model.learn_many(X[3:], y[3:])
    for k in range(3):
        assert model.weights[k] == pytest.approx(dict(enumerate(weights[k])))


def test_idbd_gives_the_reference_trace():
    model = LinearClassifier(IDBD(initial=2, meta_step=0.1), **PLAIN)
    given = answers(model, [({"x": 1.0}, bool(z)) for z in (1, 1, 0, 1, 0, 0)])
    expected = [0.731059, 0.825281, 0.502583, 0.712573, 0.417784]
    assert [p[True] for p in given[1:]] == pytest.approx(expected, abs=1e-6)
    assert model.weights["x"] == pytest.approx(-1.086954, abs=1e-6)
    assert model.step_sizes["x"] == pytest.approx(1.807337, abs=1e-6)


@pytest.mark.parametrize("initial", [0.001, 1.0])
@pytest.mark.parametrize("classifies", [True, False])
def test_autostep_follows_its_equations(classifies, initial):
    y = SCORES > 0 if classifies else SCORES
    w, h, v, a = np.zeros(11), np.zeros(11), np.zeros(11), np.full(11, initial)
    for x, label in zip(X, y, strict=True):
        p = sigmoid(w @ x) if classifies else w @ x
        error, c = label - p, x * x * (p * (1 - p) if classifies else 1)
        g = error * x * h
        v = np.maximum(abs(g), v + a * c * (abs(g) - v) / 1e4)
        a = a * np.exp(0.01 * np.divide(g, v, out=np.zeros(11), where=v > 0))
        brake = 1 / max(1, a @ c)
        w, h = w + brake * a * error * x, h * (1 - brake * a * c) + brake * a * error * x
        a = a * max(brake, 0.999)
    model = (LinearClassifier if classifies else LinearRegressor)(Autostep(initial), **PLAIN)
    model.learn_many(X, y)
    assert weights_of(model) == pytest.approx(w, rel=1e-7)
    assert model.step_sizes == pytest.approx(dict(enumerate(a)), rel=1e-7)


def test_weights_and_bias_are_in_the_users_units():
    random = np.random.default_rng(1)
    regressor, classifier = LinearRegressor(), LinearClassifier()
    for _ in range(8000):
        x = {"mm": random.normal(5000, 300), "rate": random.normal(0, 1e-4)}
        x["town"] = "pq"[random.integers(2)]
        y = 0.01 * x["mm"] - 2e4 * x["rate"] + 3 * (x["town"] == "q")
        regressor.learn_one(x, y)
        classifier.learn_one(x, y + random.logistic() > 51)

    def score(model):
        weights = model.weights
        numbers = weights["mm"] * x["mm"] + weights["rate"] * x["rate"]
        return model.bias + numbers + weights["town", x["town"]]

    weights = regressor.weights
    assert [weights["mm"], weights["rate"]] == pytest.approx([0.01, -2e4], rel=0.01)
    assert weights["town", "q"] - weights["town", "p"] == pytest.approx(3, rel=0.01)
    assert regressor.predict_one(x) == pytest.approx(score(regressor))
    assert classifier.predict_proba_one(x)[True] == pytest.approx(sigmoid(score(classifier)))


@pytest.mark.parametrize("step", [None, IDBD()])
def test_the_units_of_features_and_label_make_no_difference(step):
    small = evaluate.prequential((X, SCORES), LinearRegressor(step))
    large = evaluate.prequential(
        (X * np.logspace(-20, 20, 11), 1e9 * SCORES), LinearRegressor(step)
    )
    assert large.predictions == pytest.approx(1e9 * small.predictions, rel=1e-6)
    assert small.metrics["mae"] < 0.6 * np.abs(SCORES).mean()


def test_rare_features_do_not_starve_the_common_ones():
    random = np.random.default_rng(0)
    rows = []
    for t in range(3000):
        x = {f"word {t} {i}": 1 for i in range(60)} | {"signal": random.normal()}
        rows.append((x, (x["signal"] > 0) == (t < 1500)))
    model = LinearClassifier(max_features=200_000)
    accuracy(model, rows[:2500])
    assert accuracy(model, rows[2500:]) > 0.85


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LinearClassifier(0.1), r"Constant\(size\)"),
        (lambda: LinearClassifier(Autostep), r"Autostep\(\)"),
        (lambda: LinearRegressor(scale="no"), "True or False"),
        (lambda: Constant(0), "above 0"),
        (lambda: Decaying(math.nan), "finite"),
        (lambda: IDBD(meta_step=-1), "at least 0"),
        (lambda: Autostep(meta_step=0.5), "at most 0.1"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
