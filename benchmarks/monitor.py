"""Alarms and accuracy estimates without labels: `python benchmarks/monitor.py FOLDER`."""

import copy

import numpy as np
from scipy import signal
from streams import load_arrays, main, show

from streamshift import monitor, tracking

WATCHED = "elec2", "weather", "insects_gradual", "spam"
ESTIMATED = *WATCHED, "covtype", "gas_sensor", "rialto"
LENGTH, OUTAGE = 5000, 1000


def alarms(X, **arguments):
    return monitor.ShiftDetector(**arguments).update_many(X)


def shuffles(X, count, seed):
    random = np.random.default_rng(seed)
    for _ in range(count):
        yield X[random.permutation(len(X))[:LENGTH]], random.choice(np.flatnonzero(X.std(axis=0)))


def move_all(X, column, deviations):
    X += 0.3 * deviations


def move_one(X, column, deviations):
    X[:, column] += deviations[column]


def spread_one(X, column, deviations):
    X[:, column] += X[:, column] - X[:, column].mean()


def delay(X, change, runs):
    """Give the median delay, with a miss as endless, and how often just that column is named."""
    delays, named, deviations = [], [], X.std(axis=0)
    for rows, column in shuffles(X, runs, seed=1):
        change(rows[LENGTH // 2 :], column, deviations)
        raised = alarms(rows)
        if raised and raised[0].row < LENGTH // 2:
            continue  # a false alarm, which is counted apart
        delays.append(raised[0].row - LENGTH // 2 if raised else np.inf)
        named += [alarm.features == [column] for alarm in raised[:1]]
    return f"{np.median(delays):.0f}", f"{100 * np.mean(named or 0):.0f}"


def shuffled(folder):
    show("", "false alarms, %", "all + 0.3", "one + 1", "named alone, %", "one's spread doubled")
    for name in WATCHED:
        X, _ = load_arrays(folder, name)
        runs = 50 if name == "spam" else 200
        false = np.mean([bool(alarms(rows)) for rows, _ in shuffles(X, runs, seed=0)])
        every, one, spread = (
            delay(X, each, runs // 4) for each in (move_all, move_one, spread_one)
        )
        show(name, f"{100 * false:.1f}", every[0], *one, spread[0])


def autocorrelated(folder):
    """Five stationary series of 20,000 rows, and then a move of all by one deviation."""
    show("correlation with the last row", "block", "false alarms, %", "median delay")
    for r in 0.0, 0.5, 0.9, 0.99:
        for block in 1, "auto":
            false, delays = [], []
            for seed in range(50):
                noise = np.random.default_rng(seed).normal(size=(31_000, 5))
                X = signal.lfilter([np.sqrt(1 - r * r)], [1, -r], noise, axis=0)[1000:]
                X[20_000:] += 1
                first = next((alarm.row for alarm in alarms(X, block=block)), np.inf)
                false.append(first < 20_000)
                delays += [first - 20_000] * (not false[-1])
            median = f"{np.median(delays):.0f}" if delays else ""
            show(r, block, f"{100 * np.mean(false):.0f}", median)


def in_order(folder):
    show("", "rows", "alarms, block=1", 'alarms, block="auto"', "the first of these")
    for name in ESTIMATED:
        X, _ = load_arrays(folder, name, None)
        plain, blocked = alarms(X, block=1), alarms(X)
        first = f"row {blocked[0].row:,}" if blocked else ""
        show(name, f"{len(X):,}", len(plain), len(blocked), first)


def errors(model, X, y):
    """Give by how much the estimate and the last known accuracy miss, on rows with no labels."""
    model = copy.deepcopy(model)
    truth = np.mean(model.predict_many(X) == y)
    model.learn_many(X)
    return model.estimate - truth, model.last_known - truth


def covariate_shift(base, X, y, seeds):
    """Learn 3,000 shuffled rows, then draw from the others with a tilt in a random direction."""
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        learnt, rest = np.split(random.permutation(len(y)), [3000])
        model = monitor.AccuracyEstimator(base())
        model.learn_many(X[learnt], y[learnt])
        along = X[rest] @ (random.normal(size=X.shape[1]) / np.maximum(X.std(axis=0), 1e-9))
        tilt = np.exp(1.5 * np.clip((along - along.mean()) / along.std(), -2, 2))
        rows = random.choice(rest, OUTAGE, p=tilt / tilt.sum())
        yield errors(model, X[rows], y[rows])


def real_drift(base, X, y, seeds):
    """Learn in order, and let an outage begin every 1,000 rows."""
    model = monitor.AccuracyEstimator(base())
    for start in range(OUTAGE, len(y) - OUTAGE + 1, OUTAGE):
        model.learn_many(X[start - OUTAGE : start], y[start - OUTAGE : start])
        if start > OUTAGE:
            yield errors(model, X[start : start + OUTAGE], y[start : start + OUTAGE])


def estimates(folder, base, seeds):
    show("mean error, points", "covariate shift", "last known", "real drift", "last known", "bias")
    table = []
    for name in ESTIMATED:
        X, y = load_arrays(folder, name)
        tilted, real = (np.array([*f(base, X, y, seeds)]) for f in (covariate_shift, real_drift))
        table.append([*abs(tilted).mean(axis=0), *abs(real).mean(axis=0), real[:, 0].mean()])
        show(name, *(f"{100 * each:.1f}" for each in table[-1]))
    show("mean", *(f"{100 * each:.1f}" for each in np.mean(table, axis=0)))


def intervals(folder):
    """How often `interval` holds the truth after 1,000 rows with no label, and its mean width."""
    show("", "stream", "outages", "held, %", "width", "shuffled: held, %", "width")
    for base in tracking.TrackingClassifier, tracking.LinearClassifier:
        found = {}
        for name in ESTIMATED:
            X, y = load_arrays(folder, name)
            order = np.random.default_rng(0).permutation(len(y))[:8000]
            found[name] = [[*ranges(base, X, y)], [*ranges(base, X[order], y[order])]]
        found["all"] = [[r for each in found.values() for r in each[k]] for k in range(2)]
        for name, (real, still) in found.items():
            means = np.r_[np.mean(real, axis=0), np.mean(still, axis=0)]
            show(base.__name__, name, len(real), *(f"{100 * each:.0f}" for each in means))


def ranges(base, X, y):
    model = monitor.AccuracyEstimator(base())
    for start in range(OUTAGE, len(y) - OUTAGE + 1, OUTAGE):
        model.learn_many(X[start - OUTAGE : start], y[start - OUTAGE : start])
        if start > OUTAGE:
            twin, rows = copy.deepcopy(model), slice(start, start + OUTAGE)
            truth = np.mean(twin.predict_many(X[rows]) == y[rows])
            twin.learn_many(X[rows])
            low, high = twin.interval
            yield low <= truth <= high, high - low


def linear(folder):
    estimates(folder, tracking.LinearClassifier, 50)


def default(folder):
    estimates(folder, tracking.TrackingClassifier, 10)


if __name__ == "__main__":
    main(__doc__, shuffled, autocorrelated, in_order, intervals, linear, default)
