import math
import random

import numpy as np
import pytest

from streamshift.active import ThresholdLearner


def labels_needed(precision, way, chance):
    learner, truth = ThresholdLearner(), chance.random()
    while learner.precision > precision:
        x = learner.threshold if way == "constructive" else chance.random()
        if way == "passive" or learner.predict_one(x)[1]:
            learner.learn_one(x, x > truth)
    assert abs(learner.threshold - truth) <= precision
    return learner.labels


@pytest.mark.parametrize(
    ("precision", "expected"), [(0.01, [100, 8.8, 6]), (0.001, [991, 13.5, 9])]
)
def test_asking_needs_the_logarithm_of_what_waiting_needs(precision, expected):
    chance, ways = random.Random(0), ["passive", "selective", "constructive"]
    means = [np.mean([labels_needed(precision, way, chance) for _ in range(200)]) for way in ways]
    assert means == pytest.approx(expected, rel=0.12)


def test_mistakes():
    with pytest.raises(ValueError, match="high must be a finite number above 1"):
        ThresholdLearner(1, 1)
    learner = ThresholdLearner()
    with pytest.raises(ValueError, match="x must be"):
        learner.learn_one(math.nan, True)
    with pytest.raises(TypeError, match="True or False"):
        learner.learn_one(0.5, "yes")
    assert (learner.labels, learner.precision) == (0, 0.5)


@pytest.mark.parametrize(("x", "y"), [(0.1, True), (0.9, False)])
def test_a_label_that_contradicts_the_others_is_refused(x, y):
    learner = ThresholdLearner(0.2, 0.8)
    learner.learn_one(x, not y)
    with pytest.raises(ValueError, match="contradicts"):
        learner.learn_one(x, y)
    assert (learner.labels, learner.low, learner.high) == (1, 0.2, 0.8)
