import pickle

import numpy as np
import pandas as pd
import pytest
from river import base, datasets, linear_model, preprocessing

from streamshift import adapt, tracking
from streamshift._engine import SOURCE
from tests.adapt.problems import accuracy, blobs, sinc, teach, zscore

pytestmark = pytest.mark.filterwarnings("ignore:The source and the target hardly overlap")


def sinc_error(make, order, seeds=30):
    errors = []
    for seed in range(seeds):
        source, y, target = sinc(np.random.default_rng(seed))
        model = teach(make(), source, y, target, order, seed)
        errors.append(np.mean((model.predict_many(target) - np.sinc(target[:, 0])) ** 2))
    return np.mean(errors)


@pytest.mark.parametrize("order", ["interleaved", "source first"])
@pytest.mark.parametrize("flattening", [0.5, "auto"])
def test_weighting_halves_the_excess_error_on_the_sinc(order, flattening):
    plain = tracking.LinearRegressor
    weighted = sinc_error(lambda: adapt.ImportanceWeighted(plain(), flattening=flattening), order)
    assert weighted < sinc_error(plain, order) / 2


def river_line():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def test_a_river_pipeline_gains_too_and_with_another_ratio():
    weighted = sinc_error(
        lambda: adapt.ImportanceWeighted(river_line(), adapt.RuLSIF(), replay=3), "source first", 3
    )
    unweighted = sinc_error(
        lambda: adapt.ImportanceWeighted(river_line(), adapt.RuLSIF(), replay=0), "source first", 3
    )
    assert weighted < unweighted / 2


def test_bananas_gain_under_a_biased_split():
    rows = list(datasets.Bananas())
    X, y = zscore(np.array([[*x.values()] for x, _ in rows])), np.array([y for _, y in rows])
    is_target = np.random.default_rng(1).random(len(X)) < 1 / (1 + np.exp(-2 * X[:, 1]))
    scores = [
        [
            accuracy(
                teach(model, X[~is_target], y[~is_target], X[is_target], seed=seed),
                X[is_target],
                y[is_target],
            )
            for model in (
                tracking.LinearClassifier(),
                adapt.ImportanceWeighted(tracking.LinearClassifier()),
            )
        ]
        for seed in range(10)
    ]
    plain, weighted = np.mean(scores, axis=0)
    assert weighted > plain + 0.04


def test_without_a_shift_the_model_is_left_as_it_would_be():
    random = np.random.default_rng(0)
    (source, y), (target, _) = blobs(random, 2000), blobs(random, 2000)
    plain = teach(tracking.LinearClassifier(), source, y, target)
    weighted = teach(adapt.ImportanceWeighted(tracking.LinearClassifier()), source, y, target)
    assert np.mean(weighted.predict_many(target) == plain.predict_many(target)) > 0.995
    assert weighted.effective_share > 0.98
    assert weighted.overlap > 0.95


def test_the_diagnostics_match_the_theory_of_a_unit_shift():
    random = np.random.default_rng(0)
    source, target = random.normal(0, 1, (2000, 1)), random.normal(1, 1, (2000, 1))
    model = teach(
        adapt.ImportanceWeighted(tracking.LinearRegressor()), source, source[:, 0], target
    )
    assert model.effective_share == pytest.approx(np.exp(-1), abs=0.08)
    assert model.overlap == pytest.approx(0.617, abs=0.05)


def test_disjoint_domains_warn_once_and_stay_finite():
    source, y, target = sinc(np.random.default_rng(0), 300)
    model = adapt.ImportanceWeighted(tracking.LinearRegressor(), flattening=1)
    model.learn_many(source, y)
    with pytest.warns(UserWarning, match="hardly overlap") as caught:  # noqa: PT031
        for value in target[:, 0] + 1e6:
            model.learn_one({0: value})
    assert len(caught) == 1
    assert np.abs(model.predict_many(source)).max() < 5


class Recorder(base.Regressor):
    def __init__(self):
        self.rows = []

    def learn_one(self, x, y, w=1.0):
        self.rows.append((x[0], y, w))

    def predict_one(self, x):
        return 0.0


def test_weights_are_clipped_and_target_labels_keep_their_own():
    source, y, target = sinc(np.random.default_rng(0), 300)
    model = adapt.ImportanceWeighted(Recorder(), adapt.RuLSIF(), flattening=1, max_weight=3)
    teach(model, source, y, target)
    assert max(w for _, _, w in model.model.rows) == 3
    model.model.rows.clear()
    for _ in range(20):
        model.learn_one({0: 0.0}, 77.0, w=2, domain="target")
    model.learn_many(target[:50])
    taught = [w for _, y, w in model.model.rows if y == 77]
    assert len(taught) > 20
    assert set(taught) == {2}


def test_validation_turns_weighting_on_for_a_wrong_model_and_off_for_a_right_one():
    chosen = {"wrong": [], "right": []}
    for seed in range(20):
        source, y, target = sinc(np.random.default_rng(seed), 500)
        for name, labels in ("wrong", y), ("right", y - np.sinc(source[:, 0]) + source[:, 0]):
            model = adapt.ImportanceWeighted(
                tracking.LinearRegressor(), flattening="auto", replay=0
            )
            chosen[name].append(teach(model, source, labels, target).chosen_flattening)
    assert min(chosen["wrong"]) > 0
    assert np.mean(chosen["right"]) < 0.35


def test_the_clones_of_a_river_model_survive_copying():
    source, y, target = sinc(np.random.default_rng(0))
    model = teach(
        adapt.ImportanceWeighted(river_line(), adapt.RuLSIF(), flattening="auto"), source, y, target
    )
    copies = pickle.loads(pickle.dumps(model)), model.clone(include_attributes=True)
    for each in model, *copies:
        teach(each, source, y, target)
    for each in copies:
        for own, original in zip(each._clones, model._clones, strict=True):
            assert own.predict_one({0: 2.0}) == original.predict_one({0: 2.0}) != 0
        assert each.predict_many(target).tolist() == model.predict_many(target).tolist()


def shops(random, rows, tilt):
    """Rows with one of 3,000 products and one of 40 shops, whose last 20 may be likelier."""
    is_late = random.random(rows) < tilt
    shop, product = random.integers(20, size=rows) + 20 * is_late, random.integers(3000, size=rows)
    return pd.DataFrame({"product": product, "shop": shop}).map("n{}".format), is_late


@pytest.mark.parametrize(("tilt", "overlap"), [(0.5, 1.0), (0.9, 0.6)])
def test_a_shift_is_found_among_thousands_of_categories_and_none_is_made_up(tilt, overlap):
    random, model = np.random.default_rng(0), adapt.ImportanceWeighted(tracking.LinearClassifier())
    model.learn_many(pd.DataFrame({"product": [f"n{k}" for k in range(40)]}), domain="source")
    model.learn_many(*shops(random, 3000, 0.5))  # so the shops come after the dense slots
    model.learn_many(shops(random, 3000, tilt)[0])
    assert model.overlap == pytest.approx(overlap, abs=0.13)


def test_replayed_rows_are_rows_that_came_even_when_slots_change_hands():
    model = adapt.ImportanceWeighted(tracking.LinearRegressor(max_features=100))
    with pytest.warns(UserWarning, match="max_features"):
        model.learn_many(pd.DataFrame({"id": [f"n{t}" for t in range(1500)]}), np.arange(1500.0))
    replay, found = model._state.replay, 0
    for position in range(replay.samples.source.size()):
        y, _ = replay.recall(SOURCE, position)
        x = model._space.spell(replay.row)
        assert x in ({}, {"id": f"n{y:.0f}"})
        found += len(x)
    assert found > 50


@pytest.mark.parametrize("wrapper", [adapt.ImportanceWeighted, adapt.CORAL])
def test_announced_target_rows_adapt_at_once(wrapper):
    source, y, target = sinc(np.random.default_rng(0), 300)
    model = wrapper(tracking.LinearRegressor())
    model.learn_many(source, y)
    before = model.model.weights
    adapt.AsTarget(model).learn_many(target, event_id=np.arange(300))
    assert model.model.weights != before
    if wrapper is adapt.ImportanceWeighted:
        assert np.mean((model.predict_many(target) - np.sinc(target[:, 0])) ** 2) < 0.1


def test_the_labels_of_a_new_site_are_not_source_rows():
    source, y, target = sinc(np.random.default_rng(0), 300)
    model = adapt.ImportanceWeighted(tracking.LinearRegressor())
    model.learn_many(source, y)
    moved = adapt.AsTarget(model)
    moved.learn_many(target, event_id=np.arange(300))
    moved.learn_many(target, np.sinc(target[:, 0]), event_id=np.arange(300))
    assert [sample.added[0] for sample in model._state.replay.samples] == [300, 300]
    assert model.overlap < 0.3
