"""Ids, the limits on memory, and threads."""

import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from river import dummy

from streamshift import evaluate, tracking
from streamshift._engine import bulk
from streamshift.evaluate import loop, memory
from streamshift.stream import datasets as our_datasets

MODELS = {"linear": tracking.LinearClassifier()}


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.setattr(our_datasets, "_CELLS", 10_000)
    a = np.random.default_rng(0).normal(size=3000)
    names = [f"u{row}" for row in range(3000)]
    return pd.DataFrame({"id": names, "customer": names[:1500] * 2, "a": a, "y": a > 0})


@pytest.fixture(params=["frame", "file"])
def data(request, frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return frame if request.param == "frame" else tmp_path / "rows.csv"


def test_compare_leaves_out_an_id_but_not_a_category_that_comes_back(data):
    with pytest.warns(UserWarning, match="'id' has a new value in nearly every row, so it is left"):
        duel = evaluate.compare(data, MODELS, target="y")
    without = evaluate.compare(data, MODELS, target="y", ignore="id")
    assert duel["linear"].model.weights == without["linear"].model.weights
    assert ("customer", "u7") in duel["linear"].model._space.features.keys


def test_prequential_only_warns_and_rivers_models_are_left_alone(frame):
    with pytest.warns(UserWarning, match="'id' .* Name it in ignore="):
        result = evaluate.prequential(
            frame[:1100], tracking.LinearClassifier(), target="y", ignore="customer"
        )
    assert ("id", "u7") in result.model._space.features.keys
    with warnings.catch_warnings(action="error"):
        evaluate.compare(frame, {"prior": dummy.PriorClassifier()}, target="y", alarms=False)


def test_an_id_is_refused_as_the_key_and_as_the_target(data):
    with pytest.raises(ValueError, match="The key 'id' has a new value"):
        evaluate.compare(data, MODELS, target="y", key="id")
    with pytest.raises(ValueError, match="if it is an id, choose another target"):
        evaluate.compare(data, MODELS, target="id")


def test_a_run_stops_when_its_models_are_too_large(frame, monkeypatch):
    monkeypatch.setattr(memory, "MAX_MODEL_BYTES", 200_000)
    monkeypatch.setattr(memory, "MAX_KEYED_BYTES", 2_000_000)
    with pytest.raises(ValueError, match=r"2 classes .* Name 'customer', which has the most, in"):
        evaluate.compare(frame, MODELS, target="y", ignore="id")
    with pytest.raises(ValueError, match=r"The models of \d\d keys"):
        evaluate.compare(frame, MODELS, target="y", ignore="id", key="customer")


@pytest.mark.parametrize("key", [None, "shop"])
def test_models_and_keys_learn_at_the_same_time_with_the_same_result(frame, monkeypatch, key):
    frame = frame[["a", "y"]][:800].assign(shop=[1, 2] * 400)
    models = MODELS if key else MODELS | {"twin": tracking.LinearClassifier()}
    monkeypatch.setattr(loop.os, "cpu_count", lambda: 1)
    serial = evaluate.compare(frame, models, target="y", key=key, alarms=False)
    both, has_met, run = threading.Barrier(2, timeout=30), threading.Event(), bulk.run

    def meet(session, table, *arguments):
        if len(table) and not has_met.is_set():
            both.wait()
            has_met.set()
        return run(session, table, *arguments)

    monkeypatch.setattr(loop.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(bulk, "run", meet)
    threaded = evaluate.compare(frame, models, target="y", key=key, alarms=False)
    assert threaded["linear"].metrics == serial["linear"].metrics
