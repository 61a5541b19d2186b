import pickle

import numpy as np
import pandas as pd
import pytest
from river import naive_bayes

from streamshift import adapt, tracking
from tests.adapt.problems import accuracy

CENTERS = 1.7 * np.random.default_rng(0).normal(size=(6, 10))


def rows(seed, count):
    random = np.random.default_rng(seed)
    y = random.permutation(count) % 6
    return random.normal(CENTERS[y]), y


def trained(model):
    X, y = rows(1, 1000)
    model.learn_many(pd.DataFrame(X), pd.Series(y))
    return model


def test_it_finds_the_models_features_under_other_names_and_units():
    old = trained(tracking.ConvergingClassifier())
    before, model = pickle.dumps(old), adapt.Transfer(old)
    X, y = rows(2, 360)
    X = 100 + 7 * X[:, ::-1]
    model.learn_many(X[:60], y[:60])
    assert accuracy(model, X[60:], y[60:]) > 0.9
    assert (
        np.mean(model._state.inputs.weights[:10, :10].argmax(axis=1) == np.arange(10)[::-1]) > 0.6
    )
    assert pickle.dumps(old) == before


def test_a_few_labels_do_not_undo_a_model_that_still_fits():
    model, (X, y) = adapt.Transfer(trained(tracking.ConvergingClassifier())), rows(2, 300)
    model.learn_many(X[:6], y[:6])
    assert accuracy(model, X[6:], y[6:]) > 0.95


def test_the_output_map_is_kernel_ridge_regression():
    old, (X, y) = trained(tracking.LinearClassifier()), rows(2, 50)
    model = adapt.Transfer(old)
    model.learn_many(X[:20], 10 + y[:20] % 2)
    inputs, answers = model._state.inputs, old.predict_proba_many(X)
    points = (X - inputs.centers[:10]) * inputs.inverses[:10]
    squares = ((points[:, None] - points[:20]) ** 2).sum(axis=2)
    gram = 1 + 2 * np.exp(-squares / 2) + 0.3 * answers @ answers[:20].T
    scores = gram[20:] @ np.linalg.solve(gram[:20] + 0.1 * np.eye(20), np.eye(2)[y[:20] % 2])
    expected = np.maximum(np.c_[np.zeros((30, 6)), scores], 1e-3)
    assert model.predict_proba_many(X[20:]) == pytest.approx(expected / expected.sum(1)[:, None])


def test_a_river_model_gets_new_classes():
    old, (X, y) = naive_bayes.GaussianNB(), rows(2, 130)
    for x, label in zip(*rows(1, 200), strict=True):
        old.learn_one(dict(enumerate(x)), int(label))
    model = adapt.Transfer(old)
    model.learn_many(X[:30], 10 + y[:30] % 2)
    assert accuracy(model, X[30:], 10 + y[30:] % 2) > 0.9
