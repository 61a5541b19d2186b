"""Templates that have a clock, and those that say more than their most probable class."""

import copy
import datetime
import random
from pathlib import Path

import pytest

from streamshift import conformal, delayed, imbalance, live, tracking
from streamshift.live import rollback
from streamshift.live.store import CheckpointStore
from tests.live.feeds import Crash, after, as_text, crash
from tests.live.test_difference import site

pytestmark = pytest.mark.filterwarnings("ignore:Line")
START = datetime.datetime(2024, 5, 1, tzinfo=datetime.UTC)


def fraud_model(length="1d"):
    return delayed.Deadline(tracking.LinearClassifier(max_pending=3), after=length, default=False)


def payments(count):
    """One an hour, for two keys. A fraud is reported within ten hours, or at once."""
    chance, due, lines = random.Random(0), {}, []
    for hour in range(count):
        time, x = START + datetime.timedelta(hours=hour), {"amount": chance.random()}
        head = {"id": hour, "key": "ab"[hour % 2]}
        lines.append(head | {"x": x, "time": time.isoformat() if hour % 3 else time.timestamp()})
        if x["amount"] > 0.95:
            lines[-1]["y"] = True
        elif x["amount"] > 0.7:
            due.setdefault(hour + chance.randrange(10), []).append(head | {"y": True})
        lines += due.pop(hour, [])
    return lines


def plain_loop(template, lines):
    models, answers = {key: copy.deepcopy(template) for key in "ab"}, []
    for line in lines:
        model, time = models[line["key"]], START + datetime.timedelta(hours=line["id"])
        if "x" in line:
            chances = model.predict_proba_one(line["x"])
            answers.append([model.predict_one(line["x"]), chances.get(True)])
        model.learn_one(line.get("x"), line.get("y"), event_id=line["id"], time=time)
    return answers, models


def said(answers):
    return [[each["prediction"], each["probabilities"].get("true")] for each in answers]


@pytest.mark.parametrize("memory", [0, 256])
def test_silence_is_a_label_and_is_scored_as_one_across_a_crash(run, answers, memory):
    template, lines = imbalance.AlertBudget(fraud_model(), 0.1), payments(400)
    with pytest.raises(Crash):
        run(as_text(lines), template, checkpoint_every=70, progress=after(300, crash))
    summary = run(None, template, memory=memory)
    expected, models = plain_loop(template, lines)
    assert said(answers()) == expected
    assert any(not flagged and chance > 0.5 for flagged, chance in expected[100:])
    assert summary.pending == sum(each.model.waiting for each in models.values()) == 26
    frauds = {line["id"] for line in lines if "y" in line}
    right = [flagged == (n in frauds) for n, (flagged, _) in enumerate(expected[:-26])]
    assert (summary.score, summary.dead_letters) == (pytest.approx(sum(right) / 374), 0)


def test_a_step_keeps_the_deadlines_in_its_state():
    step, state, given = live.KeyedStep(fraud_model()), None, []
    lines = [line for line in payments(200) if line["key"] == "a"]
    for start in range(0, len(lines), 7):
        state, answers = step(state, lines[start : start + 7])
        given += answers
    assert said(given) == plain_loop(fraud_model(), lines)[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"id": 9, "x": {}}, 'needs "time"'),
        ({"id": 9, "x": {}, "time": "01/05/2024"}, "a date like"),
        ({"id": 9, "x": {}, "time": True}, "a date like"),
        ({"id": 9, "x": {}, "time": 1714521600000}, "milliseconds"),
        ({"id": 9, "x": {}, "Time": 0}, 'spelled "time"'),
        ({"id": 1, "y": True}, "after its deadline"),
        ({"id": 1, "x": {}, "y": True, "time": "2024-05-03"}, "after its deadline"),
        ({"id": 2, "y": True, "time": "2024-05-09"}, "after its deadline"),
    ],
)
def test_a_bad_time_and_a_report_that_is_too_late_are_refused(line, message):
    step = live.KeyedStep(fraud_model())
    state, _ = step(None, [{"id": n, "x": {}, "time": f"2024-05-0{2 * n - 1}"} for n in (1, 2)])
    state, (answer,) = step(state, [line])
    assert message in answer["error"]
    assert step.model(state).waiting == 1


def test_a_template_with_no_clock_does_not_read_the_time(run, recwarn):
    lines = [{"id": n, "x": {}, "time": time} for n, time in enumerate(["soon", [], 5])]
    assert (run(as_text(lines)).answers, len(recwarn)) == (3, 0)


def test_a_report_reaches_a_row_that_the_template_was_waiting_for():
    template = fraud_model(2)
    template.learn_one({"a": 1}, None, event_id="old")
    step = live.KeyedStep(template)
    state, answers = step(None, [{"id": "old", "y": True}, *({"id": n, "x": {}} for n in (1, 2))])
    assert len(answers) == 2
    assert step.model(state).predict_one({"a": 1}) is True


def test_a_row_with_no_features_and_its_own_label_is_a_row():
    step = live.KeyedStep(fraud_model(1))
    state, answers = step(None, [{"id": n, "x": {}, "y": True} for n in range(3)])
    assert (answers[-1]["prediction"], step.model(state).overdue) == (True, 0)


def test_after_a_rollback_the_rows_that_wait_are_learnt_with_their_reports(run):
    def rows(first, count):
        return [{"id": n, "x": {f"f{first}": 1}, "time": n} for n in range(first, first + count)]

    lines, probe = rows(0, 50), {"f0": 1, "f50": 1}
    run(as_text(lines), fraud_model(30), keep_checkpoints=5)
    before = live.read_model("state").predict_proba_one(probe)
    with CheckpointStore.reading(Path("state")) as store:
        number = store.history.checkpoints[-1].number
    lines += rows(50, 20) + [{"id": n, "y": True} for n in range(50, 60)]
    run(as_text(lines), fraud_model(30))
    rollback.roll_back(Path("state"), number)
    model = live.read_model("state")
    assert (model.predict_proba_one(probe), model.waiting) == (before, 31)
    lines += [{"id": n, "y": True} for n in range(60, 70)] + rows(200, 1)
    assert run(as_text(lines), fraud_model(30)).pending == 1
    model = live.read_model("state")
    assert model.predict_one({"f50": 1}) is True
    assert model.model._space.updates[0] == 50 + 19 + 31 + 1  # the rows, and those labels


@pytest.mark.parametrize("regression", [False, True])
def test_intervals_reach_the_answers(regression):
    base = tracking.LinearRegressor() if regression else tracking.LinearClassifier()
    model, rows = conformal.Intervals(base), list(site(200, 1, regression=regression))
    _, answers = live.KeyedStep(model)(None, rows)
    for row in rows[:-1]:
        model.learn_one(row["x"], row["y"])
    if regression:
        interval = model.predict_one(rows[-1]["x"], with_interval=True)
        assert answers[-1]["interval"] == [interval.lower, interval.upper]
        assert answers[0]["interval"] == [None, None]
    else:
        assert set(answers[-1]["prediction_set"]) == model.predict_set_one(rows[-1]["x"])
        assert {len(each["prediction_set"]) for each in answers} == {0, 1, 2}
