import pickle

import numpy as np
import pandas as pd
import pytest
from river import dummy, stats
from scipy.signal import lfilter

from streamshift import evaluate, monitor
from streamshift.monitor.cusum import BETS, LossTests
from streamshift.tracking import LinearClassifier, LinearRegressor


def table(seed=0, rows=5000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"kg": random.normal(size=rows), "zone": random.integers(12, size=rows)})
    frame["town"] = random.choice(["Aberly", "Brook", "Crail"], rows)
    return frame, random.normal(size=rows)


def test_the_evidence_is_that_of_a_plain_cusum():
    losses = np.random.default_rng(0).exponential(np.repeat([1.0, 2.0], 100))
    tests, evidence = LossTests.build(1, False), np.zeros(len(BETS))
    spells = np.ones(len(BETS))
    for t, loss in enumerate(losses):
        if len(past := losses[:t]) >= 30:
            r = 1 - (np.diff(past) ** 2).sum() / (2 * t * past.var())
            spells[evidence == 0] = max((1 + r) / (1 - r), 1)
            ratios = loss / (past.mean() + np.sqrt(past.var() * (4 * spells - 3.75) / t))
            evidence = np.maximum(evidence + np.log1p(np.array(BETS) * (ratios - 1)) / spells, 0)
        assert tests.add(0, loss, 1.0) == pytest.approx(evidence.max(), abs=1e-6)
    assert evidence.max() > 3


@pytest.mark.parametrize("delay", [None, 100])
def test_it_names_the_segment_and_the_size_of_the_rise(delay):
    frame, noise = table()
    is_hit = (frame["zone"] == 7) & (frame.index > 3000)
    model = monitor.ErrorMonitor(LinearRegressor(), by=["town", "zone"])
    evaluate.prequential((frame, frame["kg"] + noise * (1 + 3 * is_hit)), model, delay=delay)
    (alarm,) = pickle.loads(pickle.dumps(model)).alarms
    segment = alarm.segments[0]
    assert 3000 < alarm.row < 3600
    assert (segment.feature, segment.value) == ("zone", 7)
    assert (segment.before, segment.after) == pytest.approx((0.8, 3.2), rel=0.35)
    assert alarm.before < alarm.after < segment.after


def test_a_classifier_that_goes_wrong_raises_one_alarm_on_one_row():
    frame, noise = table(rows=2500)
    y = (frame["kg"] + noise / 3 > 0) ^ ((frame.index > 2000) & (frame["town"] == "Brook"))
    model, raised = monitor.ErrorMonitor(LinearClassifier(), by="town"), []
    for t, x in enumerate(frame.to_dict("records")):
        model.learn_one(x, y[t])
        raised += [t] * model.drift_detected
    assert raised == [model.last_alarm.row]
    assert 2000 < raised[0] < 2100
    assert [each.value for each in model.last_alarm.segments] == ["Brook"]


def test_steady_streams_raise_no_alarm_with_heavy_tails_or_a_rare_class():
    for seed in range(4):
        frame, noise = table(seed)
        steady = dummy.StatisticRegressor(stats.Quantile(0.5))
        for model, y in (steady, np.exp(1.5 * noise)), (LinearClassifier(), noise > 2.3):
            watched = monitor.ErrorMonitor(model, by=["town", "zone"])
            watched.learn_many(frame, y)
            assert watched.alarms == []


def test_spells_of_errors_raise_no_alarm_and_a_breakdown_among_them_does():
    frame, noise = table()
    y = lfilter([1], [1, -0.9], noise) + 50 * (frame.index >= 4000)
    model = monitor.ErrorMonitor(dummy.StatisticRegressor(stats.Quantile(0.5)))
    model.learn_many(frame, y)
    assert 4000 <= model.alarms[0].row < 4100


@pytest.mark.parametrize(("delay", "wild"), [(None, 0), (500, 0), (None, 1e6)])
def test_a_poor_start_or_a_wild_label_hides_no_later_rise(delay, wild):
    frame, noise = table(rows=7000)
    y = 1000 + 50 * frame["kg"] + noise * np.where(frame.index < 6000, 1, 3)
    y[20] += wild
    model = monitor.ErrorMonitor(LinearRegressor())
    evaluate.prequential((frame, y), model, delay=delay)
    assert 6000 < model.last_alarm.row - (delay or 0) < 6200


def test_rows_that_came_before_the_first_label_are_no_standard_to_judge_by():
    frame, noise = table()
    model = monitor.ErrorMonitor(LinearClassifier(), by="town")
    evaluate.prequential((frame, frame["kg"] + noise > 3.2), model, delay=1500)
    assert model.alarms == []
    assert 0 < model.loss < 0.1


def test_a_feature_that_never_comes_gives_a_warning():
    with pytest.warns(UserWarning, match="'Town'"):
        monitor.ErrorMonitor(LinearRegressor(), by="Town").learn_many(*table(rows=300))


@pytest.mark.parametrize(
    ("column", "shift", "aspect", "before", "after"),
    [
        ("kg", lambda kg: kg - 100, "level", 0, -100),
        ("kg", lambda kg: kg + 1, "level", 0, 1),
        ("kg", lambda kg: 3 * kg, "spread", 1, 3),
        ("kg", lambda kg: kg.where(table(1, 2500)[1] > 0), "missing", 0, 0.5),
        ("town", lambda town: town.where(town.index % 4 == 0, "Brook"), "share", 0.33, 0.83),
    ],
)
def test_an_alarm_on_the_inputs_has_a_direction_and_a_size(column, shift, aspect, before, after):
    frame, detector = table(rows=2500)[0], monitor.ShiftDetector()
    frame.loc[2000:, column] = shift(frame[column])[2000:]
    (alarm,) = detector.update_many(frame)
    change, (_, features) = alarm.changes[0], alarm
    assert (change.feature, change.aspect, features[0]) == (column, aspect, column)
    assert change.direction == ("up" if after > before else "down")
    assert (change.before, change.after) == pytest.approx((before, after), rel=0.2, abs=0.15)
    assert pickle.loads(pickle.dumps(detector)).last_alarm.changes == alarm.changes
    assert pickle.loads(pickle.dumps(alarm)).changes == alarm.changes
