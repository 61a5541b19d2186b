import math
import pickle

import numpy as np
import pytest
from river import base, linear_model, preprocessing
from scipy.special import softmax

from streamshift import evaluate, imbalance, monitor, tracking
from tests.imbalance.plain import Descent, standardized
from tests.support import answers, as_rows


def rare(shares, count=8000, seed=0):
    """Class k lies 2.5 along feature k. Each row of `shares` is one stretch of the stream."""
    random, shares = np.random.default_rng(seed), np.atleast_2d(shares)
    y = np.concatenate([random.choice(len(p), count // len(shares), p=p) for p in shares])
    return random.normal(size=(count, 3)) + 2.5 * np.eye(3)[y], y


def balanced(*arguments, **keywords):
    return imbalance.Balanced(tracking.LinearClassifier(), *arguments, **keywords)


def score(model, data):
    return evaluate.prequential(data, model).metrics["balanced_accuracy"]


class Spy(base.Classifier):
    def __init__(self):
        self.rows = []

    def learn_one(self, x, y):
        self.rows.append((x, y))

    def predict_proba_one(self, x):
        return {}

    def copies(self, rows):
        originals = {tuple(x.items()) for x, _ in rows}
        return [(x, y) for x, y in self.rows if tuple(x.items()) not in originals]


def test_the_correction_is_the_plain_one():
    X, y = rare([0.8, 0.15, 0.05], 300)
    y[:3] = range(3)
    rows, model = as_rows(X, y), balanced(memory=50)
    given, advice = answers(model, rows), answers(tracking.LinearClassifier(), rows)
    counts, linear, trust = np.zeros(3), Descent.linear(3, 3), Descent(1.0, 0.4)
    for t, (before, after) in enumerate(standardized(X)):
        n, known, size = np.maximum(counts, 1), min(max(t, 1), 3), min(t + 1, 3)
        p = np.r_[[*advice[t].values()] or 1.0, np.zeros(3 - known)] / n
        evidence = np.log(p / p.sum() + 0.002 / size)
        if t >= 3:
            expected = softmax(trust.weights * evidence + linear.weights @ before)
            assert [*given[t].values()] == pytest.approx(expected)
        error = np.zeros(3)
        scores = trust.weights * evidence + linear.weights @ after + np.log(n)
        error[:size] = np.eye(3)[y[t], :size] - softmax(scores[:size])
        linear.step(np.outer(error * [size > 2, 1, 1], after))
        trust.step(error @ evidence)
        counts = 0.98 * counts + np.eye(3)[y[t]]
    assert [*model.class_shares.values()] == pytest.approx(counts / counts.sum())
    assert model.seen == model.trained == dict(enumerate(np.bincount(y)))


@pytest.mark.parametrize("method", ["correct", "undersample", "smote"])
def test_two_rare_classes_are_found(method):
    data = rare([0.98, 0.01, 0.01])
    assert score(tracking.LinearClassifier(), data) + 0.08 < score(balanced(method), data) > 0.85


def test_it_follows_a_minority_that_changes():
    X, y = rare([[0.99, 0.01], [0.01, 0.99]], 12_000)
    right = evaluate.prequential((X, y), balanced()).predictions == y
    for half in slice(0, 6000), slice(6000, None):
        assert min(right[half][y[half] == k].mean() for k in (0, 1)) > 0.85


def test_around_a_river_model():
    theirs = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    data = rare([0.98, 0.02], 3000)
    assert score(theirs.clone(), data) < 0.7 < 0.9 < score(imbalance.Balanced(theirs), data)


@pytest.mark.parametrize("method", ["undersample", "clones", "smote", dict])
def test_sampling_evens_out_what_is_taught(method):
    X, y = rare([0.9, 0.1], 1500)
    model = imbalance.Balanced(Spy(), method)
    model.learn_many(X, y)
    assert model.seen == dict(enumerate(np.bincount(y)))
    assert model.trained == dict(enumerate(np.bincount([y for _, y in model.model.rows])))
    assert model.trained[1] == pytest.approx(model.trained[0], rel=0.25)
    assert (model.trained[0] < 300) == (method == "undersample")


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_no_label_that_is_taught_tells_of_the_next(share):
    """The default model would learn that, and pay less heed to the features."""
    model = imbalance.Balanced(Spy(), "clones")
    model.learn_many(*rare([1 - share, share], 5000))
    labels = np.array([y for _, y in model.model.rows[1000:]])
    assert abs(np.corrcoef(labels[1:], labels[:-1])[0, 1]) < 0.2


def test_a_class_of_one_in_a_hundred_is_taught_half_of_the_time():
    model = balanced("smote")
    model.learn_many(*rare([0.99, 0.01], 50_000))
    assert model.trained[1] / sum(model.trained.values()) == pytest.approx(0.5, abs=0.05)


def teach(method, rare_xs):
    """Give the copies that are made of some rare rows."""
    common = [({"a": -9.0 + t % 19, "b": 9.0 - t % 19}, "common") for t in range(19)]
    rows = [row for x in rare_xs for row in [*common, (x, "rare")]]
    model = imbalance.Balanced(Spy(), method)
    answers(model, rows)
    copies = [x for x, y in model.model.copies(rows) if y == "rare"]
    assert len(copies) > 100
    return copies


def test_clones_get_noise_on_numbers_only():
    copies = teach("clones", [{"a": 0.0, "town": "Aberly"}] * 30)
    assert np.std([x["a"] for x in copies]) == pytest.approx(0.3 * 5.3, rel=0.15)
    assert {(*x, x["town"]) for x in copies} == {("a", "town", "Aberly")}


def test_smote_stays_between_near_rows():
    line = [
        {"a": side * (5 + t / 20), "b": side * (5 + t / 20)} for t in range(15) for side in (1, -1)
    ]
    late = teach("smote", line)[-100:]  # when each side has five neighbors
    assert all(x["a"] == pytest.approx(x["b"]) and 5 <= abs(x["a"]) <= 5.7 for x in late)
    assert len({x["a"] for x in late}) == 100


def test_the_users_invariance_makes_the_copies():
    copies = teach(lambda x: {"a": x["b"], "b": x["a"]}, [{"a": 1.0, "b": 2.0}] * 10)
    assert {(x["a"], x["b"]) for x in copies} == {(2, 1)}
    with pytest.raises(TypeError, match="must return a dict"):
        teach(len, [{"a": 1.0}] * 2)


def test_costs_give_the_cheapest_answer():
    X, y = rare([0.8, 0.15, 0.05], 1000)
    table = np.array([[0, 1, 0.2], [1, 0, 1], [20, 20, 0]])
    priced, plain = balanced(costs={2: 20, (0, 2): 0.2}), balanced(costs={0: 1})
    for model in priced, plain:
        model.learn_many(X, y)
    chances = plain.predict_proba_many(X)
    assert chances.mean(axis=0) == pytest.approx(np.bincount(y) / 1000, abs=0.03)
    assert priced.predict_many(X).tolist() == (chances @ table).argmin(axis=1).tolist()


@pytest.mark.parametrize("method", ["correct", "undersample", "smote"])
@pytest.mark.parametrize("y", [["a"] * 300, ["b"] + ["a"] * 299])
def test_one_class_or_a_class_seen_once(method, y):
    model = balanced(method)
    given = answers(model, as_rows(rare([1.0], 300)[0], np.array(y)))
    assert [sum(p.values()) for p in given[1:]] == pytest.approx(np.ones(299))
    assert model.trained["a"] > 0
    assert model.trained.get("b", 0) <= 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"costs": {"fraud": -1}}, "The cost of 'fraud' must be a finite number of at least 0"),
        ({"costs": {"fraud": math.nan}}, "The cost of 'fraud'"),
        ({"costs": [1, 2]}, "costs must be a dict"),
        ({"costs": {1: 2}, "method": "smote"}, "Omit method"),
        ({"method": "over"}, "method must be"),
        ({"memory": 0}, "memory must be"),
        ({"model": tracking.LinearRegressor()}, "wraps a River classifier"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        imbalance.Balanced(**{"model": tracking.LinearClassifier()} | arguments)


def test_the_memory_follows_the_rarity():
    X, y = rare([0.9998, 0.0002], 300_000)
    model = balanced()
    assert score(balanced(memory=500), (X, y)) + 0.04 < score(model, (X, y)) > 0.9
    assert model.class_shares[1] == pytest.approx(0.0002, rel=0.5)


def test_a_very_rare_class_does_not_slow_the_shares_of_the_others():
    model = balanced()
    model.learn_many(*rare([0.8, 0.1998, 0.0002], 50_000))
    model.learn_many(*rare([0.2, 0.8], 2000))
    assert model.class_shares[0] == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    ("key", "label"),
    [("1", 1), (1, "1"), ("true", True), ("1.0", 1), ("Fraud", "fraud"), ((0, "1"), 1)],
)
def test_a_cost_that_misses_its_class_only_by_type_is_refused(key, label):
    model = monitor.AccuracyEstimator(balanced(costs={key: 200}))
    model.learn_one({"a": 0.0}, 0)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=f"Write {label!r} in costs"):
        model.learn_one({"b": 1.0}, label)
    with pytest.raises(ValueError, match="would never apply"):
        model.learn_many(np.ones((1, 1)), [label])
    assert pickle.dumps(model) == before
    trained = tracking.LinearClassifier()
    trained.learn_one({"a": 1.0}, label)
    with pytest.raises(ValueError, match="would never apply"):
        imbalance.Balanced(trained, costs={key: 200})


def test_costs_change_only_through_a_clone():
    X, y = rare([0.95, 0.05], 1000)
    model = balanced(costs={1: 1})
    model.learn_many(X, y)
    for change in lambda costs: costs.update({1: 200}), lambda costs: costs.pop(1):
        with pytest.raises(TypeError, match="cannot be changed"):
            change(pickle.loads(pickle.dumps(model)).costs)
    dearer = model.clone({"costs": {1: 200}}, include_attributes=True)
    assert dearer.predict_many(X).sum() > 2 * model.predict_many(X).sum()
