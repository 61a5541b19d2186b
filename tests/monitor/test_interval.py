import numpy as np
import pandas as pd
import pytest

from streamshift import monitor, tracking


def rows(random, count, towns="ab"):
    X = pd.DataFrame(random.normal(size=(count, 2)), columns=["u", "v"])
    return X.assign(town=random.choice([*towns], count)), random.normal(X.u, 0.5) > 0


def taught(random):
    model = monitor.AccuracyEstimator(tracking.LinearClassifier())
    assert model.interval is None
    model.learn_many(*rows(random, 2000))
    return model


def width(model):
    return model.interval[1] - model.interval[0]


def test_with_no_drift_it_is_narrow_and_holds_the_truth():
    held, widths = 0, []
    for random in map(np.random.default_rng, range(10)):
        model, (X, y) = taught(random), rows(random, 1000)
        model.learn_many(X)
        held += model.interval[0] <= np.mean(model.predict_many(X) == y) <= model.interval[1]
        widths.append(width(model))
    assert np.mean(widths) < 0.1
    assert held >= 9


def test_it_widens_with_the_age_of_the_labels():
    model, widths = taught(random := np.random.default_rng(0)), []
    for count in 1000, 9000:
        model.learn_many(rows(random, count)[0])
        widths.append(width(model))
    assert widths[1] > widths[0] + 0.01


@pytest.mark.parametrize(("towns", "move"), [("ab", 1), ("bc", 0)])
def test_it_widens_when_a_number_or_a_category_moves(towns, move):
    model = taught(random := np.random.default_rng(0))
    X, _ = rows(random, 1000, towns)
    model.learn_many(X.assign(v=X.v + move))
    assert width(model) > 0.25
