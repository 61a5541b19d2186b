"""Labels that come late, early, twice or never."""

import random
import shutil
import tracemalloc
from pathlib import Path

import pytest

from streamshift import active, adapt, live, tracking
from streamshift.live import job, model, overflow
from tests.live.feeds import Crash, after, append, as_text, crash, events, plain_loop, written
from tests.stored import cases
from tests.support import state_of

pytestmark = pytest.mark.filterwarnings("ignore:Line")


def late(count, delay, keys=1):
    chance, rows, labels = random.Random(0), [], []
    for n in range(count):
        a, head = chance.gauss(0, 1), {"id": n, "key": f"k{n % keys}"}
        rows.append(head | {"x": {"a": a, "b": chance.random()}})
        labels.append(head | {"y": "rare" if n > delay and a > 1.5 else ["no", "yes"][a > 0]})
    return rows[:delay] + [e for pair in zip(rows[delay:], labels, strict=False) for e in pair]


def after_step(feed, template=None):
    step = live.KeyedStep(template or tracking.LinearClassifier())
    state, answers = step(None, feed)
    return state_of(step.model(state)), answers


def test_labels_that_are_5100_events_late_are_all_learnt_with_their_notes(run, answers):
    records = late(10_400, 5100)
    summary = run(as_text(records), tracking.TrackingClassifier())
    assert (summary.late_labels, summary.dead_letters, summary.expired) == (5300, 0, 0)
    expected, _ = plain_loop(tracking.TrackingClassifier(), records)
    assert answers() == expected == after_step(records, tracking.TrackingClassifier())[1]
    assert len(expected[-1]["probabilities"]) == 3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "tracking-classifier",
        "tracking-regressor",
        "sampler",
        "source-free",
        "self-training",
        "single-positive",
        "td",
    ],
)
def test_any_stack_learns_the_same_from_events_that_have_been_packed(monkeypatch, name):
    template = cases.MODELS[name]()
    feed = cases.feed(template, 0, 120)
    in_table = after_step(feed + [{"id": n, "y": None} for n in range(120)], template)
    monkeypatch.setattr(model, "MAX_PENDING_BYTES", 0)
    assert after_step(feed + [{"id": n, "y": None} for n in range(120)], template) == in_table


@pytest.mark.parametrize("keys", [1, 20])
def test_waiting_events_stay_within_the_memory(run, keys):
    run(as_text(late(2, 1)))
    shutil.rmtree("state")
    wide = {f"feature {n}": n / 7 for n in range(40)}
    Path("events.jsonl").write_bytes(
        as_text({"id": n, "key": n % keys, "x": wide} for n in range(4000))
    )
    held = []
    tracemalloc.start()
    summary = run(
        output="other", memory=2, progress=lambda _: held.append(tracemalloc.get_traced_memory()[0])
    )
    tracemalloc.stop()
    assert (summary.pending, summary.expired) == (4000, 0)
    assert max(held) - held[0] < 2e6


def test_a_crash_with_events_on_disk_changes_no_byte(run):
    summary, unbroken = run(as_text(late(900, 300, keys=3))), written()
    shutil.rmtree("state")
    Path("answers.jsonl").unlink()
    for lines in 500, 1100:
        with pytest.raises(Crash):
            run(checkpoint_every=400, memory=0, progress=after(lines, crash))
    assert (run(), written()) == (summary, unbroken)


def test_an_event_on_disk_keeps_its_weight_through_an_upgrade_and_a_bad_label(run, monkeypatch):
    template = tracking.LinearClassifier(tracking.Constant(0.1), scale=False)
    rows = [{"id": 1, "x": {"a": 1}, "y": "no"}, {"id": 2, "x": {"a": 2}, "w": 3}]
    run(as_text([*rows, {"id": 2, "y": []}]), template, memory=0)
    upgrades = (*tracking.LinearClassifier._upgrades, lambda *_: None)
    monkeypatch.setattr(tracking.LinearClassifier, "_upgrades", upgrades)
    append(as_text([{"id": 2, "y": "yes"}]))
    summary = run(None, template)
    assert (summary.late_labels, summary.dead_letters, summary.pending) == (1, 1, 0)
    template.learn_one({"a": 1}, "no")
    template.learn_one({"a": 2}, "yes", w=3)
    assert live.read_model("state").weights == template.weights


@pytest.mark.parametrize("limit", ["MAX_DISK_EVENTS", "MAX_DISK_BYTES"])
def test_past_the_limit_of_the_disk_the_oldest_expire(run, monkeypatch, limit):
    monkeypatch.setattr(overflow, limit, {"MAX_DISK_EVENTS": 3, "MAX_DISK_BYTES": 3500}[limit])
    rows = [{"id": n, "x": {"text": "a" * 1000}} for n in range(6)]
    labels = [{"id": n, "y": n} for n in range(6)]
    summary = run(as_text(rows + labels), tracking.LinearClassifier(max_pending=1))
    assert (summary.expired, summary.pending, summary.early_labels) == (2, 0, 2)
    assert live.read_model("state").classes == [2, 3, 4, 5]


def test_a_state_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(model, "MAX_PENDING_BYTES", 2500)
    monkeypatch.setattr(overflow, "MAX_STATE_BYTES", 2500)
    rows = [{"id": n, "x": {"text": "a" * 1000}} for n in range(6)]
    step = live.KeyedStep(tracking.LinearClassifier())
    state, _ = step(step(None, rows)[0], [{"id": n, "y": n} for n in range(6)])
    assert step.model(state).classes == [2, 3, 4, 5]


@pytest.mark.parametrize("end", ["null", "expiry"])
def test_a_row_whose_label_never_comes_is_learnt_once(monkeypatch, end):
    monkeypatch.setattr(overflow, "MAX_STATE_BYTES", 0)
    template = adapt.DomainScaler(tracking.LinearClassifier(max_pending=2))
    rows = [{"id": n, "x": {"a": n**2}} for n in range(2 if end == "null" else 9)]
    step = live.KeyedStep(template)
    state, _ = step(None, rows + [{"id": 0, "y": None}] * (end == "null"))
    for row in rows:
        template.learn_one(row["x"], None, event_id=row["id"])
    learnt, once = (each._snapshot() for each in (step.model(state), template))
    assert str(learnt["arrays"]) == str(once["arrays"])
    assert step.model(state)._space.updates[0] == len(rows)
    assert 0 not in step.model(state)._space.pending.events


@pytest.mark.parametrize("memory", [0, 256])
@pytest.mark.parametrize("how", ["repeats x", "quotes its id", "quotes its key"])
def test_a_late_label_is_joined_though_it(run, answers, how, memory):
    records = events(400, keys=[7, 8])
    rows = {record["id"]: record.get("x") for record in records if "x" in record}
    changes = {
        "repeats x": lambda label: {"x": rows[label["id"]]},
        "quotes its id": lambda label: {"id": str(label["id"])},
        "quotes its key": lambda label: {"key": str(label["key"])},
    }
    feed = [each if "x" in each else each | changes[how](each) for each in records]
    summary = run(as_text(feed), memory=memory)
    assert answers() == plain_loop(tracking.LinearClassifier(), records)[0]
    assert (summary.late_labels, summary.keys) == (len(records) - 400, 2)


def test_ids_are_one_if_they_are_written_alike_and_are_answered_as_they_came():
    rows = [{"id": name, "x": {}} for name in ("7", "007", 7.5, -3, 10**30)]
    labels = [{"id": name, "y": str(name)} for name in (7.0, "7.5", "-3", str(10**30), "07")]
    step = live.KeyedStep(tracking.LinearClassifier())
    state, answers = step(None, rows + labels)
    assert [answer["id"] for answer in answers] == [row["id"] for row in rows]
    assert list(step.model(state)._space.pending.events) == ["007"]


@pytest.mark.parametrize("memory", [0, 256])
def test_an_event_that_comes_again_while_it_waits_is_answered_and_not_learnt(run, answers, memory):
    template = active.BudgetSampler(tracking.LinearClassifier(), budget=1)
    records = late(100, 20)
    twice = [each for record in records for each in [record] * (1 + ("x" in record))]
    summary = run(as_text(twice), template, memory=memory, checkpoint_every=51)
    expected, models = plain_loop(template, records)
    assert answers()[::2] == expected
    assert all(answer["ask"] for answer in answers())
    assert (summary.answers, summary.duplicates, summary.pending) == (200, 100, 20)
    assert len(summary._scores) == 80
    assert live.read_model("state", "k0").rows == models["k0"].rows == 100


def test_a_label_before_its_event_waits_for_it_even_across_a_restart(run, answers):
    row, label = {"id": 1, "key": "a", "x": {"a": 1}}, {"id": 1, "key": "a", "y": "yes"}
    summary = run(as_text([label]))
    assert (summary.early_labels, summary.dead_letters, summary.keys) == (1, 0, 0)
    append(as_text([row, row | {"id": 2}]))
    summary = run()
    assert (summary.early_labels, summary.late_labels, summary.score) == (0, 1, 0)
    assert [answer["prediction"] for answer in answers()] == [None, "yes"]
    step = live.KeyedStep(tracking.LinearClassifier())
    assert (
        state_of(step.model(step(step(None, [label])[0], [row])[0])) == after_step([row, label])[0]
    )


def test_a_label_whose_event_does_not_come_in_time_is_a_dead_letter(run, letters, monkeypatch):
    monkeypatch.setattr(job, "_EARLY_LABELS", 3)
    rows = [{"id": n, "x": {}} for n in range(4)]
    labels = [{"id": n, "y": n} for n in (9, 2, 2, 3, 8)]
    summary = run(as_text(labels + rows))
    assert [(each["line"], each["reason"][:7]) for each in letters()] == [
        (3, "Another"),
        (1, "No even"),  # there was no room
        (4, "No even"),  # its event was the fourth
        (5, "No even"),
    ]
    assert (live.read_model("state").classes, summary.early_labels) == ([2], 0)


def test_under_a_sampler_the_score_is_the_corrected_estimate(run, answers):
    chance, rows = random.Random(0), []
    for n in range(12_000):
        a = chance.gauss(0, 1)
        rows.append({"id": n, "key": n % 2, "x": {"a": a}, "y": a + chance.gauss(0, 0.5) > 0})
    feed = [{k: v for k, v in row.items() if k != drop} for row in rows for drop in "yx"]
    template = active.BudgetSampler(tracking.LinearClassifier(), budget=0.2)
    run(as_text(feed[:9000]), template, memory=1)
    summary = run(as_text(feed), template)
    hits = [(a["prediction"] == row["y"], a["ask"]) for a, row in zip(answers(), rows, strict=True)]
    truth, asked = sum(hit for hit, _ in hits) / len(hits), [hit for hit, ask in hits if ask]
    low, high = summary.interval
    assert sum(asked) / len(asked) < low < truth < high < low + 0.08
    assert summary.score == pytest.approx((low + high) / 2)


def test_a_sampler_with_no_estimate_has_no_score_unless_every_label_is_given(run):
    template = active.BudgetSampler(tracking.LinearClassifier(), budget=0.2, strategy="margin")
    summary = run(as_text({"id": n, "x": {"a": n}, "y": 1} for n in range(100)), template)
    assert (summary.score, summary.interval) == (0.99, None)
    append(as_text(late(100, 5)))
    assert run(None, template).score is None
