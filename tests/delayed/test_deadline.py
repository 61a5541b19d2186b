import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from river import compose, dummy

from streamshift import active, imbalance, monitor
from streamshift.delayed import Deadline
from streamshift.tracking import LinearClassifier, LinearRegressor
from tests.support import state_of

DAY = datetime.datetime(2025, 1, 1)
X = {"kg": 1.0}


class Recorder(dummy.PriorClassifier):
    """Notes the rows that it is taught, by their feature n."""

    def __init__(self):
        super().__init__()
        self.lessons = []

    def learn_one(self, x, y):
        self.lessons.append((x["n"], y))
        super().learn_one(x, y)


def recording(after, **arguments):
    model = Deadline(Recorder(), after, False, **arguments)
    return model, model.model.lessons


def announce(model, *times, first=0):
    for n, time in enumerate(times, first):
        model.learn_one({"n": n}, None, event_id=n, time=time)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: imbalance.Balanced(m)])
def test_it_is_a_model_that_gets_every_label_at_its_deadline(wrap):
    random, after = np.random.default_rng(0), 40
    rows = [{"kg": kg} for kg in random.normal(size=600).tolist()]
    lags = [random.integers(60) if x["kg"] + random.normal() > 1 else None for x in rows]
    model, plain = wrap(Deadline(LinearClassifier(), after, False)), wrap(LinearClassifier())
    for t, x in enumerate(rows):
        assert model.predict_proba_one(x) == plain.predict_proba_one(x)
        model.learn_one(x, None, event_id=t)
        plain.learn_one(x, None, event_id=t)
        if t >= after:
            lag = lags[t - after]
            plain.learn_one(None, bool(lag is not None and lag < after), event_id=t - after)
        for row in (row for row in range(t + 1) if lags[row] == t - row):
            model.learn_one(None, True, event_id=row)
    late = sum(lag is not None and lag >= after and t + lag < 600 for t, lag in enumerate(lags))
    assert (model._scheduler.overdue, len(model._space.pending.events)) == (late, after)
    assert late > 10


@pytest.mark.parametrize("after", ["2d", " 48H ", datetime.timedelta(2), np.timedelta64(2, "D")])
def test_a_report_on_the_last_day_is_in_time_and_a_later_one_is_overdue(after):
    model, lessons = recording(after)
    days = [DAY + datetime.timedelta(n) for n in range(5)]
    announce(model, days[0], days[0], days[2])
    model.learn_one(None, True, event_id=0, time=days[2])
    model.learn_one(None, True, event_id=1, time=days[3])  # though no row has come since
    assert (lessons, model.overdue) == ([], 1)
    announce(model, days[3], first=3)
    assert (lessons, model.waiting) == ([(0, True), (1, False)], 2)
    model.learn_one({"n": 1}, True, event_id=1)
    model.learn_one(None, True, event_id="from before the model's time")
    assert (len(lessons), model.waiting, model.overdue) == (2, 2, 3)


def test_old_and_repeated_times_are_ordinary():
    model, lessons = recording(10)
    announce(model, 100, 100, 95, None, 103, 106)
    assert [n for n, _ in lessons] == [2, 3]
    announce(model, 111, first=6)
    assert [n for n, _ in lessons] == [2, 3, 0, 1]


def test_one_wild_date_gives_no_row_its_default_early_and_a_true_leap_needs_two():
    model, lessons = recording(10)
    announce(model, 0, 1e9, 1, 5)
    assert lessons == []
    announce(model, 11.5, 1e6, first=4)
    assert [n for n, _ in lessons] == [0, 2]
    announce(model, 1e6, first=6)
    assert [n for n, _ in lessons] == [0, 2, 3, 4]


def test_a_labeled_row_waits_its_turn_unless_nothing_waits():
    model, lessons = recording(2)
    model.learn_one({"n": -1}, True)
    announce(model, None)
    model.learn_one({"n": 1}, True)
    assert lessons == [(-1, True)]
    model.learn_one({"n": 2}, True, event_id=2)
    model.learn_one({"n": 3})
    model.learn_one({"n": 4})
    assert (lessons[1:], model.waiting) == ([(0, False), (1, True), (2, True)], 0)


def test_a_row_that_is_announced_again_keeps_its_report():
    model, lessons = recording(10)
    announce(model, 0)
    model.learn_one(None, True, event_id=0)
    announce(model, 0, 20)
    assert lessons == [(0, True)]


def test_the_table_grows_past_the_models_own_limit():
    model = Deadline(LinearClassifier(max_pending=5), 1000, False)
    model.learn_many(np.ones((300, 1)), None, event_id=range(300))
    model = pickle.loads(pickle.dumps(model))
    model.learn_one({0: 1.0}, None, event_id=300)
    assert (model.waiting, model.dropped["pending"], model.classes) == (301, 0, [])


def test_past_its_limit_rows_are_refused_until_some_are_due():
    model = Deadline(LinearClassifier(), 10, False, max_pending=3)
    announce(model, 0, 1)
    before = state_of(model)
    with pytest.raises(ValueError, match="No more than 3 rows"):
        model.learn_many(pd.DataFrame({"n": [2, 3]}), None, event_id=[2, 3], time=[2, 3])
    assert state_of(model) == before
    announce(model, 2, first=2)
    before = state_of(model)
    with pytest.raises(ValueError, match="No more than 3 rows"):
        announce(model, 3, first=3)
    assert state_of(model) == before
    model.learn_many(pd.DataFrame({"n": [3, 4]}), None, event_id=[3, 4], time=[10.5, 11.5])
    assert model.waiting == 3


def test_a_batch_of_rows_and_reports_is_its_events_one_by_one():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"kg": random.normal(size=300), "town": random.choice(["a", "b"], 300)})
    ids, y = np.arange(300), np.full(300, None)
    ids[10::5], y[10::5] = ids[10::5] - 9, 7.0
    frame.loc[10::5] = None
    one, many = (Deadline(LinearRegressor(), 15, 0) for _ in range(2))
    for t, x in enumerate(frame.to_dict("records")):
        one.learn_one(x if y[t] is None else None, y[t], event_id=int(ids[t]), time=t)
    many.learn_many(frame, y, event_id=ids, time=np.arange(300))
    assert many.predict_many(frame).tolist() == one.predict_many(frame).tolist()
    assert (many.waiting, many.overdue) == (one.waiting, 0)


def test_the_layers_above_get_the_labels_at_the_deadline():
    trained = LinearRegressor()
    trained.learn_one({"n": 0}, 1.0)
    watched, answer = monitor.ErrorMonitor(Deadline(trained, 2, 3.0)), trained.predict_one({"n": 0})
    announce(watched, None, None)
    assert watched.loss is None
    announce(watched, None, first=2)
    assert watched.loss == pytest.approx(3.0 - answer)


def test_a_sampler_and_a_pipeline_can_hold_it():
    sampler = active.BudgetSampler(Deadline(LinearClassifier(), 2, False), 1.0)
    pipeline = compose.Discard("id") | Deadline(LinearClassifier(), 2, False)
    for model in sampler, pipeline:
        announce(model, None, None, None)
    assert (sampler.predict_one(X), pipeline.predict_one(X)) == ((False, True), False)


@pytest.mark.parametrize(
    ("after", "default", "problem"),
    [
        ("a month", False, "duration like"),
        (0, False, "above 0"),
        ("0d", False, "above 0"),
        (True, False, "after must be"),
        (3, None, "default must be"),
    ],
)
def test_bad_arguments_are_refused(after, default, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        Deadline(LinearClassifier(), after, default)


def test_times_that_do_not_fit_are_refused():
    timed, counted = (Deadline(LinearClassifier(), after, False) for after in ("1d", 5))
    announce(counted, None)
    for model, time, problem in (timed, None, "needs its time"), (counted, 3, "counts rows"):
        before = state_of(model)
        with pytest.raises(ValueError, match=problem):
            announce(model, time, first=1)
        with pytest.raises(ValueError, match=problem):
            model.learn_many(np.ones((2, 1)), None, event_id=[1, 2], time=[None, time])
        assert state_of(model) == before
    with pytest.raises(TypeError, match="only one"):
        Deadline(imbalance.Balanced(counted), 5, False)


def test_a_class_that_could_not_be_learnt_is_refused_when_it_is_reported():
    model = imbalance.AlertBudget(Deadline(LinearClassifier(), 5, False), 0.1)
    announce(model, None)
    with pytest.raises(ValueError, match="positive="):
        model.learn_one(None, "fraud", event_id=0)


def test_a_bare_number_is_refused_beside_dates():
    model, _ = recording(30)
    with pytest.raises(ValueError, match='"30d"'):
        model.learn_one({"n": 1}, event_id=1, time=DAY)
    with pytest.raises(ValueError, match='"30d"'):
        model.learn_many(np.ones((2, 1)), event_id=[1, 2], time=np.array([DAY, DAY], "M8[s]"))
    assert model.waiting == 0
