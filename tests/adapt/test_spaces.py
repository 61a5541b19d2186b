import itertools

import numpy as np
import pytest
from river import naive_bayes
from scipy import linalg

from streamshift import adapt, tracking
from tests.adapt.problems import accuracy, blobs, teach, transformed


@pytest.mark.parametrize("order", ["interleaved", "source first", "target first"])
@pytest.mark.parametrize("plain", [tracking.LinearClassifier, naive_bayes.GaussianNB])
def test_standardizing_undoes_a_change_of_units(plain, order):
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 400), blobs(random, 400)
    model = teach(adapt.DomainScaler(plain()), source, y, 32 + 1.8 * target, order)
    assert accuracy(model, 32 + 1.8 * target, truth) > 0.88


def test_categories_pass_through_and_a_new_target_borrows_the_sources_statistics():
    model = adapt.DomainScaler(tracking.LinearClassifier())
    for t in range(1000):
        model.learn_one({"kg": 10 + t % 2 * 4, "town": "Aberly", "urgent": 1}, t % 2)
    x = model.transform_one({"kg": 16, "town": "Aberly", "urgent": 1, "unknown": 5})
    assert x == {"kg": pytest.approx(2, abs=0.01), "town": "Aberly", "urgent": 1}


def test_with_a_memory_the_target_statistics_follow():
    model = adapt.DomainScaler(tracking.LinearClassifier(), memory=50)
    model.learn_many(np.random.default_rng(0).normal(np.repeat([0, 10], 1000)[:, None]))
    assert model.transform_one({0: 10})[0] == pytest.approx(0, abs=0.3)


def fitted(model):
    """Give the z-scores of two domains with different correlations, and their maps by a model."""
    random = np.random.default_rng(0)
    source, target = (random.normal(size=(300, 6)) @ random.normal(size=(6, 6)) for _ in range(2))
    scaler = adapt.DomainScaler(tracking.LinearClassifier())
    for each in model, scaler:
        teach(each, source, 1 * (source[:, 0] > 0), target)
    model.refit()
    domains = (source, "source"), (target, "target")
    return [transformed(each, *domain) for each in (scaler, model) for domain in domains]


def test_subspace_alignment_has_the_inner_products_of_the_textbook_method():
    zs, zt, source, target = fitted(adapt.SubspaceAlignment(tracking.LinearClassifier(), 3))
    bs, bt = (np.linalg.svd(z)[2][:3].T for z in (zs, zt))
    train, test = zs @ bs @ bs.T @ bt, zt @ bt
    assert source @ source.T == pytest.approx(train @ train.T, abs=1e-8)
    assert target @ source.T == pytest.approx(test @ train.T, abs=1e-8)


def test_a_subspace_from_too_few_rows_only_shrinks_the_other_directions():
    source, target, new = np.random.default_rng(0).normal(size=(3, 50, 100))
    model = adapt.SubspaceAlignment(tracking.LinearClassifier(), 5)
    scaler = adapt.DomainScaler(tracking.LinearClassifier())
    for each in model, scaler:
        teach(each, source, np.arange(50) % 2, target, "source first")
    streaming = transformed(model, new, "target")
    model.refit()
    batch = transformed(model, new, "target")
    assert streaming == pytest.approx((batch + transformed(scaler, new, "target")) / 2)


def test_coral_is_the_textbook_map():
    zs, zt, source, target = fitted(adapt.CORAL(tracking.LinearClassifier(), 0.5))
    whiten, color = (linalg.sqrtm(z.T @ z / 300 + 0.5 * np.eye(6)) for z in (zs, zt))
    assert source == pytest.approx(zs @ np.linalg.solve(whiten, color), abs=1e-8)
    assert target == pytest.approx(zt)


def test_replay_teaches_the_new_map_when_the_source_came_first():
    """A second feature carries the first's noise, but with the other sign in the target."""
    random, domains = np.random.default_rng(0), []
    for sign in 1, -1:
        y, noise = random.integers(2, size=1000), random.normal(size=1000)
        X = np.c_[2 * y + noise, sign * noise + 0.2 * random.normal(size=1000)]
        domains.append((X, y))
    (source, y), (target, truth) = domains
    scores = [
        accuracy(teach(model, source, y, target, "source first"), target, truth)
        for model in (adapt.CORAL(tracking.LinearClassifier(), 0.01, replay=n) for n in (0, 3))
    ]
    assert scores[1] > scores[0] + 0.05


def test_standardizing_gains_on_the_drifting_gas_sensors(data):
    arrays = np.load(data / "domains" / "gas_drift" / "gas_drift_raw.npz")
    gains, whole = [], [arrays[name] for name in ("X", "y", "batch")]
    for later, seed in itertools.product(np.unique(whole[2])[1:], range(5)):
        order = np.random.default_rng([later, seed]).permutation(len(whole[0]))
        X, y, batch = (each[order] for each in whole)
        passes = np.tile(np.flatnonzero(batch == 1), 5)  # one leaves the order too much say
        source, target = (X[passes], y[passes]), (X[batch == later], y[batch == later])
        plain, scaled = (
            accuracy(teach(model, *source, target[0], "source first"), *target)
            for model in (
                tracking.LinearClassifier(),
                adapt.DomainScaler(tracking.LinearClassifier()),
            )
        )
        gains.append(scaled - plain)
    assert np.mean(gains) > 0.15
