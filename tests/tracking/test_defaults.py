"""What the learners promise at their defaults."""

import numpy as np
import pytest
from river import base, feature_extraction

from streamshift import evaluate, stream, tracking
from tests.support import accuracy, answers, as_rows, state_of

CLASSIFIERS = [
    tracking.TrackingClassifier,
    tracking.ConvergingClassifier,
    tracking.LinearClassifier,
]
REGRESSORS = [tracking.TrackingRegressor, tracking.ConvergingRegressor, tracking.LinearRegressor]


def plane(rows, width=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width))
    return X, X[:, 0] - X[:, 1] + 0.2 * random.normal(size=rows)


def losses(model, X, y):
    if isinstance(model, base.Classifier):
        return evaluate.prequential((X, y > 0), model).predictions != (y > 0)
    predictions = evaluate.prequential((X, y), model).predictions
    assert np.isfinite(predictions).all()
    return abs(predictions - y)


@pytest.mark.parametrize("cls", CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize("row", [0, 2, 10, 1000])
@pytest.mark.parametrize("wild", [1e100, -1e100, 1e6])
def test_one_wild_feature_is_forgotten_within_500_rows(cls, row, wild):
    X, y = plane(row + 1500)
    calm = losses(cls(), X, y)[-1000:].mean()
    X[row, 0] = wild
    assert losses(cls(), X, y)[-1000:].mean() < 1.1 * calm + 0.01


@pytest.mark.parametrize("cls", REGRESSORS)
@pytest.mark.parametrize("row", [0, 1, 2, 3, 4, 10, 1000])
@pytest.mark.parametrize("wild", [1e100, -1e6])
def test_one_wild_label_is_forgotten_within_500_rows(cls, row, wild):
    X, y = plane(row + 1500)
    calm = losses(cls(), X, y)[-1000:].mean()
    y[row] = wild
    assert losses(cls(), X, y)[-1000:].mean() < 1.25 * calm


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_a_flag_counts_by_being_there(cls):
    random = np.random.default_rng(0)
    rows = [({"flag": 1} if on else {}, on) for on in (random.random(600) < 0.3).tolist()]
    model = cls()
    accuracy(model, rows[:300])
    assert accuracy(model, rows[300:]) == 1


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_words_from_a_large_vocabulary_are_learnt(cls):
    random = np.random.default_rng(0)
    rows = []
    for y in (random.random(4000) < 0.5).tolist():
        words = [f"{y} {n}" for n in random.integers(1500, size=4)]
        rows.append((dict.fromkeys([*words, *map(str, random.zipf(1.2, 15))], 1), y))
    model = cls()
    accuracy(model, rows[:3000])
    assert accuracy(model, rows[3000:]) > 0.95


@pytest.mark.parametrize("cls", REGRESSORS)
def test_unscaled_features_are_no_worse_than_the_running_mean(cls):
    y = np.random.default_rng(0).normal(50, 5, 1000)
    X = np.c_[1.7e9 + np.arange(1000), np.full(1000, 0.02)]
    assert losses(cls(), X, y)[10:].mean() < 1.2 * abs(y - 50).mean()


@pytest.mark.parametrize("cls", REGRESSORS)
def test_a_constant_label_is_predicted_and_a_change_is_then_followed(cls):
    X, y = plane(1500)
    y[:500] = 7
    errors = losses(cls(), X, y)
    assert errors[1:500].max() < 1e-9
    assert errors[-200:].mean() < (3 if cls is tracking.ConvergingRegressor else 0.4)


def test_a_fair_coin_gets_modest_probabilities():
    random = np.random.default_rng(0)
    rows = [({"views": random.normal(1e6, 1e3)}, random.random() < 0.5) for _ in range(2000)]
    assert evaluate.prequential(rows, tracking.TrackingClassifier()).metrics["log_loss"] < 0.75


@pytest.mark.parametrize("cls", CLASSIFIERS + REGRESSORS)
def test_weights_decide_between_rows_that_disagree(cls):
    model = cls()
    for t in range(600):
        model.learn_one({"a": t // 2 % 3}, t % 2, w=[5, 0.05][t % 2])
    assert model.predict_one({"a": 1}) == pytest.approx(0, abs=0.25)


@pytest.mark.parametrize("cls", CLASSIFIERS + REGRESSORS)
def test_unlabeled_rows_teach_a_supervised_learner_nothing(cls):
    X, y = plane(200)
    rows, model, twin = as_rows(X, np.round(y)), cls(), cls()
    for x, label in rows:
        model.learn_one(x, label)
        twin.learn_one(x, label)
        twin.learn_many(X[:50] * 9)
    assert answers(twin, rows) == answers(model, rows)


@pytest.mark.parametrize("classifies", [True, False])
def test_tracking_wins_on_drift_and_not_on_the_same_rows_shuffled(classifies):
    X, y = plane(6000)
    y *= np.resize(np.repeat([1, -0.5, 1], 500), 6000)
    y = y > 0 if classifies else y
    order = np.random.default_rng(0).permutation(6000)
    assert "Tracking matters" in evaluate.compare((X, y)).verdict
    assert "Tracking matters" not in evaluate.compare((X[order], y[order])).verdict


def test_a_last_label_that_says_nothing_does_not_blur_the_trees():
    X, _ = plane(4000)
    y = np.sign(X[:, 0] * X[:, 1]) + (X[:, 2] > 0)
    ours, best = (losses(cls(), X, y)[-1000:].mean() for cls in REGRESSORS[:2])
    assert ours < 1.7 * best


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 3))
    truth = 1 / (1 + np.exp(-2 * X[:, 0] * np.sign(X[:, 1])))
    y, model = random.random(8000) < truth, tracking.TrackingClassifier()
    said = np.array([p[True] for p in answers(model, as_rows(X, y))[2000:]])
    for low in 0, 0.2, 0.4, 0.6, 0.8:
        rows = (low <= said) & (said < low + 0.2)
        assert said[rows].mean() == pytest.approx(truth[2000:][rows].mean(), abs=0.04)


def test_labels_that_come_in_runs_sharpen_weak_features():
    random = np.random.default_rng(0)
    y = np.cumsum(random.random(5000) < 0.1) % 2
    X = random.normal(2.0 * y[:, None])  # these alone give 84 %, and the last label 90 %
    assert accuracy(tracking.TrackingClassifier(), as_rows(X, y)) > 0.915


def test_a_long_calm_does_not_unsettle_the_mixer():
    X, y = plane(2000)
    model = tracking.TrackingClassifier()
    model.learn_many(X[:2], [True, False])
    model.learn_many(np.tile(X, (25, 1)), np.zeros(50_000, bool))
    assert losses(model, X, y)[500:].mean() < 0.08


def test_the_seed_decides_the_trees():
    X, y = plane(300)
    runs = [losses(tracking.TrackingRegressor(seed=seed), X, y).tolist() for seed in (0, 0, 1)]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("cls", CLASSIFIERS[:2] + REGRESSORS[:2])
def test_the_experts_weights_are_readable_from_the_start(cls):
    weights = cls().expert_weights
    assert sum(weights.values()) == pytest.approx(1)
    assert {name.split(",")[0] for name in weights} >= {"linear", "neighbors", "forest"}


def test_size_stops_growing_below_25_megabytes():
    X, _ = plane(5000, width=50)
    model, sizes = tracking.TrackingClassifier(), []
    for start in range(0, 25_000, 5000):
        model.learn_many(X, X[:, :7].argmax(axis=1))
        model.learn_many(X, event_id=range(start, start + 5000))
        sizes.append(len(state_of(model)))
    assert sizes[-1] == pytest.approx(sizes[-2], rel=0.001)
    assert sizes[-1] < 25e6


@pytest.mark.parametrize(
    ("name", "metric", "bound"),
    [("elec2", "accuracy", 0.91), ("steel_load", "accuracy", 0.965), ("bike_hourly", "mae", 30)],
)
def test_real_streams(data, name, metric, bound):
    cls = tracking.TrackingRegressor if metric == "mae" else tracking.TrackingClassifier
    score = evaluate.prequential(data / "streams" / f"{name}.csv.gz", cls(), target="target")
    assert score.metrics[metric] < bound if metric == "mae" else score.metrics[metric] > bound


def test_real_text(data):
    rows = stream.read(data / "streams" / "sms_spam.csv.gz", "target")
    model = feature_extraction.BagOfWords(on="text") | tracking.TrackingClassifier()
    assert evaluate.prequential(rows, model).metrics["accuracy"] > 0.97


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_a_rare_class_is_not_overrated_while_late_labels_cannot_judge_the_mixer(effort):
    random = np.random.default_rng(0)
    data = random.normal(size=(6000, 5)), random.random(6000) < 0.013
    result = evaluate.prequential(data, tracking.TrackingClassifier(effort=effort), delay=3000)
    assert result.probabilities[True][3500:].mean() < 0.05
