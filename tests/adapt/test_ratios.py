import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.spatial.distance import cdist

from streamshift import adapt
from streamshift._engine import SOURCE, TARGET
from streamshift.adapt.logistic_ratio import BayesianLogistic
from tests.adapt.problems import teach

RATIOS = adapt.LogisticRatio, adapt.KLIEP, adapt.RuLSIF, adapt.KernelMeanMatching
ORDERS = "interleaved", "source first", "target first"


def error(estimate, truth):
    return np.mean((estimate / estimate.mean() - truth / truth.mean()) ** 2)


def mean_shift_error(cls, features, order, seed):
    source, target = np.random.default_rng(seed).normal(size=(2, 1000, features))
    target[:, 0] += 1
    ratio = teach(cls(), source, np.zeros(1000), target, order, seed)
    return error(ratio.predict_many(source), np.exp(source[:, 0]))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("features", "limit"), [(1, 0.042), (5, 0.066), (10, 0.108), (20, 0.216)])
def test_the_default_finds_a_shift_of_the_mean(features, limit, order):
    errors = [mean_shift_error(adapt.LogisticRatio, features, order, seed) for seed in range(10)]
    assert np.median(errors) < limit


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("cls", RATIOS)
def test_each_finds_a_narrower_target(cls, order):
    source, target = np.random.default_rng(0).normal(size=(2, 1000, 1))
    ratio = teach(cls(), 1e6 + 50 * source, np.zeros(1000), 1e6 + 25 * target, order)
    truth = 2 * np.exp(-1.5 * source[:, 0] ** 2)
    estimate = ratio.predict_many(1e6 + 50 * source)
    assert error(estimate, truth) < 0.2 * error(np.ones(1000), truth)
    assert estimate.mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("sizes", [(1000, 1000), (5000, 100), (100, 5000)])
def test_without_a_shift_the_default_is_flat_however_unequal_the_domains(sizes):
    random = np.random.default_rng(0)
    source, target = (random.normal(size=(size, 10)) for size in sizes)
    ratio = teach(adapt.LogisticRatio(), source, np.zeros(len(source)), target)
    assert ratio.predict_many(source) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("cls", RATIOS)
def test_with_a_memory_the_ratio_follows_a_target_that_turns(cls):
    random = np.random.default_rng(0)
    ratio = cls() if cls is adapt.KernelMeanMatching else cls(memory=300)
    ratio.learn_many(random.normal(size=(1000, 2)), domain="source")
    for side in 1, -1:
        ratio.learn_many(random.normal([side, 0], 1, (3000 if side > 0 else 1200, 2)))
        assert ratio.predict_one({0: side, 1: 0}) > 3 * ratio.predict_one({0: -side, 1: 0})


def test_a_category_that_comes_late_counts_and_any_label_marks_the_source():
    random, ratio = np.random.default_rng(0), adapt.LogisticRatio()
    teach(ratio, random.normal(size=(100, 1)), np.zeros(100), random.normal(size=(100, 1)))
    for _ in range(20):
        for share, label in (0.2, "ill"), (0.8, None):
            towns = np.where(random.random(50) < share, "Aberly", "Brook")
            ratio.learn_many(pd.DataFrame({"town": towns}), [label] * 50)
    assert ratio.predict_one({"town": "Aberly"}) == pytest.approx(4, rel=0.3)
    assert ratio.predict_one({"town": "Brook"}) == pytest.approx(0.25, rel=0.3)


@pytest.mark.parametrize("cls", RATIOS)
def test_weights_tilt_a_domain(cls):
    source, target = np.random.default_rng(0).normal(size=(2, 1000, 1))
    ratio = cls()
    ratio.learn_many(source, domain="source")
    ratio.learn_many(target, w=np.where(target[:, 0] > 0, 1.8, 0.2))
    assert ratio.predict_one({0: 1}) > 3 * ratio.predict_one({0: -1})


def test_one_wild_reading_does_not_hide_a_feature():
    source, target = np.random.default_rng(0).normal(size=(2, 500, 1))
    source[0] = 1e90
    ratio = teach(adapt.LogisticRatio(), source[:30], np.zeros(30), target + 1, "source first")
    assert ratio.predict_one({0: 2}) > 3 * ratio.predict_one({0: -1})


def test_an_expert_is_the_plain_filter():
    random, expert = np.random.default_rng(0), BayesianLogistic.build(1, 1, 3)
    mean, covariance = np.zeros(4), np.eye(4)
    for _ in range(50):
        expert.inputs[:] = f = random.normal(size=4)
        y, k = bool(random.integers(2)), covariance @ f
        c = (1 + np.pi * (f @ k) / 8) ** -0.5
        p = 1 / (1 + np.exp(-c * mean @ f))
        h = c * p * (1 - p)
        mean = np.sqrt(0.99) * (mean + k * (y - p) / (1 + h * f @ k))
        covariance = 0.99 * (covariance - h * np.outer(k, k) / (1 + h * f @ k)) + 0.01 * np.eye(4)
        assert expert.learn(3, y, 1.0, 0.01) == pytest.approx(-np.log(p if y else 1 - p))
    assert expert.mean == pytest.approx(mean)
    assert expert.covariance == pytest.approx(covariance)


def test_mean_matching_solves_its_quadratic_program():
    source, target = np.random.default_rng(0).normal(size=(2, 100, 2))
    ratio = teach(adapt.KernelMeanMatching(60), source, np.zeros(100), target + 1.5)
    points, factors, width = (
        getattr(ratio._state.method, n) for n in ("points", "factors", "width")
    )
    gram, cross = (
        np.exp(-(cdist(points[SOURCE], each) ** 2) / (2 * width**2))
        for each in points[[SOURCE, TARGET]]
    )
    root = np.linalg.cholesky(gram + np.eye(60))
    expected = optimize.nnls(root.T, np.linalg.solve(root, cross.sum(axis=1)))[0]
    assert (expected == 0).any()
    assert factors[SOURCE] == pytest.approx(expected, abs=1e-8)


def test_the_relative_ratio_is_bounded_where_the_plain_one_is_not():
    source, target = np.random.default_rng(0).normal(size=(2, 1000, 1))
    plain, relative = (
        teach(adapt.RuLSIF(alpha), source, np.zeros(1000), target + 2).predict_one({0: 2.5})
        for alpha in (0, 0.5)
    )
    assert plain > 8
    assert relative == pytest.approx(1.9, abs=0.2)
