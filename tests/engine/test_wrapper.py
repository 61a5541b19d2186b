import pickle

import pandas as pd
import pytest
from river import base, checks, compose, dummy, forest, linear_model, naive_bayes, preprocessing
from sklearn.dummy import DummyClassifier

import streamshift
from streamshift import evaluate, tracking
from streamshift._engine.adapter import Teacher
from streamshift._engine.compiler import jit
from tests.engine.layers import Boosted
from tests.support import answers, messy_rows


class Recorder(base.Classifier):
    """Has no `w`."""

    def __init__(self):
        self.rows = []

    def learn_one(self, x, y):
        self.rows.append((x, y))

    def predict_proba_one(self, x):
        return {"never the first": 1.0} if len(self.rows) > 3 else {}


def by_hand(model, rows, factor, first):
    given = []
    for x, y in rows:
        given.append(model.predict_proba_one(x))
        if y is not None:
            model.learn_one(x, y, w=factor if given[-1].get(first, 1) < 0.5 else 1.0)
    return given


def test_a_stack_runs_compiled_and_does_what_its_layers_say():
    model = tracking.LinearClassifier(tracking.Constant(0.1))
    stack = Boosted(Boosted(model.clone(), 2), 3)
    rows = [(x, y) for x, y in messy_rows(stack, 300) if y is not None]
    assert answers(stack, rows) == by_hand(model, rows, 6.0, rows[0][1])
    assert bool(stack._is_compiled) == jit.ENABLED
    assert stack.boosts == stack.model.boosts > 50


def test_the_layers_of_a_stack_stay_alive_and_in_step():
    inner = tracking.LinearClassifier()
    rows = messy_rows(inner, 300)
    twin = tracking.LinearClassifier()
    expected = answers(twin, rows)
    given = answers(inner, rows[:100])
    stack = Boosted(Boosted(inner, 1), 1)
    for start in range(100, 300, 20):
        given += answers([stack, inner, stack.model][start % 3], rows[start : start + 20])
    assert given == expected
    assert inner.weights == twin.weights


@pytest.mark.parametrize("delay", [None, 25])
@pytest.mark.parametrize("ours", [True, False])
def test_a_stack_gives_the_same_in_bulk_and_resumes(ours, delay):
    river = preprocessing.OneHotEncoder() | naive_bayes.MultinomialNB()
    stack = Boosted(
        Boosted(tracking.LinearClassifier() if ours else compose.Select("town") | river)
    )
    rows = messy_rows(stack, 300)
    frame = pd.DataFrame([x | {"y": y} for x, y in rows])
    bulk = evaluate.prequential(frame, stack.clone(), target="y", delay=delay)
    one = evaluate.prequential(rows, stack, delay=delay)
    assert bulk.predictions.tolist() == one.predictions.tolist()
    assert bulk.model.boosts == stack.boosts
    assert answers(pickle.loads(pickle.dumps(stack)), rows) == answers(stack, rows)


def test_a_river_model_gets_the_weights():
    def river():
        return compose.Select("a") | linear_model.LogisticRegression()

    rows = [(x, x["a"] > 0) for x, _ in messy_rows(None, 200)]
    stack = Boosted(Boosted(river(), 2), 3)
    expected = by_hand(river(), rows, 6.0, first=False)
    assert answers(stack, rows) == [pytest.approx(each) for each in expected]
    assert not stack._is_compiled


def test_a_river_model_gets_labeled_rows_less_their_gaps():
    stack = Boosted(Recorder(), 1)
    stack.learn_one({"a": 1, "b": None, "c": float("nan"), "d": "text"}, "yes")
    stack.learn_one({"a": 2}, None)
    stack.learn_one({"a": 3}, None, event_id=7)
    stack.learn_one({"a": 3}, "no", event_id=7)
    assert stack.model.rows == [({"a": 1, "d": "text"}, "yes"), ({"a": 3}, "no")]
    assert stack.predict_proba_one({}) == {"yes": 0.5, "no": 0.5}


def test_a_model_with_no_weights_gets_seeded_repeats():
    def repeats(seed):
        stack = Boosted(Recorder(), 1, seed)
        for _ in range(2000):
            stack.learn_one({}, "yes", w=2.5)
        return len(stack.model.rows)

    assert repeats(0) == repeats(0) != repeats(1)
    assert repeats(0) == pytest.approx(5000, abs=250)


def test_a_w_that_river_swallows_does_not_count():
    assert Teacher.of(preprocessing.StandardScaler() | linear_model.Perceptron(), 0).passes_weights
    assert not Teacher.of(forest.ARFClassifier(), 0).passes_weights
    assert not Teacher.of(
        preprocessing.StandardScaler() | naive_bayes.GaussianNB(), 0
    ).passes_weights


def test_a_trained_river_model_brings_its_classes():
    model = dummy.PriorClassifier()
    for label in "aab":
        model.learn_one({}, label)
    assert Boosted(model).predict_proba_one({}) == pytest.approx({"a": 2 / 3, "b": 1 / 3})
    assert Boosted(model).predict_many(pd.DataFrame({"x": [1, 2]})).tolist() == ["a", "a"]


def test_a_wrapper_passes_for_what_it_wraps():
    """This leans on River's private `_last_step`."""
    for model in tracking.LinearRegressor(), compose.Select() | linear_model.LinearRegression():
        stack = Boosted(Boosted(model))
        assert isinstance(stack, base.Regressor)
        assert not isinstance(stack, base.Classifier)
    assert isinstance(compose.Select() | Boosted(Recorder()), base.Classifier)


def test_rivers_checks():
    Boosted._unit_test_params = classmethod(lambda cls: [{"model": tracking.LinearClassifier()}])
    checks.check_estimator(Boosted(Boosted(tracking.LinearClassifier())))


def test_what_cannot_be_wrapped_or_saved_is_refused(tmp_path):
    with pytest.raises(TypeError, match="wraps a River classifier or regressor"):
        Boosted(preprocessing.StandardScaler())
    with pytest.raises(TypeError, match=r"compat\.Frozen"):
        Boosted(DummyClassifier())
    for model in Boosted(Recorder()), compose.Select() | tracking.LinearClassifier():
        with pytest.raises(TypeError, match="pickle"):
            streamshift.save(model, tmp_path / "model.ssm")
    assert not list(tmp_path.iterdir())
