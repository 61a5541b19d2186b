"""Each part of the default learners, as compiled into them, against a plain version."""

import numpy as np
import pytest
from scipy.special import softmax

from streamshift import tracking
from streamshift._engine import Random, Sizes
from streamshift._engine.layout import Layout
from streamshift._parts.columns import MISSING, Columns
from streamshift._parts.moments import Moments
from streamshift._parts.neighbors import Neighbors
from streamshift._parts.reservoir import Reservoir
from streamshift.tracking.splitter import Splitter

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4600, 6)) * [1, 10, 0.1, 1, 1, 1] + 3
CLASSES = np.r_[0, 1, 2, np.digitize(X[3:, 0] + X[3:, 1] / 10, [2.8, 3.8])]
NUMBERS = np.sin(X[:, 0]) + X[:, 1] / 10
PROBE = np.array([3.1, 5.0, 3.0, 2.0, 4.0, 3.0])


def trained(cls, y, rows):
    model = cls()
    model.learn_many(X[:rows], y[:rows])
    model.predict_one(dict(enumerate(PROBE)))
    return model, model._state


def said_by(state):
    """Give the classifier's experts' last answers, of which it keeps the roots."""
    return state.mixer.answers[0] ** 2


def moments_of(values, memory=np.inf):
    moments = Moments.build(1, memory)
    with np.errstate(all="ignore"):
        for value in values:
            moments.add(0, value)
    return moments.mean[0], moments.deviation(0)


def test_moments_are_those_of_the_values_held_within_the_earlier_records():
    values = X[:300, 1]
    held = [np.clip(values[t], values[:t].min(), values[:t].max()) for t in range(2, 300)]
    assert moments_of(values) == pytest.approx((np.mean(held), np.std(held)))
    _, state = trained(tracking.TrackingClassifier, CLASSES, 300)
    assert state.experts.scaler.moments.mean[1] == pytest.approx(np.mean(held))


@pytest.mark.parametrize("position", [0, 1, 2, 3, 100])
def test_one_wild_value_hardly_moves_the_moments(position):
    values = X[:300, 0]
    assert moments_of(np.insert(values, position, 1e100)) == pytest.approx(
        moments_of(values), abs=0.1
    )


def test_moments_follow_a_lasting_jump():
    assert moments_of(np.r_[X[:500, 0], 1e6 + X[:, 0]], 100) == pytest.approx((1e6 + 3, 1), abs=0.3)


def inputs_of(state):
    return state.experts.inputs.values[0].copy()


def test_the_bank_takes_a_normalized_softmax_step():
    model, state = trained(tracking.TrackingClassifier, CLASSES, 50)
    before = state.experts.linear.weights[0].reshape(7, 3, 8).copy()  # input, class, expert
    model.learn_one(dict(enumerate(PROBE)), 2, w=0.5)
    z, after = inputs_of(state), state.experts.linear.weights[0].reshape(7, 3, 8)
    for expert, c in enumerate([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 32]):
        p = np.exp(z @ before[..., expert])
        change = 0.5 * (49 + 1) / 49.5 * c / (z @ z) * np.outer(z, np.eye(3)[2] - p / p.sum())
        assert after[..., expert] == pytest.approx(before[..., expert] + change, abs=1e-6)


@pytest.mark.parametrize("rows", [4, 200, 4100, 4600])
@pytest.mark.parametrize(("forest_losses", "window"), [((1, 1), 300), ((1, 0.5), 1000)])
def test_the_neighbors_vote_by_distance_and_age(rows, forest_losses, window):
    model, state = trained(tracking.TrackingClassifier, CLASSES, rows)
    state.experts.forest.losses[:] = forest_losses  # they tell whether the data holds still
    model.predict_one(dict(enumerate(PROBE)))
    recent, labels = X[:rows][::-1][:window], CLASSES[:rows][::-1][:window]
    gaps = np.minimum(abs(recent - PROBE) * state.experts.scaler.moments.inverse, 6)
    for expert, horizon in enumerate([20, 500, np.inf]):
        distances = gaps.sum(axis=1) * (1 + np.arange(len(recent)) / horizon)
        nearest = np.argsort(distances)[:5]
        votes = (
            np.bincount(labels[nearest], (distances.min() / distances[nearest]) ** 4, 3) + 0.05 / 3
        )
        assert said_by(state)[9 + expert] == pytest.approx(votes / votes.sum())


@pytest.mark.parametrize(("capacity", "rows"), [(300, 298), (300, 300), (300, 899), (1000, 1501)])
def test_giving_up_on_far_rows_loses_no_neighbor(capacity, rows):
    random, width = np.random.default_rng(1), 21
    points = random.normal(size=(rows + 20, 2)) @ random.normal(size=(2, width))
    points[random.random(points.shape) < 0.02] = MISSING
    columns, moments = Columns.build(width), Moments.build(width, np.inf)
    columns.used[0], columns.slots[:width], moments.inverse[:] = width, range(width), 1
    memory = Reservoir.build(Sizes(rows=capacity), capacity, True, Random.seeded(0))
    neighbors = Neighbors.build(columns, memory, (np.inf,), 0.0)
    for point in points[:rows]:
        columns.point[:width] = point
        neighbors.learn(columns, 0, 1.0, 1.0)
    for point in points[rows - 10 :]:
        columns.point[:width] = point
        neighbors.predict(columns, moments, np.zeros((1, 1)))
        gaps = abs(points[:rows][::-1][:capacity] - point)
        distances = np.where(gaps < 1e100, np.minimum(gaps, 6), 1).sum(axis=1)
        assert neighbors.ages[:, 0].tolist() == distances.argsort()[:5].tolist()


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
@pytest.mark.parametrize("cls", [tracking.TrackingClassifier, tracking.ConvergingRegressor])
def test_the_rows_that_a_model_has_room_for_are_all_that_it_can_use(cls, effort):
    model, sizes = cls(effort=effort), Sizes(features=4, rows=10**9, names=4, columns=2)
    capped, whole = (Layout.of(model._build(each)).arrays() for each in (model._room(sizes), sizes))
    assert {path: capped[path].shape for path in capped} == {p: whole[p].shape for p in whole}


def leaf_of(trees, tree, point):
    node = 0
    while (column := trees.columns[tree, node]) >= 0:
        node = int(trees.links[tree, node]) + (point[column] > trees.thresholds[tree, node])
    return trees.links[tree, node]


def test_a_forest_expert_is_the_mean_of_its_trees_leaves():
    _, state = trained(tracking.TrackingClassifier, CLASSES, 700)
    trees = state.experts.forest.trees
    assert not trees.is_growing()
    leaves = np.array([trees.means[tree, leaf_of(trees, tree, PROBE)] for tree in range(20)])
    expected = [leaves.mean(axis=0), leaves[:8].mean(axis=0), leaves[12:].mean(axis=0)]
    assert said_by(state)[12:15] == pytest.approx(np.array(expected))


def test_a_new_tree_has_pure_leaves_that_hold_its_window():
    model, state = trained(tracking.TrackingClassifier, CLASSES, 4100)
    state.experts.forest.due[0] = 0
    model.learn_many(X[4100:4101], CLASSES[4100:4101])
    trees, window = state.experts.forest.trees, slice(4101 - 250, 4101)
    leaves = [leaf_of(trees, 0, point) for point in X[window]]
    assert trees.means[0, leaves].tolist() == np.eye(3)[CLASSES[window]].tolist()
    assert trees.masses[0, : max(leaves) + 1].tolist() == np.bincount(leaves).tolist()
    assert max(leaves) < 70  # splits at random would need about 170 leaves


def test_a_large_tree_grows_over_several_labels_and_has_no_vote_meanwhile():
    model, state = trained(tracking.TrackingClassifier, CLASSES, 4100)
    forest, trees = state.experts.forest, state.experts.forest.trees
    forest.due[:], forest.due[19] = np.inf, 0
    model.learn_many(X[4100:4101], CLASSES[4100:4101])
    model.predict_one(dict(enumerate(PROBE)))
    others = [trees.means[tree, leaf_of(trees, tree, PROBE)] for tree in range(12, 19)]
    assert trees.is_growing()
    assert said_by(state)[14] == pytest.approx(np.mean(others, axis=0))
    model.learn_many(X[4101:4150], CLASSES[4101:4150])
    leaves = [leaf_of(trees, 19, point) for point in X[101:4101]]
    assert not trees.is_growing()
    assert (trees.means[19, leaves].argmax(axis=1) == CLASSES[101:4101]).mean() > 0.99


def test_trees_split_on_whether_a_feature_is_there():
    model = tracking.TrackingClassifier()
    for t, noise in enumerate(X[:400, 0]):
        model.learn_one({"noise": noise} | ({"flag": 1} if t % 3 else {}), t % 3 > 0)
    model.predict_one({"noise": 3.0})
    state = model._state
    assert MISSING in state.experts.columns.point[:2]
    assert said_by(state)[12, 0] > 0.95


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_rounding_of_weights_does_not_split_equal_rows(outputs):
    random, columns = np.random.default_rng(0), Columns.build(1)
    columns.used[0], columns.point[0] = 1, 2.0
    memory = Reservoir.build(Sizes(outputs=outputs, rows=64), 64, True, Random.seeded(0))
    splitter = Splitter.build(columns, memory, 40, 1, Random.seeded(0))
    for row in range(64):
        value = 1.0 if outputs > 1 else random.normal()
        splitter.remember(columns, row % outputs, value, random.random())
    with np.errstate(all="ignore"):
        assert {splitter.choose(columns, np.arange(rows))[0] for rows in range(2, 65)} == {-1}


def test_recent_labels_are_moving_shares():
    _, state = trained(tracking.TrackingClassifier, CLASSES, 300)
    for expert, span in enumerate([1, 5, 100]):
        shares = np.zeros(3)
        for count, label in enumerate(CLASSES[:300], 1):
            shares += (np.eye(3)[label] - shares) / min(count, span)
        assert said_by(state)[15 + expert] == pytest.approx(shares)


def stacker_after(stacker, roots, label):
    """Give the weights after a step of the extended Kalman filter, in its information form."""
    weights, covariance = stacker.weights[:18], stacker.covariance[:, :18]
    p = softmax(weights @ roots)
    rivals = np.arange(3) != label
    margins = roots[:, label] - np.average(roots[:, rivals], axis=1, weights=p[rivals])
    covariance = covariance + 3e-4 * np.diag(0.3 - np.diag(covariance))
    curvature = (1 - p[label]) * max(p[label], 0.2)
    information = np.linalg.inv(covariance) + curvature * np.outer(margins, margins)
    step = np.linalg.solve(information, (1 - p[label]) * margins)
    return weights + 1.5e-4 * (stacker.prior - weights) + step


@pytest.mark.parametrize("label", range(3))
def test_the_stacker_is_a_softmax_that_takes_a_newton_step(label):
    model, state = trained(tracking.TrackingClassifier, CLASSES, 50)
    roots, x = state.mixer.answers[0], dict(enumerate(PROBE))
    probabilities = list(model.predict_proba_one(x).values())
    assert probabilities == pytest.approx(softmax(state.mixer.weights[:18] @ roots))
    expected = stacker_after(state.mixer, roots, label)
    model.learn_one(x, label)
    assert state.mixer.weights[:18] == pytest.approx(expected)
    shares = list(model.expert_weights.values())
    assert shares == pytest.approx([*abs(expected) / sum(abs(expected)), 0])


def test_a_late_label_judges_what_the_experts_said_at_the_time():
    model, state = trained(tracking.TrackingClassifier, CLASSES, 40)
    roots = state.mixer.answers[0].copy()
    model.learn_one(dict(enumerate(PROBE)), None, event_id="late")
    model.learn_many(X[40:60], CLASSES[40:60])
    expected = stacker_after(model._state.mixer, roots, 1)
    model.learn_one(dict(enumerate(PROBE)), 1, event_id="late")
    assert model._state.mixer.weights[:18] == pytest.approx(expected)


def test_the_regressors_mixer_takes_a_fixed_share_step():
    model, state = trained(tracking.TrackingRegressor, NUMBERS, 50)
    said, weights = state.mixer.answers[0, :, 0].copy(), state.mixer.weights.copy()
    assert state.refiner.stages[0, 0, 0] == pytest.approx(weights @ said)
    model.learn_one(dict(enumerate(PROBE)), 1.0)
    weights *= np.exp(-0.1 * np.minimum(abs(said - 1) / state.typical_error[0], 10))
    expected = 0.995 * weights / weights.sum() + 0.005 / 18
    assert list(model.expert_weights.values()) == pytest.approx([*expected, 0])


@pytest.mark.parametrize("classifies", [True, False])
def test_the_kalman_filters_take_a_textbook_step(classifies):
    cls = tracking.TrackingClassifier if classifies else tracking.TrackingRegressor
    model, state = trained(cls, CLASSES if classifies else NUMBERS, 50)
    kalman, size = state.experts.kalman, state.experts.kalman.used[0]
    weights = kalman.weights[..., :size].copy()
    covariances = kalman.covariances[:, :size, :size].copy()
    model.learn_one(dict(enumerate(PROBE)), 1, w=2)
    x = kalman.x[:size]
    y = [0, 1, 0] if classifies else (1 - state.label.mean) * state.label.inverse
    for i, noise in enumerate([1e-5] if classifies else [1e-7, 1e-5, 1e-3]):
        prior = covariances[i] + noise * np.eye(size)
        gain = prior @ x / (1 / 2 + x @ prior @ x)
        expected = weights[i] + np.outer(y - weights[i] @ x, gain)
        assert kalman.weights[i, :, :size] == pytest.approx(expected)
        assert kalman.covariances[i, :size, :size] == pytest.approx(
            prior - np.outer(gain, x @ prior)
        )


def test_a_converging_memory_is_a_uniform_sample_of_the_past():
    model = tracking.ConvergingClassifier()
    model.learn_many(np.arange(20_000.0)[:, None], np.zeros(20_000, int))
    experts = model._state.experts
    for kept, size in (
        (experts.forest.trees.splitter.points[:, 0], 4096),
        (experts.neighbors.points[0], 1000),
    ):
        assert len(set(kept)) == size
        assert np.histogram(kept, 4, (0, 20_000))[0] == pytest.approx([size / 4] * 4, rel=0.2)
