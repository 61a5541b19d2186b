import copy

import numpy as np
import pandas as pd
import pytest
from river import linear_model
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from streamshift import evaluate, imbalance
from streamshift.adapt import OnlineCorrection
from streamshift.tracking import LinearClassifier, LinearRegressor
from tests.support import state_of


def table(truth, old, rows=3000):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, rows))
    frame = pd.DataFrame({"a": a, "b": b, "old": expit(old(a, b))})
    return frame, random.random(rows) < expit(truth(a, b))


def log_loss(frame, y, model, **arguments):
    return evaluate.prequential((frame, y), model, **arguments).metrics["log_loss"]


def own_loss(frame, y):
    return -np.log(np.where(y, frame["old"], 1 - frame["old"])).mean()


def test_the_first_answers_are_the_old_models():
    binary = OnlineCorrection(LinearClassifier(), "old")
    assert binary.predict_proba_one({"old": 0.2}) == pytest.approx({True: 0.2, False: 0.8})
    several = OnlineCorrection(LinearClassifier(), {"a": "pa", "b": "pb", "c": None})
    answers = several.predict_proba_many(pd.DataFrame({"pa": [0.2], "pb": [0.5]}))
    assert answers.to_numpy()[0] == pytest.approx([0.2, 0.5, 0.3])
    assert OnlineCorrection(LinearRegressor(), 0).predict_many(np.array([[-7.5]])) == [-7.5]


def test_a_named_positive_class_has_the_rest_go_to_the_other():
    model = OnlineCorrection(LinearClassifier(), "old", positive="fraud")
    assert model.predict_proba_one({"old": 0.1}) == {"fraud": 0.1}
    assert [model.predict_one({"old": p}) for p in (0.1, 0.9)] == [None, "fraud"]
    model.learn_one({"old": 0.1}, "fine")
    assert model.predict_proba_one({"old": 0.1})["fine"] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("delay", [None, 200])
def test_it_stays_with_an_old_model_that_is_right(delay):
    frame, y = table(lambda a, b: 3 * a * b, lambda a, b: 3 * a * b)
    model = OnlineCorrection(LinearClassifier(), "old")
    assert log_loss(frame, y, model, delay=delay) < 1.01 * own_loss(frame, y)


def test_it_leaves_an_old_model_that_is_wrong():
    frame, y = table(lambda a, b: 2 * a, lambda a, b: 2 * b)
    model = OnlineCorrection(LinearClassifier(), "old")
    alone = log_loss(frame, y, LinearClassifier(), warmup=300)
    assert log_loss(frame, y, model, warmup=300) < 1.01 * alone
    assert model.departure > 0.8


def test_an_offset_mends_a_changed_level_that_the_model_cannot_see():
    frame, y = table(lambda a, b: 4 * a * b - 2, lambda a, b: 4 * a * b)
    best = own_loss(frame.assign(old=expit(4 * frame["a"] * frame["b"] - 2)), y)
    assert log_loss(frame, y, OnlineCorrection(LinearClassifier(), "old")) < 1.05 * best


def test_a_row_without_the_baseline_gets_the_models_answer_and_many_give_a_warning():
    frame, y = table(lambda a, b: a, lambda a, b: a, 300)
    model = OnlineCorrection(LinearClassifier(), "olde")
    with pytest.warns(UserWarning, match="'olde'") as caught:
        model.learn_many(frame, y)
    assert len(caught) == 1
    assert model.predict_proba_one({"a": 1.0}) == model.model.predict_proba_one({"a": 1.0})


def test_what_is_no_probability_is_refused_through_any_layer():
    model = imbalance.Balanced(OnlineCorrection(LinearClassifier(), 1))
    for y in True, False:
        model.learn_one({0: 5.0, 1: 0.5}, y)
    before, X = state_of(model), np.array([[1, 0.5], [1, 73]])
    for call in (
        lambda: model.predict_one({1: 73.0}),
        lambda: model.predict_one({1: "73.0"}),
        lambda: model.learn_one({1: 73}, True),
        lambda: model.learn_many(X, [True, False]),
        lambda: model.predict_many(sparse.csr_array(X)),
    ):
        with pytest.raises(ValueError, match="1 is 73, but it must hold a probability"):
            call()
    assert state_of(model) == before


def test_labels_that_the_baseline_cannot_be_about_are_refused():
    with pytest.raises(ValueError, match="positive="):
        OnlineCorrection(LinearClassifier(), "old").learn_one({"old": 0.5}, "fraud")
    with pytest.raises(TypeError, match="fitted classifier"):
        OnlineCorrection(LinearClassifier(), LinearRegressor())
    with pytest.raises(ValueError, match="for a classifier"):
        OnlineCorrection(LinearRegressor(), {"a": "pa", "b": None})


def test_the_baseline_is_found_again_after_it_has_lost_its_slot():
    model = OnlineCorrection(LinearRegressor(max_features=20), "old")
    with pytest.warns(UserWarning, match="max_features|baseline"):
        model.learn_many(pd.DataFrame({"id": [f"n{n}" for n in range(900)]}), np.zeros(900))
    assert "old" not in model._space.features.numbers
    assert model.predict_many(pd.DataFrame({"id": [f"n{n}" for n in range(900)]})).max() == 0
    model.learn_many(pd.DataFrame({"old": np.full(400, 5.0)}), np.full(400, 5.0))
    assert model.predict_one({"old": 50.0}) > 20


@pytest.mark.parametrize("kind", ["scikit-learn", "River", "ours"])
def test_a_fitted_baseline_answers_first_learns_nothing_and_survives_a_clone(kind):
    frame, y = table(lambda a, b: 2 * a, lambda a, b: a, 200)
    frame, x = frame.drop(columns="old"), {"a": 0.5, "b": 0.1}
    if kind == "scikit-learn":
        old = LogisticRegression().fit(frame, y)
        first = old.predict_proba(pd.DataFrame([x]))[0, 1]
    else:
        old = linear_model.LogisticRegression() if kind == "River" else LinearClassifier()
        old.learn_many(frame, pd.Series(y))
        first = old.predict_proba_one(x)[True]
    model = OnlineCorrection(LinearClassifier(), old)
    model.learn_many(frame, ~y)
    assert model.predict_proba_one(x)[True] < 0.5 < first
    assert copy.deepcopy(model).predict_proba_one(x) == model.predict_proba_one(x)
    fresh = imbalance.Balanced(model).clone().model
    assert fresh.predict_proba_one(x)[True] == pytest.approx(first)


def test_a_late_label_judges_the_offset_that_its_row_got():
    """The level wanders, so an offset that has seen the labels just before a row looks too good."""
    random, rows = np.random.default_rng(0), 8000
    a, levels = random.normal(size=rows), np.repeat(random.normal(0, 2, rows // 200), 200)
    frame, y = pd.DataFrame({"a": a, "old": expit(a / 2)}), random.random(rows) < expit(a + levels)
    model = OnlineCorrection(LinearClassifier(), "old")
    assert log_loss(frame, y, model, delay=600) < 1.16 * own_loss(frame, y)
