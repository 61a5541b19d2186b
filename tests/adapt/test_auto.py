import itertools

import numpy as np
import pandas as pd
import pytest
from river import naive_bayes
from sklearn.linear_model import Ridge

from streamshift import adapt, tracking
from streamshift.adapt._review.overlap import density_ratios
from streamshift.adapt._review.ridge import _RIDGES, fit_ridge
from tests.adapt.problems import accuracy, blobs, sinc, teach
from tests.support import answers, as_rows


def adapted(source, y, target, order="source first", plain=tracking.LinearClassifier):
    return teach(adapt.AutoAdapt(plain()), source, y, target, order)


def gain(model, target, truth):
    return accuracy(model, target, truth) - accuracy(model.model, target, truth)


@pytest.mark.parametrize("seed", range(5))
def test_without_a_shift_it_answers_as_its_model(seed):
    random = np.random.default_rng(seed)
    (source, y), (target, _) = blobs(random, 400), blobs(random, 400)
    model, plain = adapted(source, y, target), tracking.LinearClassifier()
    plain.learn_many(source, y)
    assert (model.method, model.overlap) == ("none", 1)
    assert (model.predict_proba_many(target) == plain.predict_proba_many(target)).all()


@pytest.mark.parametrize("order", ["source first", "target first", "interleaved"])
def test_it_rescales_only_the_feature_whose_units_changed(order):
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 500), blobs(random, 500)
    target[:, 0] = 2 * target[:, 0] + 4
    model = adapted(source, y, target, order)
    assert (model.method, model.rescaled) == ("scaling", [0])
    assert accuracy(model, target, truth) > 0.9 > 0.7 > accuracy(model.model, target, truth)


def test_a_new_mix_of_classes_is_not_taken_for_new_units():
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 800, gap=1.5), blobs(random, 800, 4, 1.5, 0.92)
    model = adapted(source, y, target)
    assert model.method == "label-shift"
    assert gain(model, target, truth) > 0.08


@pytest.mark.parametrize(("width", "distance"), [(1, 2), (2, 1), (2, 3), (10, 2)])
def test_a_population_that_moved_is_not_taken_for_new_units(width, distance):
    source, target = np.random.default_rng(0).normal(size=(2, 500, width))
    target[:, 0] += distance
    model = adapted(source, source[:, :2].sum(axis=1) > 0, target)
    assert model.rescaled == []
    assert gain(model, target, target[:, :2].sum(axis=1) > 0) > -0.02


def test_a_model_that_is_too_simple_is_corrected_where_the_target_lies():
    source, y, target = sinc(np.random.default_rng(0), 1000)
    model = adapted(source, y, target, plain=tracking.LinearRegressor)
    errors = [
        np.mean((each.predict_many(target) - np.sinc(target[:, 0])) ** 2)
        for each in (model, model.model)
    ]
    assert model.method == "weighting"
    assert errors[0] < errors[1] / 4


@pytest.mark.parametrize("names", [("old", "new"), (2016, 2017), (0, 1), (1, 2)])
def test_a_column_that_only_names_the_domain_changes_no_choice(names):
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 500), blobs(random, 500)
    source, target = (
        pd.DataFrame(X).assign(site=n) for X, n in zip((source, target), names, strict=True)
    )
    model = adapt.AutoAdapt(tracking.LinearClassifier())
    model.learn_many(source, y)
    model.learn_many(target)
    assert model.overlap == 1
    assert set(model.rescaled) <= {"site"}
    assert accuracy(model, target, truth) > 0.9


def test_a_few_target_labels_correct_what_nothing_else_can_see():
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 2000), blobs(random, 500)
    target[:, :2] = target[:, 1::-1].copy()
    model = adapted(source, y, target)
    before = accuracy(model, target, truth)
    model.learn_many(target[:40], truth[:40], domain="target")
    assert "labels" in model.method
    assert accuracy(model, target, truth) > 0.85 > 0.6 > before


def test_it_adapts_around_a_river_model_to_rows_that_are_only_announced():
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 200), blobs(random, 200)
    model = adapt.AutoAdapt(naive_bayes.GaussianNB())
    model.learn_many(source, y)
    adapt.AsTarget(model).learn_many(10 * target + 100, event_id=range(200))
    assert accuracy(model, 10 * target + 100, truth) > 0.88


def test_batches_and_single_rows_agree_while_it_acts():
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 200), blobs(random, 200, share=0.8)
    target[:, 1] += 20
    shown = np.where(np.arange(200) % 5, np.nan, 1 - truth)
    one, many = (adapt.AsTarget(adapted(source, y, target[:0])) for _ in range(2))
    answers(one, as_rows(target, shown))
    many.learn_many(target, shown)
    assert {"scaling", "labels"} <= set(one.model.method.split(" + "))
    assert (one.predict_proba_many(target) == many.predict_proba_many(target)).all()


def test_free_text_reaches_the_model_when_features_are_rescaled():
    random, model = np.random.default_rng(0), adapt.AutoAdapt(tracking.ConvergingClassifier())
    y = random.integers(2, size=900)
    notes = [f"call {t} was {['fine', 'awful'][k]} indeed" for t, k in enumerate(y)]
    X = pd.DataFrame({"note": notes, "kg": random.normal(size=900) + 50 * (np.arange(900) > 599)})
    model.learn_many(X[:600], y[:600])
    model.learn_many(X[600:800])
    assert model.rescaled == ["kg"]
    assert accuracy(model, X[800:], y[800:]) > 0.9


def test_the_held_out_answers_of_the_ridge_are_those_of_refitting():
    random = np.random.default_rng(0)
    X, w = random.normal(size=(30, 4)), random.uniform(0.5, 2, 30)
    y, w = X[:, :2] + random.normal(size=(30, 2)), w / w.mean()

    def held_out(ridge):
        fits = (
            Ridge(ridge, fit_intercept=False).fit(X[kept], y[kept], w[kept])
            for kept in ~np.eye(30, dtype=bool)
        )
        return np.array([fit.predict(X[[i]])[0] for i, fit in enumerate(fits)])

    best = min(map(held_out, _RIDGES), key=lambda each: w @ ((each - y) ** 2).sum(axis=1))
    assert fit_ridge(X, y, w).held_out == pytest.approx(best)


def test_the_overlap_of_a_unit_shift_is_that_of_theory():
    source, target = np.random.default_rng(0).normal(size=(2, 1000, 3))
    ratios = density_ratios(source - [0.5, 0, 0], target + np.array([0.5, 0, 0]))
    assert np.minimum(ratios, 1).mean() == pytest.approx(0.617, abs=0.04)


def test_it_gains_between_hospitals_and_loses_little_on_any_pair(data):
    files = sorted((data / "domains" / "heart_disease").glob("*.data"))
    tables = [np.genfromtxt(file, delimiter=",") for file in files]
    tables = [np.random.default_rng(0).permutation(table) for table in tables]
    gains = [
        gain(adapted(old[:, :13], old[:, 13] > 0, new[:, :13]), new[:, :13], new[:, 13] > 0)
        for old, new in itertools.permutations(tables, 2)
    ]
    assert np.mean(gains) > 0.03
    assert min(gains) > -0.03
