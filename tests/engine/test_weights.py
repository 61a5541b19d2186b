"""Where a learner chooses its own steps, only ratios of weights count."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamshift import tracking
from streamshift._engine.weights import WeightScale
from tests.support import answers, is_all_ours, messy_rows, numbers_in, public_estimators

SELF_TUNING = [
    model
    for model in filter(is_all_ours, public_estimators())
    if not any(layer._has_fixed_steps for layer in model._layers())
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("template", SELF_TUNING, ids=str)
@settings(max_examples=3)
@given(power=st.integers(-20, 20))
def test_a_factor_that_rounds_nothing_changes_no_bit(template, power):
    given = []
    for factor in 1.0, 2.0**power:
        model, rows = template.clone(), messy_rows(template, 60)
        for t, (x, y) in enumerate(rows):
            model.learn_one(x, y, w=factor * (1 + t % 3))
        given.append(list(map(numbers_in, answers(model, rows[:1]))))
    assert given[0] == given[1]


@pytest.mark.parametrize(
    "cls",
    [
        tracking.LinearClassifier,
        tracking.LinearRegressor,
        tracking.TrackingClassifier,
        tracking.TrackingRegressor,
    ],
)
@settings(max_examples=5)
@given(exponent=st.floats(-6, 6))
def test_any_factor_leaves_the_loss_within_a_hundredth(cls, exponent):
    random = np.random.default_rng(0)
    X, w = random.normal(size=(4000, 4)), random.lognormal(size=3000)
    y = X @ [2, -1, 1, 0] + random.normal(size=4000)
    losses = []
    for factor in 1, 10**exponent:
        model = cls()
        if "Regressor" in cls.__name__:
            model.learn_many(X[:3000], y[:3000], w=factor * w)
            losses.append(np.abs(model.predict_many(X[3000:]) - y[3000:]).mean())
        else:
            model.learn_many(X[:3000], y[:3000] > 0, w=factor * w)
            p = model.predict_proba_many(X[3000:])[np.arange(1000), (y[3000:] > 0).astype(int)]
            losses.append(-np.log(p).mean())
    assert losses[1] == pytest.approx(losses[0], rel=0.01)


def test_a_step_that_the_user_fixed_is_multiplied_by_the_weight():
    model = tracking.LinearRegressor(tracking.Constant(0.125), scale=False, intercept=False)
    model.learn_one({"km": 1}, 1, w=4)
    assert model.weights == {"km": 0.5}


@pytest.mark.parametrize("place", [0, 1, 50])
def test_one_wild_weight_leaves_no_trace(place):
    scale = WeightScale.build()
    given = [scale.relative(1e9 if t == place else 3.0, True) for t in range(60)]
    assert given[:place] + given[place + 1 :] == [1.0] * 59
    assert scale.relative(6.0, True) == pytest.approx(2, rel=0.02)


def test_a_regressors_answers_follow_its_weights_however_far_out():
    km, model = np.random.default_rng(0).exponential(5, 20_000), tracking.LinearRegressor()
    model.learn_many(km[:, None], 2 * km)
    assert model.predict_one({0: 200}) == pytest.approx(200 * model.weights[0] + model.bias)
    assert model.predict_one({0: 200}) == pytest.approx(400, rel=0.03)


def test_an_argument_cannot_be_changed_behind_the_models_back():
    model = tracking.LinearRegressor(tracking.Constant(0.1))
    for owner, name in (model, "step"), (model, "max_features"), (model.step, "size"):
        with pytest.raises(AttributeError, match=f"{name} is fixed.*clone"):
            setattr(owner, name, 5)
    assert model.step.size == 0.1
