"""One model for all keys, and keys that have had only one event."""

import random
from pathlib import Path

import pytest

import streamshift
from streamshift import active, adapt, conformal, imbalance, live, tracking
from streamshift.live import rollback
from streamshift.live.states import States
from streamshift.live.store import CheckpointStore
from tests.live.feeds import KEYS, Crash, after, as_text, crash, events, plain_loop, written
from tests.live.test_deadlines import fraud_model, payments

pytestmark = pytest.mark.filterwarnings("ignore:Line")


def shared_loop(kind, records):
    """What a user would write, with the shared model as each correction's fitted baseline."""
    shared, models, predictions = kind(), {}, []
    for record in records:
        key, x, y = record.get("key"), record.get("x"), record.get("y")
        model = models.setdefault(key, adapt.OnlineCorrection(kind(), baseline=shared))
        if x is not None:
            is_regressor = kind is tracking.LinearRegressor
            predictions.append(model.predict_one(x) if is_regressor else model.predict_proba_one(x))
        event_id = None if x is not None and "y" in record else record["id"]
        model.learn_one(x, y, event_id=event_id)
        shared.learn_one(x, y, event_id=None if event_id is None else (key, event_id))
    return predictions, models


@pytest.mark.parametrize(
    ("kind", "memory"), [(tracking.LinearClassifier, 0), (tracking.LinearRegressor, 256)]
)
def test_each_key_is_an_online_correction_of_the_model_of_all(run, answers, kind, memory):
    records = events(300, regression=kind is tracking.LinearRegressor)
    options = {"shared": True, "memory": memory, "checkpoint_every": 50}
    with pytest.raises(Crash):
        run(as_text(records), kind(), progress=after(200, crash), **options)
    summary = run(None, kind(), **options)
    expected, models = shared_loop(kind, records)
    field = "prediction" if kind is tracking.LinearRegressor else "probabilities"
    assert [each[field] for each in answers()] == [pytest.approx(each) for each in expected]
    assert set(live.read_keys("state")) == set(KEYS)
    assert (summary.answers, summary.keys) == (300, len(KEYS))
    assert summary.pending == sum(len(each._space.pending.events) for each in models.values())


def shops(count, keys, first=0):
    """All follow one rule, but for the first, which follows its opposite."""
    chance = random.Random(first)
    for number in range(first, first + count):
        key, a = keys[number % len(keys)], chance.gauss(0, 1)
        yield {"id": number, "key": key, "x": {"a": a}, "y": (a > 0) != (key == "odd")}


def test_a_new_key_answers_well_at_once_and_an_odd_one_goes_its_own_way(run, answers):
    rows = [*shops(1000, ["odd", *"abcd"]), *shops(50, range(50), 1000)]
    run(as_text(rows), shared=True)
    right = [row["y"] == each["prediction"] for row, each in zip(rows, answers(), strict=True)]
    assert min(sum(right[-50:]), sum(right[750:1000:5])) >= 45


def test_a_rollback_takes_the_shared_model_back_and_a_correction_can_move(run, answers):
    lines, options = list(shops(600, ["odd", *"ab"])), {"shared": True, "keep_checkpoints": 5}
    run(as_text(lines), **options)
    streamshift.save(rollback.export_model(Path("state"), "odd"), "odd.ssm")
    with CheckpointStore.reading(Path("state")) as store:
        number = store.history.checkpoints[-1].number
    lines += [row | {"y": not row["y"]} for row in shops(600, "ab", 600)]
    run(as_text(lines), **options)
    rollback.roll_back(Path("state"), number)
    rollback.import_model(Path("state"), "twin", exported := streamshift.load("odd.ssm"))
    probes = [{"id": 0, "key": key, "x": {"a": 1.0}, "y": None} for key in ("twin", "odd", "new")]
    run(as_text(lines + probes), **options)
    twin, odd, new = (each["probabilities"]["true"] for each in answers()[-3:])
    assert twin == pytest.approx(exported.predict_proba_one({"a": 1.0})[True])
    assert (twin, odd < 0.5 < new) == (pytest.approx(odd, rel=0.05), True)


def test_deadlines_and_intervals_are_each_keys_own(run, answers):
    summary = run(as_text(payments(600)), conformal.Intervals(fraud_model()), shared=True)
    assert (summary.pending, summary.dead_letters, summary.score > 0.85) == (26, 0, True)
    assert answers()[-1]["prediction"] in answers()[-1]["prediction_set"]


def test_a_folder_stays_shared_or_not_and_some_stacks_cannot_be(run):
    run(as_text(shops(4, "ab")), shared=True)
    before = written()
    with pytest.raises(ValueError, match="Add --shared"):
        run()
    for kind in active.BudgetSampler, imbalance.Balanced:
        with pytest.raises(ValueError, match=f"{kind.__name__} .* cannot share"):
            run(None, kind(tracking.LinearClassifier()), shared=True)
    assert written() == before


def test_a_key_gets_a_model_only_at_its_second_line(run, answers, letters, monkeypatch):
    built, build = [], States._model_of
    monkeypatch.setattr(States, "_model_of", lambda *given: built.append(1) or build(*given))
    once = [
        {"id": 0, "key": key, "x": {"a": key}} | ({"y": "no"} if key % 2 else {})
        for key in range(40)
    ]
    bad = [{"id": 0, "key": "bad", "x": {"a": 1e200}}, {"id": 0, "key": "bad", "x": {}, "w": -1}]
    summary = run(as_text(once + bad))
    assert (len(built), summary.keys, summary.pending, len(letters())) == (1, 40, 20, 2)
    again = [{"id": 0, "key": 2, "y": "yes"}, *({"id": 1, "key": k, "x": {}} for k in (2, 3))]
    assert run(as_text(once + bad + again)).late_labels == 1
    assert answers() == plain_loop(tracking.LinearClassifier(), once + again)[0]
