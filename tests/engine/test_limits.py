import datetime
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from streamshift import tracking
from tests.support import answers, messy_rows, state_of


@pytest.mark.filterwarnings("ignore:The model holds")
def test_size_levels_off_at_max_features_and_overflow_is_counted():
    model = tracking.TrackingClassifier(max_features=1000)
    sizes = []
    for t in range(12_000):
        model.learn_one({f"key {t}": 1.0}, t % 2)
        if t in (5999, 11_999):
            sizes.append(len(state_of(model)))
    assert sizes[1] <= 1.001 * sizes[0]
    assert model.dropped == {"features": 11_000, "pending": 0}


@pytest.mark.filterwarnings("ignore:The model holds")
def test_overflow_is_counted_alike_in_batches():
    model = tracking.LinearClassifier(max_features=10)
    model.learn_many(pd.DataFrame({"id": [f"id {t}" for t in range(100)]}), np.arange(100) % 2)
    assert model.dropped["features"] == 90
    assert len(model.weights) == 10


def test_the_oldest_pending_event_expires_and_its_label_is_a_new_row():
    model, twin = (tracking.TrackingClassifier(max_pending=3) for _ in range(2))
    for each in model, twin:
        answers(each, messy_rows(each, 50))
        for event_id in "abbcd":
            each.learn_one({"a": 1.0}, None, event_id=event_id)
    assert model.dropped["pending"] == 1
    model.learn_one({"a": 1.0}, "no", event_id="a")
    twin.learn_one({"a": 1.0}, "no")
    assert state_of(model) == state_of(twin)


def test_late_labels_in_batches_are_those_of_single_calls():
    one, many = (tracking.TrackingClassifier(max_pending=10) for _ in range(2))
    rows = messy_rows(one, 200)
    random = np.random.default_rng(0)
    calls = []
    for t, (x, _) in enumerate(rows):
        late = max(t - random.integers(15), 0)
        calls += [(x, None, t % 7, t), (*rows[late], 1 + (t % 5 == 0), late)]
    for x, y, w, event_id in calls:
        one.learn_one(x, y, w=w, event_id=event_id)
    X, y, w, event_ids = zip(*calls, strict=True)
    many.learn_many(pd.DataFrame(X), y, w=w, event_id=event_ids)
    assert many.dropped == one.dropped != {"features": 0, "pending": 0}
    assert answers(many, rows) == answers(one, rows)


def test_one_class_too_many_is_refused_and_changes_nothing():
    model = tracking.LinearClassifier()
    with pytest.raises(ValueError, match="1,000 classes"):
        model.learn_many(np.zeros((1001, 1)), np.arange(1001))
    assert model.classes == []
    model.learn_many(np.zeros((1000, 1)), np.arange(1000))
    before = state_of(model)
    with pytest.raises(ValueError, match="use regression"):
        model.learn_one({"new": 1}, 1000)
    assert state_of(model) == before


def test_labels_keep_their_plain_types():
    model = tracking.LinearClassifier()
    model.learn_one({}, np.True_)
    assert model.predict_proba_one({}).keys() == {True, False}
    assert model.predict_one({}) is True
    model = tracking.LinearClassifier()
    for label in 2.0, np.int8(2), np.str_("two"), (2, 2):
        model.learn_one({}, label)
    assert [type(label) for label in model.classes] == [tuple, int, str]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (tracking.LinearRegressor(), "3", "use a classifier"),
        (tracking.LinearRegressor(), float("inf"), "y is inf"),
        (tracking.LinearClassifier(), ["a"], "one class label"),
    ],
)
def test_a_bad_label_is_refused(model, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one({"a": 1}, y)
    assert model.weights == {}


def test_a_date_is_its_local_weekday_and_hour_in_a_dict_and_in_a_frame():
    times = pd.date_range("2024-03-29 09:30", periods=4, freq="D", tz="Europe/Paris")
    one, many, by_hand = (tracking.LinearRegressor() for _ in range(3))
    many.learn_many(pd.DataFrame({"at": times}), range(4))
    for y, time in enumerate(times):
        one.learn_one({"at": time.to_pydatetime()}, y)
        by_hand.learn_one({"at.weekday": (4 + y) % 7, "at.hour": 9.5}, y)
    assert state_of(one) == state_of(many) == state_of(by_hand)
    day = datetime.date(2024, 3, 29)
    assert one.predict_one({"at": day}) == one.predict_one({"at.weekday": 4, "at.hour": 0})


@pytest.mark.parametrize(
    "arguments",
    [{"max_features": 0}, {"max_pending": 1.5}, {"seed": -1}, {"seed": None}, {"seed": True}],
)
def test_bad_arguments_are_refused_by_the_constructor(arguments):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(arguments))} must be a whole"):
        tracking.TrackingRegressor(**arguments)


def run_python(script, **environment):
    command = [sys.executable, "-c", script]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_importing_the_learners_loads_no_file_or_plotting_library():
    loaded = run_python("import sys; from streamshift import tracking; print(*sys.modules)").split()
    assert not {"duckdb", "typer", "rich", "matplotlib", "jinja2", "pandas"} & set(loaded)


def test_the_interpreter_gives_the_compiled_answers():
    script = """
from streamshift import tracking
for name in "TrackingClassifier", "TrackingRegressor", "LinearRegressor":
    model = getattr(tracking, name)()
    for t in range(60):
        model.learn_one({"a": t * 7 % 11, "b": "pq"[t % 2]}, t * 7 % 11 // 4)
    x = {"a": 3, "b": "p"}
    print(model.predict_proba_one(x)[0] if hasattr(model, "classes") else model.predict_one(x))
"""
    fast, slow = (run_python(script, NUMBA_DISABLE_JIT=flag).split() for flag in "01")
    assert list(map(float, slow)) == pytest.approx(list(map(float, fast)), rel=1e-9)


def test_rivers_count_of_memory_leaves_the_compiler_out():
    model = tracking.LinearClassifier()
    model.learn_one({"a": 1.0}, True)
    assert model._raw_memory_usage < 200_000
