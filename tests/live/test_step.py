import datetime
import decimal
import json
import pickle

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from river import linear_model

from streamshift import active, live, tracking
from streamshift.live import learner
from tests.live.feeds import events, plain_loop
from tests.support import state_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def sampler(**settings):
    return active.BudgetSampler(tracking.LinearClassifier(**settings), budget=0.3)


def trained():
    model = tracking.LinearClassifier(max_pending=3)
    model.learn_one({("a", 1): 2.0, 3: "text", "a": 0.5}, "yes")
    model.learn_one({"a": 0.1}, None, event_id=("its", "own"))
    return model


@pytest.mark.parametrize("size", [1, 17, 1000])
@pytest.mark.parametrize("make", [lambda: sampler(max_pending=3), trained])
def test_any_split_of_the_events_gives_the_plain_loop(make, size):
    records, step = events(200, keys=["a"]), pickle.loads(pickle.dumps(live.KeyedStep(make())))
    state, answers = None, []
    for start in range(0, len(records), size):
        state, more = step(state, records[start : start + size])
        answers += [answer for answer in more if "error" not in answer]
    expected, models = plain_loop(make(), records, max_pending=3)
    assert answers == expected
    assert step.model(state).dropped == models["a"].dropped
    assert models["a"].dropped["pending"] > 0


def test_an_event_that_expires_or_is_given_up_is_learnt_as_an_unlabeled_row(monkeypatch):
    calls, learn = [], tracking.LinearClassifier.learn_one

    def spy(self, x, y, w=1.0, **keywords):
        calls.append((x, y, w, keywords.get("event_id")))
        learn(self, x, y, w, **keywords)

    monkeypatch.setattr(tracking.LinearClassifier, "learn_one", spy)
    step = live.KeyedStep(tracking.LinearClassifier(max_pending=2))
    rows = [{"id": n, "x": {"n": n}, "w": 2} for n in range(3)]
    state, answers = step(None, [*rows, {"id": 1, "y": None}, {"id": 0, "y": 1}, {"id": 2, "y": 1}])
    assert calls[3:] == [({"n": 0}, None, 2, None), ({"n": 1}, None, 2, None), (None, 1, 1, 2)]
    assert [answer["id"] for answer in answers if "error" in answer] == [0]
    assert not step.model(state)._space.pending.events


def test_pending_rows_are_bounded_in_bytes_too(monkeypatch):
    monkeypatch.setattr(learner, "MAX_PENDING_BYTES", 2500)
    rows = [{"id": n, "x": {"text": "a" * 1000}} for n in range(3)]
    labels = [{"id": n, "y": True} for n in range(3)]
    _, answers = live.KeyedStep(tracking.LinearClassifier())(None, rows + labels)
    assert [answer["id"] for answer in answers if "error" in answer] == [0]


def test_an_id_that_comes_again_is_answered_again_and_waits_once():
    row, label = {"id": 1, "x": {"a": 1}}, {"id": 1.0, "y": 1}
    _, answers = live.KeyedStep(tracking.LinearClassifier())(None, [row, row, label, label])
    assert ["error" in answer for answer in answers] == [False, False, True]


def test_classes_that_python_takes_for_equal_stay_apart_between_keys():
    step = live.KeyedStep(tracking.LinearClassifier())
    states = [
        step(None, [{"id": 0, "x": {}, "y": y} for y in labels])[0]
        for labels in ([True, False], [1, 0])
    ]
    names = [list(step(state, [{"id": 1, "x": {}}])[1][0]["probabilities"]) for state in states]
    assert names == [["true", "false"], ["1", "0"]]


@pytest.mark.parametrize(
    ("label", "warning"),
    [(" ", "empty"), (0.5, "regression")]
    + [(twin, "two classes") for twin in ("CAFÉ", " café ", "cafe\u0301", "café.")],
)
def test_a_label_that_looks_like_a_slip_is_learnt_with_a_warning(label, warning):
    step = live.KeyedStep(tracking.LinearClassifier())
    with pytest.warns(UserWarning, match=warning):
        state, _ = step(None, [{"id": 0, "x": {}, "y": y} for y in ("café", label)])
    assert set(step.model(state).classes) == {"café", label}


def test_values_of_numpy_and_decimal_are_plain_values():
    step = live.KeyedStep(tracking.LinearClassifier())
    x = {"a": np.float32(0.5), "b": decimal.Decimal(2), "c": np.nan}
    fancy = step(None, [{"id": np.int64(2**60 + 1), "x": x, "y": np.True_}])
    assert fancy == step(None, [{"id": 2**60 + 1, "x": {"a": 0.5, "b": 2}, "y": True}])


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"id": 1, "x": {"t": 1e101}}, "'t'.*1e100"),
        ('{"id": 1, "x": {"t": 1e999}}', "'t' is inf"),
        ({"id": 1, "x": {"t": {"u": 1}}}, "'t' is of type dict"),
        ({"id": 1, "x": {"t": datetime.date.min}}, "not a number"),
        ({"id": 1, "x": [1]}, "named features"),
        ({"id": 1, "x": {}, "y": ["a"]}, "one class label"),
        ({"id": 1, "x": {}, "y": "1"}, "with quotes"),
        ({"id": 1, "x": {}, "y": np.inf}, "infinite"),
        ({"id": 1, "x": {}, "w": -1}, "not negative"),
        ({"id": 1, "x": {}, "domain": "there"}, "source"),
        ({"id": 1, "x": {}, "Y": 1}, 'spelled "y"'),
        ({"id": 0, "y": {}}, "one class label"),
        ({"id": "0", "y": 1}, "No event with the id '0'"),
        ({"id": 1, "a": 1}, 'needs "x"'),
        ({"x": {}}, '"id".*has none'),
        ({"id": True, "x": {}}, '"id".*not True'),
        ({"id": 1, "key": [], "x": {}}, '"key"'),
        ({"id": "\ud800", "x": {}}, "not JSON.*escape"),
        ("[1]", "is an object"),
        ('{"id": 1} {"id": 2}', "not JSON.*column 11"),
        ("[" * 500_000, "recursion limit"),
        ('{"id": 1' + "0" * 5000 + "}", "number out of range"),
        ({"id": 1, "x": {"t": "a" * 2**20}}, "1 MiB"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_event_is_named_and_changes_nothing_not_even_a_budget(event, reason):
    step = live.KeyedStep(sampler())
    before, _ = step(None, [{"id": 9, "x": {}, "y": 1}, {"id": 0, "x": {}}])
    after, (answer,) = step(before, [event])
    assert after == before
    with pytest.raises(ValueError, match=reason):
        raise ValueError(answer["error"])


def test_a_template_must_be_ours_and_is_left_as_it_was():
    with pytest.raises(TypeError, match="not a LogisticRegression"):
        live.KeyedStep(linear_model.LogisticRegression())
    template = trained()
    live.KeyedStep(template)(None, events(20))
    assert state_of(template) == state_of(trained())


def test_a_state_that_is_foreign_newer_or_damaged_is_refused():
    step = live.KeyedStep(tracking.LinearClassifier())
    state, _ = step(None, events(20))
    newer = zstandard.compress(zstandard.decompress(state).replace(b"format\x02", b"format\x09"))
    for other, reason in [
        (newer, "Upgrade"),
        (state[:-1], "cannot be read"),
        (live.KeyedStep(sampler())(None, [])[0], "another template"),
    ]:
        with pytest.raises(ValueError, match=reason):
            step(other, [])


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
records = st.fixed_dictionaries(
    {"id": st.integers(0, 2) | values},
    optional={
        "x": st.dictionaries(st.sampled_from("abc"), scalars, max_size=3) | values,
        "y": st.integers(0, 2) | values,
        "w": scalars,
    },
).map(lambda record: json.dumps(record).encode())


@st.composite
def mangled(draw):
    line = draw(records)
    place = draw(st.integers(0, len(line)))
    return line[:place] + draw(st.binary(max_size=2)) + line[place + draw(st.integers(0, 2)) :]


@settings(max_examples=100)
@given(lines=st.lists(records | mangled(), min_size=4, max_size=12))
@pytest.mark.parametrize("template", [sampler(max_pending=2), tracking.LinearRegressor()], ids=str)
def test_any_line_is_refused_without_trace_or_taken_with_a_finite_answer(template, lines):
    step = live.KeyedStep(template)
    state, _ = step(None, [])
    for line in lines:
        after, answers = step(state, [line])
        json.dumps(answers, allow_nan=False)
        assert (after == state) == any("error" in answer for answer in answers)
        state = after
