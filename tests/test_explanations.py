"""Contributions and importances."""

import datetime
import itertools
import math
import pickle

import numpy as np
import pytest
from river import tree

from streamshift import active, adapt, imbalance, semi, tracking
from tests.support import answers, as_rows, messy_rows, state_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 5))
NUMBERS = 2 * X[:, 0] + X[:, 1] * X[:, 2] + (X[:, 3] > 0.5) + 0.2 * RANDOM.normal(size=len(X))
STACKS = {
    "classifier": tracking.TrackingClassifier,
    "converging regressor": tracking.ConvergingRegressor,
    "linear classifier": tracking.LinearClassifier,
    "plain descent": lambda: tracking.LinearRegressor(tracking.Constant(1e-21), scale=False),
    "balanced": lambda: imbalance.Balanced(tracking.TrackingClassifier()),
    "sampler": lambda: active.BudgetSampler(semi.SelfTraining(tracking.LinearClassifier()), 0.5),
    "scaled by domain": lambda: adapt.DomainScaler(tracking.LinearRegressor()),
}


def score(model, x, label):
    if label is None:
        return model.predict_one(x)
    chances = pickle.loads(pickle.dumps(model)).predict_proba_one(x)
    p = (chances[0] if isinstance(chances, tuple) else chances)[label]
    return math.log(p / (1 - p))


def exact_shapley(model, x, recent):
    """Try every set of features that x may give to the recent rows."""
    sets = np.array(list(itertools.product([False, True], repeat=len(x))))
    mixed = np.where(sets[:, None], x, recent).reshape(-1, len(x))
    if isinstance(model, tracking.TrackingRegressor):
        scores = model.predict_many(mixed)
    else:
        scores = np.diff(np.log(model.predict_proba_many(mixed)))
    worth = dict(zip(map(tuple, sets), scores.reshape(len(sets), -1).mean(axis=1), strict=True))
    values = np.zeros(len(x))
    for given, j in itertools.product(worth, range(len(x))):
        if not given[j]:
            gain = worth[*given[:j], True, *given[j + 1 :]] - worth[given]
            values[j] += gain / (len(x) * math.comb(len(x) - 1, sum(given)))
    return values


@pytest.mark.parametrize(
    ("cls", "y"),
    [
        (tracking.TrackingRegressor, NUMBERS),
        (tracking.TrackingClassifier, NUMBERS > 0),
        (tracking.LinearClassifier, NUMBERS > 0),
    ],
)
def test_contributions_are_near_the_exact_shapley_values(cls, y):
    model = cls()
    model.learn_many(X, y)
    exact = [exact_shapley(model, x, X[-100:]) for x in X[:15]]
    ours = [[model.explain_one(dict(enumerate(x)))[j] for j in range(5)] for x in X[:15]]
    assert np.corrcoef(np.ravel(exact), np.ravel(ours))[0, 1] > 0.96


@pytest.mark.parametrize("make", STACKS.values(), ids=STACKS)
def test_contributions_add_up_and_explaining_changes_nothing(make):
    model, twin = make(), make()
    rows = messy_rows(model, 400)
    for each in model, twin:
        answers(each, rows[:380])
    label = "yes" if isinstance(rows[0][1], str) else None
    typical = [
        score(model, x, label) - sum(model.explain_one(x, label=label).values())
        for x, _ in rows[380:]
    ]
    assert typical == pytest.approx([typical[0]] * 20, rel=1e-6, abs=1e-6)
    for x, y in rows[380:]:
        assert model.predict_one(x) == twin.predict_one(x)
        assert model.explain_one(x).keys() >= x.keys()
        assert sum(model.feature_importances.values()) == pytest.approx(1)
        for each in model, twin:
            each.learn_one(x, y)
    assert state_of(model) == state_of(twin)
    assert pickle.loads(state_of(model)).explain_one(x) == model.explain_one(x)


def test_a_linear_models_contributions_are_its_terms():
    model = tracking.LinearRegressor()
    model.learn_many(X + 100, 3 * X[:, 0] - X[:, 1])
    given = model.explain_one({0: 102, 1: 101, 2: 90, 3: 100, 4: 100, "unknown": "a"})
    assert list(given)[:2] == [0, 1]
    assert given == pytest.approx({0: 6, 1: -1, 2: 0, 3: 0, 4: 0, "unknown": 0}, abs=0.15)


def test_text_categories_dates_and_gaps_keep_the_users_names():
    model, random = tracking.TrackingClassifier(), np.random.default_rng(1)
    start = datetime.datetime(2024, 1, 1)

    def row(cause):
        words = [f"word{n}" for n in random.integers(500, size=6)]
        return {
            "note": " ".join([*words, "broken" if cause == "note" else "fine"]),
            "town": "Brook" if cause == "town" else f"town {random.integers(5)}",
            "sent": start + datetime.timedelta(int(random.integers(99)), 3600 * (cause != "sent")),
            "kg": None if cause == "kg" else random.random(),
        }

    causes = ["note", "town", "sent", "kg"]
    for cause in random.choice(causes + ["none"] * 12, 3000):
        model.learn_one(row(cause), cause != "none")
    for cause in causes:
        given = model.explain_one(row(cause))
        assert set(given) == set(causes)
        assert next(iter(given)) == cause
        assert given[cause] > 2
    assert model.feature_importances["note"] > 0.05


@pytest.mark.parametrize("cls", [tracking.TrackingClassifier, tracking.LinearClassifier])
def test_importances_follow_a_change_of_cause(cls):
    model = cls()
    model.learn_many(X[:2000], X[:2000, 1] > 0)
    assert next(iter(model.feature_importances)) == 1
    model.learn_many(X[2000:], X[2000:, 4] > 0)
    assert next(iter(model.feature_importances)) == 4


def test_the_odds_are_those_of_true_or_else_of_the_predicted_class():
    flags, words = tracking.LinearClassifier(), tracking.LinearClassifier()
    flags.learn_many(X, X[:, 0] > 0)
    words.learn_many(X, np.where(X[:, 0] > 0, "high", "low"))
    x = {0: -0.5, 1: 0, 2: 0, 3: 0, 4: 0}
    assert flags.explain_one(x)[0] < -1
    assert words.explain_one(x)[0] > 1
    assert words.explain_one(x, label="high")[0] == pytest.approx(-words.explain_one(x)[0])
    with pytest.raises(ValueError, match=r"'High'.*'high', 'low'"):
        words.explain_one(x, label="High")


@pytest.mark.parametrize("make", STACKS.values(), ids=STACKS)
def test_an_untrained_model_has_no_reasons(make):
    assert make().explain_one({"km": 3}) == {"km": 0}
    assert make().feature_importances == {}


def test_a_river_model_is_not_explained():
    model = imbalance.Balanced(tree.HoeffdingTreeClassifier())
    model.learn_one({"km": 1}, True)
    with pytest.raises(AttributeError, match="cannot explain"):
        model.explain_one({"km": 1})
    assert "Leading" not in model._repr_html_()


def test_a_notebook_shows_what_was_learnt_as_text():
    model = tracking.LinearClassifier()
    answers(model, [({"<b>": x[0], "c": x[1]}, y) for x, y in as_rows(X, X[:, 0] > 0)])
    page = model._repr_html_()
    assert "3,000" in page
    assert "False, True" in page
    assert "&lt;b&gt; (9" in page or "&lt;b&gt; (100" in page
