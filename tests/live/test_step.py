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

from streamshift import active, live, positive, tracking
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
    expected, models = plain_loop(make(), records)
    assert answers == expected
    assert step.model(state).predict_one({"a": 1}) == models["a"].predict_one({"a": 1})


def test_classes_that_python_takes_for_equal_stay_apart_between_keys():
    step = live.KeyedStep(tracking.LinearClassifier())
    states = [
        step(None, [{"id": 0, "x": {}, "y": y} for y in labels])[0]
        for labels in ([True, False], [1, 0])
    ]
    names = [list(step(state, [{"id": 1, "x": {}}])[1][0]["probabilities"]) for state in states]
    assert names == [["true", "false"], ["1", "0"]]


@pytest.mark.parametrize("is_late", [False, True])
def test_labels_that_are_spelled_alike_are_one_class_and_a_mark_is_none(is_late):
    def state_after(labels):
        rows = [{"id": n, "x": {"a": n % 3}} for n in range(len(labels))]
        lessons = [{"id": n, "y": y} for n, y in enumerate(labels)]
        feed = rows + lessons if is_late else map(dict.__or__, rows, lessons)
        state, answers = step(None, feed)
        return state_of(step.model(state)), answers

    step = live.KeyedStep(tracking.LinearClassifier())
    typed = ["café", "tea", "CAFÉ", " café ", "", "cafe\u0301", "café.", "?", "NA", " ", "Tea"]
    clean = ["café", "tea", "café", "café", None, "café", "café", None, None, None, "tea"]
    assert state_after(typed) == state_after(clean)


def test_an_empty_label_is_none_to_a_regressor_and_sets_of_labels_are_respelled():
    step = live.KeyedStep(tracking.LinearRegressor())
    assert step(None, [{"id": 1, "x": {}, "y": ""}])[1][0]["prediction"] == 0
    quoted, plain = (step(None, [{"id": 1, "x": {}, "y": y}] * 2)[1] for y in ("9.50", 9.5))
    assert quoted == plain
    step = live.KeyedStep(positive.SinglePositive())
    labels = ["cat", "CAT", "dog"], {"Dog.": True}, "Cat", [""]
    state, _ = step(None, [{"id": 1, "x": {}, "y": y} for y in labels])
    assert step.model(state).labels == ["cat", "dog"]


def test_a_date_is_its_local_weekday_and_hour_unless_the_model_knows_it_as_a_category():
    def after(template, *rows):
        step = live.KeyedStep(template)
        return step.model(step(None, [{"id": 0, "x": x, "y": 1} for x in rows])[0])

    summer = datetime.datetime.fromisoformat("2024-05-01T09:30+02:00")
    moments = (
        "2024-05-01T09:30:00+02:00",
        "2024-05-01 09:30",
        summer,
        np.datetime64("2024-05-01T09:30"),
    )
    template, others = tracking.LinearRegressor(), [{"at": "soon"}, {"at": "2024-13-01"}]
    given = after(template, *others, {"at": "2024-05-05"}, *({"at": each} for each in moments))
    numbers = [{"at.weekday": 6, "at.hour": 0}] + [{"at.weekday": 2, "at.hour": 9.5}] * 4
    assert state_of(given) == state_of(after(template, *others, *numbers))
    template.learn_one({"api": "2023-10-16"}, 1)
    assert ("api", "2024-06-20") in after(template, {"api": "2024-06-20"}).weights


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
        ({"id": 1, "x": {"t": datetime.time.min}}, "not a number"),
        ({"id": 1, "x": [1]}, "named features"),
        ({"id": 1, "x": {}, "y": ["a"]}, "one class label"),
        ({"id": 1, "x": {}, "y": "1"}, "with quotes"),
        ({"id": 1, "x": {}, "y": np.inf}, "infinite"),
        ({"id": 1, "x": {}, "w": -1}, "not negative"),
        ({"id": 1, "x": {}, "domain": "there"}, "source"),
        ({"id": 1, "x": {}, "Y": 1}, 'spelled "y"'),
        ({"id": 0, "y": {}}, "one class label"),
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
        if any("error" in answer for answer in answers):
            assert after == state or len(answers) == 2  # the second refuses a label that was early
        state = after
