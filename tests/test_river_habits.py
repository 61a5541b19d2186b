"""What code that was written for River's own models expects of ours."""

import pickle

import numpy as np
import pytest
from river import compose, linear_model, optim

from streamshift import active, imbalance, semi, tracking
from streamshift.tracking import Constant, LinearClassifier, LinearRegressor
from tests.support import answers, messy_rows, public_estimators

RAW = {"scale": False, "intercept": False}


@pytest.mark.parametrize("change", [Constant(0.25), {"size": 0.25}])
@pytest.mark.parametrize(
    "make", [LinearRegressor, lambda *a, **k: tracking.TD(*a, discount=0, **k)]
)
def test_a_new_step_takes_effect_at_once_and_keeps_the_weights(make, change):
    step = Constant(0.5)
    pipeline = compose.Discard("id") | ("model", model := make(step, **RAW))
    keywords = {"done": True} if isinstance(model, tracking.TD) else {}
    model.learn_one({"x": 1}, 8, **keywords)
    pipeline.mutate({"model": {"step": change}})
    pickle.loads(pickle.dumps(model)).learn_one({"x": 1}, 8)
    model.learn_one({"x": 1}, 8, **keywords)
    assert (model.weights, model.step.size, step.size) == ({"x": 5}, 0.25, 0.5)


def test_another_rule_takes_over_the_weights_even_within_a_wrapper():
    stack = active.BudgetSampler(LinearRegressor(**RAW))
    stack.learn_many(np.ones((300, 1)), np.full(300, 4.0))
    stack.mutate({"model": {"step": Constant(0.1)}})
    stack.learn_one({0: 1}, 5, w=5)
    assert stack.model.weights[0] == pytest.approx(4.5, abs=1e-3)


def test_a_new_budget_holds_from_the_next_row_on():
    sampler = active.BudgetSampler(LinearClassifier(), budget=0.5)
    rows = messy_rows(sampler, 1000)
    answers(sampler, rows)
    for budget in 0.05, 0.3:
        before = sampler.asked
        sampler.mutate({"budget": budget})
        answers(sampler, rows)
        assert sampler.asked - before == pytest.approx(1000 * budget, abs=10)


def test_it_reaches_a_river_model_below():
    model = imbalance.Balanced(linear_model.LogisticRegression(optim.SGD(0.1)))
    model.mutate({"model": {"l2": 0.5}, "costs": {True: 3}})
    assert (model.model.l2, model.costs) == (0.5, {True: 3})


@pytest.mark.parametrize(
    "model", [m for m in public_estimators() if m._mutable_attributes], ids=str
)
def test_mutating_to_the_same_values_changes_no_answer(model):
    twin, rows = model.clone(), messy_rows(model, 80)
    assert answers(model, rows) == answers(twin, rows)
    model.mutate({name: getattr(model, name) for name in model._mutable_attributes})
    assert answers(model, rows) == answers(twin, rows)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strength": 2}, "strength must be"),
        ({"seed": 1}, "not a mutable attribute of SelfTraining.*threshold, strength"),
        ({"threshold": 0.9}, "another kind of SelfTraining"),
        ({"model": {"step": {"initial": 1}}}, "not a mutable attribute of Autostep"),
        ({"model": {"step": 0.1}}, "step must be"),
    ],
)
def test_if_one_change_is_refused_none_is_made(changes, message):
    model = semi.SelfTraining(LinearClassifier())
    answers(model, messy_rows(model, 30))
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.mutate({"model": {"step": Constant()}, "strength": 0.5} | changes)
    assert pickle.dumps(model) == before


def test_a_repr_shows_the_size_of_the_step():
    assert "size=0.375" in repr(active.BudgetSampler(LinearClassifier(Constant(0.375))))
    assert "bound=0.1" in repr(compose.Discard("id") | tracking.TD())


def test_the_intercept_is_the_learnt_one_and_the_argument_survives():
    model = LinearRegressor()
    model.learn_many(np.arange(3000.0)[:, None] % 17, 2.5 * (np.arange(3000) % 17) + 4)
    assert model.intercept + 10 * model.weights[0] == pytest.approx(29, abs=0.05)
    for copy in model.clone(), pickle.loads(pickle.dumps(model)):
        assert "intercept=True" in repr(copy)
    with pytest.raises(AttributeError):
        model.intercept = 3.0


@pytest.mark.parametrize(
    "model", [LinearRegressor(), tracking.TD(discount=0.5), LinearClassifier()], ids=str
)
def test_the_lines_of_debug_one_add_up_to_the_answer(model):
    rows = messy_rows(model, 300)
    if isinstance(model, LinearClassifier):
        rows = [(x, x["a"] > 0) for x, _ in rows]
    answers(model, rows)
    x = {"a": 0.3, "town": "town 1", "never seen": 1}
    header, *lines = model.debug_one(x).splitlines()
    total = sum(float(line.split()[-1].replace(",", "")) for line in lines)
    if isinstance(model, LinearClassifier):
        assert 1 / (1 + np.exp(-total)) == pytest.approx(model.predict_proba_one(x)[True], abs=1e-4)
    else:
        assert total == pytest.approx(model.predict_one(x), abs=1e-3)
    assert header.split() == ["Name", "Value", "Weight", "Contribution"]
    assert {"a", "town=town", "Intercept"} <= {line.split()[0] for line in lines}
