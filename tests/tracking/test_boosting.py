"""The kernels of the boosted trees, each against a plain version."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.special import softmax

from streamshift import tracking
from streamshift.tracking.boosting import grower as stages
from streamshift.tracking.boosting.oblivious import MASS, VALUE
from streamshift.tracking.boosting.splits import WIDTH
from streamshift.tracking.boosting.window import BINS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 4)).round(3)
TOWNS = RANDOM.integers(20, size=3000)
NUMBERS = X[:, 0] * X[:, 1] + (TOWNS % 3 == 0) + 0.1 * RANDOM.normal(size=3000)
LABELS = {
    "number": NUMBERS.tolist(),
    "two classes": (NUMBERS[0] < NUMBERS).astype(int).tolist(),
    "three classes": [0, 1, 2, *np.digitize(NUMBERS[3:], [0, 1]).tolist()],
}


def row(t):
    return dict(enumerate(X[t].tolist())) | {"town": f"town {TOWNS[t]}"}


def learning(task):
    """Yield a model and its trees after each row."""
    model = tracking.TrackingRegressor() if task == "number" else tracking.TrackingClassifier()
    for t, y in enumerate(LABELS[task]):
        model.learn_one(row(t), y, w=1 + t % 2)
        yield t, model, model._state.refiner.trees


def first(task, condition):
    return next((t, m, trees) for t, m, trees in learning(task) if t > 1200 and condition(trees))


def leaves_of(trees, tree, values):
    depth = trees.depth[0]
    at = values[trees.inputs[:depth, tree]].T
    inside = ~(at <= trees.lows[:depth, tree]) & (at <= trees.highs[:depth, tree])
    return inside @ 2 ** np.arange(depth)


def scores_of(trees, count, values):
    parts = [trees.leaves[t, leaves_of(trees, t, values), :, VALUE] for t in range(count)]
    return trees.prior + sum(parts, np.zeros((values.shape[1], 1)))


def derivatives(booster, scores, rows):
    labels = booster.window.labels
    w = labels.weights[:rows, None]
    if not booster.grower.derivatives.classifies:
        limit = 3 * booster.grower.totals[0] / booster.grower.totals[1]
        return w * np.clip(labels.values[:rows, None] - scores, -limit, limit), w
    p = softmax(scores, axis=1)
    return w * (np.eye(p.shape[1])[labels.outputs[:rows]] - p), w * p * (1 - p)


@pytest.mark.parametrize("task", LABELS)
def test_stored_scores_are_those_of_the_growing_trees_and_a_leaf_is_a_newton_step(task):
    def is_filling(trees):
        return (
            trees.grower.progress[:2].tolist() == [stages.FILL, 0] and trees.grower.trees.size > 9
        )

    _, _, booster = first(task, is_filling)
    grower, rows = booster.grower, booster.window.labels.added[0]
    trees, values, count = grower.trees, booster.window.values[:, :rows], grower.trees.size[0]
    scores = scores_of(trees, count, values)
    assert pytest.approx(scores) == grower.scores[:, :rows].T
    gradients, curvatures = derivatives(booster, scores, rows)
    leaves, output = leaves_of(trees, count, values), len(trees.prior) - 1
    grower.fill(booster.window)
    G, H = (
        np.bincount(leaves, each[:, output], 2 ** trees.depth[0])
        for each in (gradients, curvatures)
    )
    expected = grower.settings.rate * np.clip(G / (H + 3), -4, 4)
    assert trees.leaves[count, : len(G), output, VALUE] == pytest.approx(expected, abs=1e-5)
    assert trees.leaves[count, : len(G), output, MASS] == pytest.approx(H + 3, rel=1e-4)


def test_the_best_split_is_the_one_that_a_full_search_finds():
    _, _, booster = first("number", lambda trees: True)
    finder, random = booster.grower.finder, np.random.default_rng(1)
    bins, g, h = random.integers(12, size=(500, WIDTH)), random.normal(size=500), random.random(500)
    g += 0.5 * (bins[:, 2] == 7) + 0.4 * (bins[:, 5] > 3)
    finder.size[0], finder.bins[:500], finder.is_category[:] = 500, bins, np.arange(WIDTH) < 3
    finder.packed[:500] = np.round(g / 500 * 2**24) * 2**24 + h / 500 * 2**20
    finder.nodes[:500], finder.chosen[:500], nodes = 0, np.arange(500), np.zeros(500, int)
    finder.accumulate(500, 0, 1)

    def inside(column, cut):
        return bins[:, column] == cut if column < 3 else bins[:, column] <= cut

    def gain(split):
        children = 2 * nodes + inside(*split)
        return (np.bincount(children, g) ** 2 / (np.bincount(children, h) + 5)).sum()

    for level in range(4):
        best = max(itertools.product(range(WIDTH), range(12)), key=gain)
        assert finder.best(level, 5 / 500)[:2] == best
        finder.divide(level, best[0], best[1] if best[0] < 3 else 0, best[1])
        nodes = 2 * nodes + inside(*best)


def test_edges_are_quantiles_in_which_a_common_value_has_one_bin():
    model, values = tracking.TrackingRegressor(), np.where(TOWNS < 15, 0, X[:, 0])
    model.learn_many(values[:, None], NUMBERS)
    window = model._state.refiner.trees.window
    window.rebin(0)
    rows, edges = window.labels.added[0], window.edges[0]
    assert (
        window.bins[0, :rows].tolist() == np.searchsorted(edges, window.values[0, :rows]).tolist()
    )
    counts = np.sort(np.bincount(window.bins[0, :rows], minlength=BINS))
    assert counts[0] > 0
    assert counts[-2] < 3 * np.count_nonzero(values) / BINS < 0.7 * rows < counts[-1]


@pytest.mark.parametrize("task", LABELS)
def test_the_answering_leaves_go_on_learning(task):
    t, model, booster = first(task, lambda trees: 0 < trees.grower.trees.size < 20)
    trees, point, y = booster.answering, booster.inputs.point, LABELS[task][t + 1]
    model.predict_one(row(t + 1))
    count, k = trees.size[0], len(trees.prior) - 1 if task == "number" else 1
    scores = scores_of(trees, count, point[:, None])[0]
    assert model._state.refiner.stages[0, 1] == pytest.approx(scores)
    found = np.arange(count), trees.found[:count].copy(), k
    before, rate = trees.leaves[found].copy(), booster.grower.settings.rate
    trees.nudge(k, 0.7, 0.2, rate)
    steps = rate / before[:, MASS]
    expected = before[:, VALUE] + steps * 0.7 / (1 + 0.2 * steps.sum())
    assert trees.leaves[found] == pytest.approx(np.c_[expected, before[:, MASS] + 0.2])
    before = trees.leaves.copy()
    model.learn_one(row(t + 1), y)
    assert (trees.leaves != before).any()


def test_a_row_keeps_the_target_mean_that_it_had_on_arrival():
    model, y = tracking.ConvergingRegressor(), np.array(LABELS["number"])
    for t in range(400):
        model.learn_one(row(t), None, event_id=t)
        if t >= 50:
            model.learn_one(None, y[t - 50], event_id=t - 50)
    booster = model._state.refiner.trees
    skipped = 350 - booster.window.labels.added[0]  # until the label had varied
    learnt = np.arange(skipped, 349 - 50)
    gaps = y[learnt] - y[learnt].cumsum() / np.arange(1, len(learnt) + 1)
    own = gaps[TOWNS[learnt] == TOWNS[349]]
    stored = booster.window.values[booster.inputs.of_means[0], 349 - skipped]
    assert stored == pytest.approx(own.sum() / (len(own) + 4), rel=1e-5)


def test_a_model_that_is_saved_at_any_stage_goes_on_exactly():
    twins = {}
    for t, model, trees in itertools.islice(learning("three classes"), 1500):
        for twin in twins.values():
            twin.learn_one(row(t), LABELS["three classes"][t], w=1 + t % 2)
        if t > 300 and trees.grower.stage() not in twins:
            twins[trees.grower.stage()] = pickle.loads(pickle.dumps(model))
    assert len(twins) >= 4
    assert {pickle.dumps(twin) for twin in twins.values()} == {pickle.dumps(model)}


@pytest.mark.parametrize("age", [70, 400, 900, 3000])
@pytest.mark.parametrize("classes", [3, 40])
def test_the_trees_stay_in_bounds_whenever_more_classes_come(age, classes):
    X = np.random.default_rng(0).normal(size=(age + 200, 3))
    model = tracking.TrackingClassifier()
    model.learn_many(X[:age], 1 * (X[:age, 0] > 0))
    for start in range(age, len(X), 50):
        model.learn_many(X[start : start + 50], np.arange(50) % classes)
        twin = pickle.loads(pickle.dumps(model))  # which checks every index
        assert (twin.predict_proba_many(X[:5]) == model.predict_proba_many(X[:5])).all()
