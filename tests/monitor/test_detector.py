import collections
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from river import base, drift
from scipy import signal
from scipy.special import expit

import streamshift
from streamshift import monitor, tracking
from streamshift._parts.moments import Moments
from tests.imbalance.plain import observe
from tests.support import accuracy, as_rows


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 3))


def first_alarm_of_the_plain_test(X, block, rate):
    moments = Moments.build(X.shape[1], math.inf)
    for x in X[:200]:
        observe(moments, x)
    Z = np.clip((X[200:] - moments.mean) * moments.inverse, -6, 6)
    means = enumerate(np.c_[Z, abs(Z)].reshape(-1, block, 2 * X.shape[1]).mean(axis=1), 1)
    queue = collections.deque(next(means)[1] for _ in range(max(500 // block, 40)))
    weights, wealth = np.zeros((3, 2 * X.shape[1])), np.zeros(3)
    for blocks, new in means:
        difference = math.sqrt(block) * (new - queue.popleft())
        p = expit(weights @ difference)
        wealth = (wealth + 1) * (1 + 0.9 * (2 * p - 1))
        gains = [0.03, 0.2, 1] * (1 - p) / (difference @ difference + 1)
        weights = 0.999 * weights + np.outer(gains, difference)
        if wealth.mean() >= 1 / (2 * block * rate):
            return 200 + blocks * block - 1
        queue.append(next(means)[1])


@pytest.mark.parametrize(("block", "rate"), [(1, 1e-5), (1, 1e-3), (20, 1e-5)])
def test_the_alarm_is_the_plain_one(block, rate):
    X = noise(4000)
    X[2000:] += 0.5
    alarms = monitor.ShiftDetector(rate, block=block).update_many(X)
    assert alarms[0].row == first_alarm_of_the_plain_test(X, block, rate)


def test_false_alarms_keep_within_the_bound_even_with_heavy_tails():
    streams = (np.exp(2 * noise(2000, seed)) for seed in range(200))
    alarms = [bool(monitor.ShiftDetector(1e-4).update_many(X)) for X in streams]
    assert 0 < np.mean(alarms) <= 2000 * 1e-4


def test_blocks_keep_an_autocorrelated_stream_quiet_until_it_moves():
    X = signal.lfilter([0.44], [1, -0.9], noise(14_000), axis=0)
    X[10_000:, 1] += 1.5
    assert monitor.ShiftDetector(block=1).update_many(X)[0].row < 1500
    alarm, *_ = monitor.ShiftDetector().update_many(X)
    assert (10_000 < alarm.row < 12_500, alarm.features) == (True, [1])


CHANGES = {
    "level": lambda frame: frame["level"] + 1,
    "spread": lambda frame: frame["spread"] * 2.5,
    "gaps": lambda frame: frame["gaps"].mask(noise(3000, seed=2)[:, 0] > 0),
    "town": lambda frame: frame["town"].replace("Aberly", "Bo"),
    "stuck": lambda frame: frame["stuck"] + 1e-9,
}


def shifted(name):
    frame = pd.DataFrame(noise(3000) * 1e4, columns=["level", "spread", "gaps"])
    frame["level"] /= 1e4
    frame["town"] = np.random.default_rng(1).choice(["Aberly", "Bo", "Cray"], 3000)
    frame["stuck"] = 0.0
    frame.loc[1500:, name] = CHANGES[name](frame)
    return frame


@pytest.mark.parametrize("name", CHANGES)
def test_it_names_what_moved_and_then_takes_that_as_normal(name):
    (alarm,) = monitor.ShiftDetector().update_many(shifted(name))
    assert (1500 < alarm.row < 1800, alarm.features) == (True, [name])


def test_single_rows_batches_and_stored_copies_agree(tmp_path):
    frame, detector = shifted("gaps"), monitor.ShiftDetector()
    assert isinstance(detector, base.DriftDetector)
    assert (detector.drift_detected, detector.last_alarm) == (False, None)
    detector.update_many(frame[:1510])
    streamshift.save(detector, tmp_path / "detector.ssm")
    copies = streamshift.load(tmp_path / "detector.ssm"), pickle.loads(pickle.dumps(detector))
    flagged = []
    for row, x in enumerate(frame[1510:].to_dict("records"), 1510):
        detector.update(dict(reversed(x.items())))
        flagged += [row] * detector.drift_detected
    assert flagged == [detector.last_alarm.row]
    for each in copies:
        assert each.update_many(frame[1510:]) == [detector.last_alarm]
    assert detector.clone().update_many(frame) == [detector.last_alarm]


def test_a_lone_number_is_a_row_as_in_river():
    detector = monitor.ShiftDetector()
    for value in [*noise(1000)[:, 0], None, *noise(200)[:, 1] + 2]:
        detector.update(value)
    assert detector.last_alarm.features == ["value"]


def test_a_bad_row_changes_nothing():
    detector = monitor.ShiftDetector()
    detector.update_many(noise(300))
    before = pickle.dumps(detector)
    with pytest.raises(ValueError, match="culprit"):
        detector.update({"new": 1, "culprit": math.inf})
    assert pickle.dumps(detector) == before


@pytest.mark.parametrize(
    "arguments",
    [{"false_alarm_rate": 0}, {"false_alarm_rate": 0.05}, {"block": 0}, {"block": "day"}],
)
def test_mistakes(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be"):
        monitor.ShiftDetector(**arguments)


@pytest.mark.parametrize("correlation", [-0.9, -0.5, 0.5, 0.9])
def test_a_stationary_series_raises_no_alarm_by_default(correlation):
    series = (signal.lfilter([1], [1, -correlation], noise(20_000, n), axis=0) for n in range(10))
    assert [alarm for X in series for alarm in monitor.ShiftDetector().update_many(X)] == []


def test_a_spread_that_follows_a_cycle_raises_no_alarm():
    is_day = np.arange(20_000)[:, None] % 96 < 48
    assert monitor.ShiftDetector(block=1).update_many(noise(20_000) * (0.1 + is_day))
    assert not monitor.ShiftDetector().update_many(noise(20_000) * (0.1 + is_day))


@pytest.mark.parametrize("in_background", [True, False])
def test_it_tells_river_when_to_retrain(in_background):
    X = noise(4000)
    rows = as_rows(X, (X[:, 0] > 0) ^ (np.arange(4000) >= 2500))
    model = tracking.LinearClassifier(tracking.Decaying(20))
    retrained = drift.DriftRetrainingClassifier(
        model.clone(), monitor.ShiftDetector(), in_background
    )
    assert accuracy(model, rows) < 0.8 < 0.9 < accuracy(retrained, rows)
    assert 2500 < retrained.drift_detector.last_alarm.row < 2650


def test_a_timestamp_changes_no_alarm():
    frame = pd.DataFrame(noise(3000), columns=list("abc"))
    frame.loc[2000:, "b"] += 1
    dated = frame.assign(when=pd.date_range("2024-01-01", periods=3000, freq="min"))
    (alarm,) = monitor.ShiftDetector().update_many(frame)
    assert monitor.ShiftDetector().update_many(dated) == [alarm]
    detector = monitor.ShiftDetector()
    for x in dated.to_dict("records"):
        detector.update(x)
    assert detector.last_alarm == alarm
    assert monitor.ShiftDetector().update_many(dated[["when"]]) == []
