"""River's checks and the event contract, on every public estimator."""

import copy
import datetime
import decimal
import itertools
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import base, checks, compose, datasets

import streamshift
from streamshift._engine import asks
from streamshift._engine.compiler.handle import STATES
from streamshift._engine.layout import Layout
from tests.support import (
    answer,
    answers,
    is_all_ours,
    messy_rows,
    numbers_in,
    public_estimators,
    state_of,
)

MODELS = sorted(public_estimators(), key=repr)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=MODELS, ids=str)
def model(request):
    return request.param.clone()


@pytest.fixture
def trained(model):
    answers(model, messy_rows(model, 120))
    return model


def label_for(model):
    return next(y for _, y in messy_rows(model, 10) if y is not None)


def test_rivers_checks(model, monkeypatch):
    # River would download its multi-label data.
    pages = [(x, {"phishing": y, "old": x["age_of_domain"] > 0}) for x, y in datasets.Phishing()]
    monkeypatch.setattr(datasets.Music, "__iter__", lambda _: iter(pages))
    checks.check_estimator(model)


def test_answers_before_learning(model):
    for x in {}, {"new": 1}, {"town": "Aberly"}:
        assert all(map(math.isfinite, numbers_in(answer(model, x))))


def test_works_last_in_a_pipeline(model):
    rows = messy_rows(model, 100)
    alone, pipeline = model.clone(), compose.Discard("epoch") | model
    without = [({name: x[name] for name in x if name != "epoch"}, y) for x, y in rows]
    assert answers(pipeline, rows, w=2.0) == answers(alone, without, w=2.0)


def test_key_order_and_the_spelling_of_values_make_no_difference(model):
    rows = messy_rows(model, 200)
    gaps = [None, math.nan, pd.NA, np.float32("nan"), decimal.Decimal("NaN")]
    spelled = []
    for t, (x, y) in enumerate(rows):
        x = {"b": gaps[t % 5], "never": gaps[t % 3]} | x
        x["a"] = [float, np.float64, decimal.Decimal][t % 3](x["a"])
        x["epoch"] = [int, np.int64, np.uint32][t % 3](x["epoch"])
        x["town"] = [str, np.str_][t % 2](x["town"])
        spelled.append((dict(reversed(x.items())), gaps[t % 3] if y is None else y))
    assert answers(model.clone(), spelled) == answers(model, rows)


@pytest.mark.parametrize("size", [1, 7, 200])
def test_batches_give_the_same_model_as_single_rows(model, size):
    rows, batched = messy_rows(model, 200), model.clone()
    w = np.resize([1.0, 1.0, 0.0, 2.5], len(rows))
    X, y = pd.DataFrame([x for x, _ in rows]), pd.Series([y for _, y in rows])
    for (x, label), weight in zip(rows, w, strict=True):
        model.learn_one(x, label, w=weight)
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        batched.learn_many(X[part], y[part], w=w[part])
    more = messy_rows(model, 50, seed=1)
    assert answers(batched, more) == answers(model, more)


def test_predicting_many_rows_is_predicting_each(trained):
    if not hasattr(trained, "predict_many") or asks(trained):
        pytest.skip("each of its calls is one row")
    xs = [x | {"unseen": 1.0} for x, _ in messy_rows(trained, 30, seed=1)]
    X = pd.DataFrame(xs)
    many = trained.predict_many(X)
    each = many.to_dict("records") if many.ndim == 2 else many.tolist()
    assert each == [trained.predict_one(x) for x in xs]
    if isinstance(trained, base.Classifier | base.MultiLabelClassifier):
        assert trained.predict_proba_many(X).to_dict("records") == [answer(trained, x) for x in xs]


def test_predicting_changes_nothing(trained):
    if asks(trained):
        pytest.skip("predicting spends its budget")
    twin, before = copy.deepcopy(trained), state_of(trained)
    for _ in range(100):
        answer(trained, {"a": 5e4, "new": "value"})
    assert state_of(trained) == before or not is_all_ours(trained)
    rows = messy_rows(trained, 30, seed=1)
    for x, y in rows:
        twin.learn_one(x, y)  # with no prediction whose work could be reused
    answers(trained, rows)
    assert answers(twin, rows) == answers(trained, rows)


def test_a_label_straight_after_its_announcement_is_a_labeled_row(model):
    if model._scheduler:
        pytest.skip("its labels wait for their deadline")
    direct = model.clone()
    for t, (x, y) in enumerate(messy_rows(model, 150)):
        if y is not None:
            assert answer(model, x) == answer(direct, x)
            direct.learn_one(x, y, w=1 + t % 2)
            model.learn_one(x, None, w=1 + t % 2, event_id=f"event {t}")
            model.learn_one(x, y, event_id=f"event {t}")


def with_late_labels(model, rows, start, stop):
    given = []
    for t in range(start, stop):
        given.append(answer(model, rows[t][0]))
        model.learn_one(rows[t][0], None, event_id=t)
        if t >= 20 and rows[t - 20][1] is not None:
            model.learn_one(*rows[t - 20], event_id=t - 20)
    return given


def test_a_pickle_goes_on_exactly(model):
    rows = messy_rows(model, 400)
    with_late_labels(model, rows, 0, 200)
    copies = pickle.loads(pickle.dumps(model)), model.clone(include_attributes=True)
    expected = with_late_labels(model, rows, 200, 400)
    for each in copies:
        assert with_late_labels(each, rows, 200, 400) == expected


def test_a_saved_model_goes_on_exactly_in_a_new_process(tmp_path):
    expected = []
    for number, model in enumerate(each.clone() for each in MODELS if is_all_ours(each)):
        rows = messy_rows(model, 800)
        with_late_labels(model, rows, 0, 400)
        streamshift.save(model, tmp_path / f"{number:03}.ssm")
        expected.append(with_late_labels(model, rows, 400, 800))
    script = f"""
import pathlib, pickle, sys, streamshift
from tests.test_contract import messy_rows, with_late_labels
models = map(streamshift.load, sorted(pathlib.Path({str(tmp_path)!r}).glob("*.ssm")))
given = [with_late_labels(model, messy_rows(model, 800), 400, 800) for model in models]
sys.stdout.buffer.write(pickle.dumps(given))
"""
    root = Path(__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert pickle.loads(run.stdout) == expected


def can_be_keyed(model):
    predicts = isinstance(model, base.Classifier | base.Regressor | base.MultiLabelClassifier)
    return predicts and is_all_ours(model)


@pytest.mark.parametrize("template", list(filter(can_be_keyed, MODELS)), ids=str)
def test_keys_that_take_turns_in_one_stack_leave_no_trace_in_each_other(template):
    step, feeds = streamshift.live.KeyedStep(template), [[], []]
    for seed, feed in enumerate(feeds):
        rows = messy_rows(template, 90, seed)
        for t, (x, _) in enumerate(rows):
            feed += [{"id": t, "x": x}, {"id": t - 3, "y": rows[t - 3][1]}]
    states, given = [None, None], [[], []]
    for start in range(0, 180, 5):
        for key, feed in enumerate(feeds):
            states[key], more = step(states[key], feed[start : start + 5])
            given[key] += more
    assert given == [streamshift.live.KeyedStep(template)(None, feed)[1] for feed in feeds]
    assert sum("prediction" in each for each in given[0]) == 90


def test_threads_with_a_model_each_match_the_serial_run(model):
    streams = [messy_rows(model, 100, seed) for seed in range(4)]
    serial = [answers(model.clone(), rows) for rows in streams]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda rows: answers(model.clone(), rows), streams)) == serial


BAD_VALUES = [math.inf, -1e101, 10**400, [1], b"1", 1j, datetime.timedelta(1)]


def test_a_bad_value_is_named_and_changes_nothing(trained):
    before, y = state_of(trained), label_for(trained)
    for value in BAD_VALUES:
        x = {"a": 1.0, "new": 1.0, "culprit": value}
        for keywords in {}, {"event_id": 1}:
            for label in y, None:
                with pytest.raises((TypeError, ValueError), match="culprit"):
                    trained.learn_one(x, label, **keywords)
        with pytest.raises((TypeError, ValueError), match="culprit"):
            trained.predict_one(x)
        with pytest.raises((TypeError, ValueError), match="culprit"):
            trained.learn_many(pd.DataFrame([{"a": 2.0}, x], dtype=object), [y, y])
    assert state_of(trained) == before


def test_a_bad_weight_is_refused_and_zero_is_no_update(trained):
    before, x, y = state_of(trained), {"a": 1.0, "new": 1.0}, label_for(trained)
    for w in -2, math.nan, math.inf, None, "1":
        with pytest.raises(ValueError, match="w must be"):
            trained.learn_one(x, y, w=w)
        with pytest.raises(ValueError, match="w must be"):
            trained.learn_many(pd.DataFrame([x, x]), [y, y], w=[1, w])
    trained.learn_one(x, y, w=0)
    assert state_of(trained) == before or isinstance(trained, streamshift.tracking.TD)  # its reward


def test_no_two_fields_of_a_state_share_memory(trained):
    """Our lowering tells LLVM so."""
    for shell in getattr(trained, "_layers", list)():
        fields = [
            (f"{type(part).__name__}.{name}", value)
            for part in Layout.of(shell._state, [b.state for b in shell._session.bases]).parts
            for name, value in part._asdict().items()
            if isinstance(value, np.ndarray) and type(part) in STATES
        ]
        for (name, array), (other_name, other) in itertools.combinations(fields, 2):
            assert name == other_name or not np.may_share_memory(array, other), (name, other_name)


def test_an_unknown_keyword_is_refused(model):
    with pytest.raises(TypeError, match="weight"):
        model.learn_one({"a": 1.0}, label_for(model), weight=2)


extreme = st.one_of(st.floats(-1e100, 1e100), st.sampled_from([0.0, 1e100, -1e100, 5e-324]))
values = st.one_of(extreme, st.none(), st.booleans(), st.sampled_from("pq"))
events = st.tuples(
    st.dictionaries(st.sampled_from("abc"), values),
    st.one_of(st.none(), extreme),
    st.sampled_from([1.0, 1.0, 1e-300, 0.3, 50.0, 1e300]),
    st.sampled_from([None, None, 1, 2]),
)


@pytest.mark.parametrize("template", list(filter(is_all_ours, MODELS)), ids=str)
@given(stream=st.lists(events, min_size=5, max_size=30), repeats=st.integers(1, 8))
def test_any_allowed_events_leave_the_answers_finite(template, stream, repeats):
    model = template.clone()
    classifies = isinstance(model, base.Classifier)
    classes = 3 if getattr(model, "_multiclass", True) else 2
    for x, y, w, event_id in stream * repeats:
        label = y if y is None or isinstance(model, base.Regressor) else int(y) % classes
        model.learn_one(x or {"a": None}, label, w=w, event_id=event_id)
        numbers = numbers_in(answer(model, x))
        assert all(map(math.isfinite, numbers))
        if classifies and numbers:
            assert all(0 <= p <= 1 for p in numbers)
            assert sum(numbers) == pytest.approx(1, abs=1e-9)
