import numpy as np
import pytest
from scipy import special

from streamshift import semi
from streamshift._parts.seeds import Draws
from tests.semi import streams

LOSSES = {
    "pseudo_label": lambda scores: -special.log_softmax(scores).max(),
    "entropy": lambda scores: special.entr(special.softmax(scores)).sum(),
    "hat": lambda scores: max(0, 1 - np.ptp(np.sort(scores)[-2:]) / 2),
}


def slope(loss, scores):
    step = 1e-5 * np.eye(len(scores))
    return np.array([loss(scores + each) - loss(scores - each) for each in step]) / 2e-5


@pytest.mark.parametrize("loss", LOSSES)
def test_it_matches_a_plain_version_with_numerical_gradients(loss):
    random = np.random.default_rng(0)
    y = np.r_[0, 1, 2, random.integers(3, size=57)]
    X, prior = random.normal(2 * np.eye(3)[y]), np.bincount(y[:9]) / 9
    Z, W, mix, draws = (
        np.c_[X, np.ones(60)],
        np.zeros((3, 4)),
        np.zeros(3),
        Draws.LOW_DENSITY.random(0),
    )

    def descend(z, gradient):
        W[: len(gradient)] -= np.outer(gradient, z) / (z @ z)

    def learn(t, classes=3):
        descend(Z[t], special.softmax(W[:classes] @ Z[t]) - np.eye(classes)[y[t]])

    for t in range(9):
        learn(t, min(t + 1, 3))
    for u, z in enumerate(Z[9:], 1):
        mix += (special.softmax(W @ z) - mix) / u
        gradient = slope(LOSSES[loss], W @ z)
        gradient += 2 * slope(lambda s, mix=mix: special.softmax(s) @ np.log(mix / prior), W @ z)
        descend(z, 0.5 * np.clip((u - 4) / 20, 0, 1) * gradient)
        learn(draws.below(9))

    model = semi.LowDensityClassifier(loss, strength=0.5, ramp=20, scale=False)
    model.learn_many(X, streams.first_labels(y, 9))
    assert model.predict_proba_many(X) == pytest.approx(special.softmax(Z @ W.T, axis=1), abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_gains_on_gaussians(loss):
    runs = streams.problems(streams.gaussians, 5)
    replay_alone = streams.late_accuracy(semi.LowDensityClassifier(None, scale=False), runs)
    score = streams.late_accuracy(semi.LowDensityClassifier(loss, scale=False), runs)
    assert score > replay_alone + 4


def test_units_do_not_hide_the_gap():
    random = np.random.default_rng(9)
    runs = [
        (streams.awkward(random, X), y, s) for X, y, s in streams.problems(streams.gaussians, 5)
    ]
    assert streams.late_accuracy(semi.LowDensityClassifier(), runs) > 94


def test_balance_keeps_one_moon_from_swallowing_the_other():
    runs = [(streams.kernels(X), y, shown) for X, y, shown in streams.problems(streams.moons, 3)]
    without = streams.late_accuracy(semi.LowDensityClassifier(balance=0, scale=False), runs)
    assert streams.late_accuracy(semi.LowDensityClassifier(scale=False), runs) > without + 5


def test_unlabeled_rows_may_come_first():
    X, y, _ = streams.problems(streams.gaussians, 5, count=1)[0]
    model = semi.LowDensityClassifier()
    model.learn_many(X[10:1000])
    model.learn_many(X[:10], y[:10])
    model.learn_many(X[1000:3000])
    assert np.mean(model.predict_many(X[3000:]) == y[3000:]) > 0.93


def test_replay_keeps_the_words_of_a_large_vocabulary():
    model = semi.LowDensityClassifier(None)
    model.learn_one({f"word {number}": 1.0 for number in range(3000)}, None)
    model.learn_one({"word 998": 1.0}, "a")
    model.learn_one({"word 999": 1.0}, "b")
    for _ in range(200):
        model.learn_one({}, None)
    assert model.predict_proba_one({"word 998": 1.0})["a"] > 0.9
    assert model.predict_proba_one({"word 999": 1.0})["b"] > 0.9


@pytest.mark.parametrize(
    ("name", "value"),
    [("loss", "hinge"), ("strength", -1), ("balance", np.nan), ("ramp", 0.5), ("scale", "yes")],
)
def test_bad_arguments_are_refused(name, value):
    with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
        semi.LowDensityClassifier(**{name: value})
