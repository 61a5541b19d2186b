"""The compiled functions that stand in front of the three methods for one event."""

import gc
import inspect
import pickle
import subprocess
import sys
from typing import NamedTuple

import pytest

from streamshift import tracking
from streamshift._engine import Regressor, layer
from streamshift._engine.compiler import jit

pytestmark = pytest.mark.skipif(not jit.ENABLED, reason="compilation is switched off")

ROW = {"km": 2.5, "town": "Brook"}


@pytest.fixture
def model():
    model = tracking.LinearClassifier()
    for label in ["late", "early"] * 10:
        model.learn_one(ROW, label)
    return model


def python_calls(function, *arguments):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    function(*arguments)
    sys.setprofile(None)
    return names


def test_plain_calls_run_no_python(model):
    assert python_calls(model.learn_one, ROW, "late") == []
    assert python_calls(model.predict_one, ROW) == python_calls(model.predict_proba_one, ROW) == []
    assert "learn_one" in python_calls(model.learn_one, ROW, "late", 2.0)


def test_they_answer_and_learn_as_the_methods_behind_them_do(model):
    twin = pickle.loads(pickle.dumps(model))
    for km in range(50):
        x, y = {"km": km % 7, f"word {km % 9}": 1}, [None, "late", "lost"][km % 3]
        assert model.predict_proba_one(x) == twin.predict_proba_one(x=x)
        assert model.predict_one(x) == twin.predict_one(x=x)
        assert model.learn_one(x, y) is twin.learn_one(x, y=y) is None


def test_they_keep_no_reference_and_lose_none(model):
    bad = {"km": []}
    watched = ROW, bad, model, model._session, model._session.permit, model.classes[0]
    gc.collect()
    before = list(map(sys.getrefcount, watched))
    blocks = sys.getallocatedblocks()
    for _ in range(2000):
        model.learn_one(ROW, "late")
        model.predict_one(ROW)
        model.predict_proba_one(ROW)
        with pytest.raises(TypeError):
            model.predict_proba_one(bad)
    gc.collect()
    after = list(map(sys.getrefcount, watched))
    assert after == before
    assert sys.getallocatedblocks() - blocks < 1000


def test_they_look_like_the_methods(model):
    assert list(inspect.signature(model.learn_one).parameters)[:3] == ["x", "y", "w"]
    assert inspect.getdoc(model.predict_one).startswith("Give the most probable class")
    assert pickle.loads(pickle.dumps(model.predict_one))(ROW) == model.predict_one(ROW)
    with pytest.raises(TypeError, match="missing 1 required"):
        model.predict_one()
    with pytest.raises(AttributeError, match="_session"):
        type(model).predict_one(object(), ROW)


@layer
class Fussy(NamedTuple):
    def predict(self, row, out):
        if row.values[0] < 0:
            raise ValueError("negative")

    def learn(self, row, y, w):
        if y < 0:
            raise ValueError("negative")


class FussyRegressor(Regressor):
    def __init__(self, max_features=10, max_pending=10):
        super().__init__(max_features, max_pending)

    def _build(self, sizes):
        return Fussy()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_learners_failure_is_raised():
    model = FussyRegressor()
    model.learn_one({"a": 1}, 1)
    with pytest.raises(RuntimeError, match="A compiled learner failed"):
        model.learn_one({"a": 1}, -1)
    with pytest.raises(RuntimeError, match="A compiled learner failed"):
        model.predict_one({"a": -1})


LATER_CALLS = """
import numpy as np, pandas as pd, scipy.sparse
from streamshift import tracking
from streamshift._engine import cache

model = tracking.TrackingClassifier()
model.predict_one({"a": 1})
cache.DiskCache.load_overload = None  # all compiling begins by looking there
for i in range(1200):
    model.learn_one({"a": i % 7, "town": f"t{i % 5}", "note": f"some words {i} here"}, i % 3)
frame = pd.DataFrame({"a": [1, 2], "town": ["t1", "t9"], "note": ["few words", "other words"]})
for X in frame, np.ones((2, 2), np.float32), scipy.sparse.eye_array(2, format="csr"):
    model.learn_many(X, [0, 1])
    model.predict_proba_many(X)
assert model.explain_one({"a": 1}) and model.feature_importances and model.expert_weights
"""


def test_no_call_after_the_first_answer_compiles():
    subprocess.run([sys.executable, "-c", LATER_CALLS], check=True)
