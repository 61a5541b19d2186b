"""Deadlines, budgets, intervals, corrections and alarms: `python benchmarks/decisions.py FOLDER`.

FOLDER has the subfolders `tables` and `streams`, with the data that docs/benchmarks.md lists.
"""

import copy
import functools
import itertools
import time

import lightgbm
import numpy as np
import pandas as pd
from river import conf, stats
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.metrics import average_precision_score
from streams import REGRESSION as NUMBER_STREAMS
from streams import load, main, show
from tables import REGRESSION, TABLES, losses, set_ups
from tables import load as load_table

from streamshift import adapt, compat, conformal, delayed, evaluate, imbalance, monitor, tracking
from streamshift.evaluate.old_model import OldClassifier, OldRegressor

RULES = {"faint": (1, -5.9), "sharp": (3, -12.4)}  # the slope and offset of the log odds of fraud


def table(folder, name):
    return load_table(folder / ("tables" if name in TABLES else "streams"), name)


def answers_of(X, y, model, **arguments):
    result = evaluate.prequential((X, y), model, order="file", **arguments)
    return result.probabilities[True] if y.dtype == bool else result.predictions


def default_for(y):
    return tracking.TrackingClassifier() if y.dtype == bool else tracking.TrackingRegressor()


def deadline(folder):
    """Positives are reported after 750 rows on average, within 3,000. Scored from row 4,000."""
    show("table", "labels are learnt", "log loss", "average precision", "mean answer", "true share")
    for name in "credit", "bank":
        X, y = table(folder, name)
        rows, lags = np.arange(len(y)), np.random.default_rng(0).exponential(750, len(y))
        reported = X.assign(row=rows, reported=np.where(y, rows + lags, np.nan))
        hasty = X.assign(row=rows, reported=rows + np.where(y & (lags < 3000), lags, 3000))
        runs = {
            "as they come": (hasty, default_for(y)),
            "at the deadline": (reported, delayed.Deadline(default_for(y), 3000, False)),
        }
        for way, (frame, model) in runs.items():
            p, truth = answers_of(frame, y, model, time="row", delay="reported")[4000:], y[4000:]
            figures = losses(truth, p).mean(), average_precision_score(truth, p), p.mean()
            show(name, way, *(f"{each:.3f}" for each in (*figures, truth.mean())))


def payments(rule, seed, days=240, daily=500):
    """About 1 % are fraud, reported after about 9 days. The rule changes halfway."""
    random, rows = np.random.default_rng(seed), days * daily
    day = np.sort(random.uniform(0, days, rows))
    X = pd.DataFrame(random.normal(size=(rows, 6)), columns=["amount", "age", "pace", *"abc"])
    X["abroad"], shop = 1.0 * (random.random(rows) < 0.15), random.integers(20, size=rows)
    X["shop"] = pd.Categorical(np.char.add("shop ", shop.astype(str)))
    old = 1.2 * X["amount"] + 2 * X["abroad"] * (X["age"] < 0) + 1.5 * (shop < 2)
    new = 1.2 * X["pace"] + 2 * X["abroad"] * (X["amount"] > 0) + 1.5 * (shop > 17)
    slope, offset = RULES[rule]
    y = random.random(rows) < expit(slope * np.where(day < days / 2, old, new) + offset)
    return X, y, day, np.where(y, day + random.gamma(2, 4.5, rows), np.nan)


def fraud(folder):
    """Average precision from day 60, against the best of three LightGBMs refitted each week."""
    show("rule", "seed", "positives", "LightGBM", "Deadline", "overdue")
    for rule, seed in itertools.product(RULES, range(3)):
        X, y, day, reported = payments(rule, seed)
        known, scored, peers = reported <= day + 30, day >= 60, []
        for arguments, window in set_ups(True):
            p = np.zeros(len(y))
            for now in range(56, int(day[-1]) + 1, 7):
                stop, coming = np.searchsorted(day, now - 30), (now <= day) & (day < now + 7)
                past = slice(int(max(stop - 3 * window, 0)), stop)
                model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **arguments)
                p[coming] = model.fit(X[past], known[past]).predict_proba(X[coming])[:, 1]
            peers.append(average_precision_score(y[scored], p[scored]))
        model = delayed.Deadline(default_for(y), 30, False)
        p = answers_of(X.assign(day=day, reported=reported), y, model, time="day", delay="reported")
        ours = average_precision_score(y[scored], p[scored])
        show(rule, seed, f"{y.mean():.2%}", f"{max(peers):.3f}", f"{ours:.3f}", model.overdue)


def budget(folder):
    """A share of 5 %: the fewest and most alerts in any 10,000 rows, and what they find."""
    show("stream", "fewest", "most", "precision", "that of the run's top 5 %")
    for name in "bank", "hotel", "flights", "elec2", "weather":
        X, y = table(folder, name)
        model = imbalance.AlertBudget(default_for(y), 0.05)
        result = evaluate.prequential((X, y), model, order="file", delay=501, share=0.05)
        alerts = np.convolve(result.predictions.astype(bool), np.ones(10_000, int), "valid")
        precisions = (f"{result.metrics[each]:.1%}" for each in ("precision", "precision_at_share"))
        show(name, alerts.min(), alerts.max(), *precisions)


def jackknife(predictions, y, late):
    """Give what River's `RegressionJackknife` would, with each error as it was at the time."""
    quantiles, bounds = (stats.Quantile(0.05), stats.Quantile(0.95)), []
    for t, prediction in enumerate(predictions):
        bounds.append([prediction + (each.get() or 0) for each in quantiles])
        for each in quantiles if t >= late and not np.isnan(y[t - late]) else ():
            each.update(y[t - late] - predictions[t - late])
    return np.array(bounds)


def intervals(folder):
    """90 % intervals from row 1,000. The score is the width, plus 20 times any miss."""
    show("stream", "rows late", "jackknife: coverage", "score", "ours: coverage", "score", "change")
    for late, name in itertools.product((0, 50), NUMBER_STREAMS):
        model = conformal.Intervals(tracking.TrackingRegressor())
        result = evaluate.prequential(load(folder / "streams", name)[0], model, delay=late + 1)
        y, cells, scores = result.labels, [], []
        scored = ~np.isnan(y) & (np.arange(len(y)) >= 1000)
        for lower, upper in jackknife(result.predictions, y, late).T, result.intervals.T:
            misses = np.maximum(np.maximum(lower - y, y - upper), 0)[scored]
            scores.append(((upper - lower)[scored] + 20 * misses).mean())
            cells += f"{(misses == 0).mean():.1%}", f"{scores[-1]:.4g}"
        show(name, late, *cells, f"{scores[1] / scores[0] - 1:+.0%}")


def interval_cost(folder):
    """CPU time of an event with its interval, over that of the model alone. The least of five."""
    show("stream", "alone, µs", "Intervals", "RegressionJackknife")
    for name in NUMBER_STREAMS:
        rows = [row for row in load(folder / "streams", name, 10_000)[0] if row[1] is not None]
        rows = [({k: v for k, v in x.items() if isinstance(v, float | str)}, y) for x, y in rows]
        seconds = np.zeros((5, 3))
        for run, kind in np.ndindex(seconds.shape):
            model = [lambda m: m, conformal.Intervals, conf.RegressionJackknife][kind](
                tracking.TrackingRegressor()
            )
            start = time.process_time()
            for x, y in rows:
                model.predict_one(x, with_interval=True) if kind else model.predict_one(x)
                model.learn_one(x, y)
            seconds[run, kind] = time.process_time() - start
        alone, *others = seconds.min(axis=0)
        show(name, f"{1e6 * alone / len(rows):.1f}", *(f"{t / alone - 1:+.0%}" for t in others))


@functools.cache
def frozen(folder, name):
    """Fit LightGBM on the first quarter. Give it, the other rows, and its answers for them."""
    X, y = table(folder, name)
    cls = lightgbm.LGBMRegressor if name in REGRESSION else lightgbm.LGBMClassifier
    cut = len(y) // 4
    model, X, y = cls(n_jobs=1, verbose=-1).fit(X[:cut], y[:cut]), X[cut:], y[cut:]
    return model, X, y, model.predict(X) if name in REGRESSION else model.predict_proba(X)[:, 1]


def correction(folder, delay=1):
    """The loss of the correction, against the old model at first, and then the better of the two.

    The learners start after the first quarter or, with a head start, have learnt that as well.
    """
    titles = "default alone", "corrected", "against the better"
    titles = *titles * (delay == 1), "with a head start: alone", *titles[1:]
    show("table", "first 200 rows", "then: old", *titles)
    for name in *TABLES, "elec2", "weather":
        _, X, y, old = frozen(folder, name)
        veteran, cells = default_for(y), []
        veteran.learn_many(*(each[: -len(y)] for each in table(folder, name)))
        for learner in (default_for(y), veteran)[delay > 1 :]:
            model = adapt.OnlineCorrection(copy.deepcopy(learner), "old")
            new = answers_of(X.assign(old=old), y, model, delay=delay)
            each = np.array(
                [losses(y, p) for p in (old, answers_of(X, y, learner, delay=delay), new)]
            )
            first, rest = each[:, :200].mean(axis=1), each[:, 200:].mean(axis=1)
            cells = cells or [f"{first[2] / first[0] - 1:+.1%}", f"{rest[0]:.4f}"]
            cells += f"{rest[1]:.4f}", f"{rest[2]:.4f}", f"{rest[2] / rest[:2].min() - 1:+.1%}"
        show(name, *cells)


def late_correction(folder):
    """The same, with labels 1,000 rows late. Only with a head start can the default answer then."""
    correction(folder, 1001)


def replayed(X, y, old, by):
    """Watch an old model by its answers, which is quicker than asking it again."""
    model = OldClassifier({True: "old", False: None}) if y.dtype == bool else OldRegressor("old")
    watched = monitor.ErrorMonitor(model, by)
    watched.learn_many(X.assign(old=old), y)
    return watched.alarms


def spells(folder):
    """Errors that are autoregressive and double after 5,000 rows. There are 50 runs."""
    show("correlation with the last error", "false alarms", "caught in 3,000 rows", "median delay")
    for correlation in 0, 0.5, 0.9, 0.99:
        false, delays = 0, []
        for seed in range(50):
            noise = np.random.default_rng(seed).normal(size=8500)
            y = lfilter([1], [1, -correlation], noise)[500:] * np.repeat([1, 2], [5000, 3000])
            alarms = replayed(pd.DataFrame(index=range(len(y))), y + 10, 10.0, None)
            false += any(alarm.row < 5000 for alarm in alarms)
            delays += [alarm.row - 5000 for alarm in alarms if alarm.row >= 5000][:1]
        show(correlation, false, len(delays), f"{np.median(delays):.0f}" if delays else "")


def errors(folder):
    """Alarms on the frozen LightGBM: in order, with a planted segment, and on shuffled rows."""
    model, X, y, _ = frozen(folder, "elec2")
    watched = monitor.ErrorMonitor(compat.Frozen(model))
    watched.learn_many(X, y)
    print(f"elec2: {len(watched.alarms)} alarms in {len(y):,} rows.", *watched.alarms)
    show("table", "by", "false alarms, of 150", "planted: named first, of 50", "its median labels")
    segments = {"elec2": None, "adult": "occupation", "amazon": None, "houses": "grade"}
    for name, by in segments.items():
        _, X, y, old = frozen(folder, name)
        random, false, named, waits = np.random.default_rng(0), 0, 0, []
        for run in range(150):
            rows = random.permutation(len(y))[:5000]
            part, truth = X.iloc[rows][[by] if by else []], y[rows]
            false += bool(replayed(part, truth, old[rows], by))
            if by and run < 50:
                value = part[by].value_counts().index[2]
                is_hit = (part[by] == value).to_numpy() & (np.arange(5000) >= 3000)
                bent = truth ^ (random.random(5000) < 0.3) if y.dtype == bool else truth + 0.3
                for alarm in replayed(part, np.where(is_hit, bent, truth), old[rows], by)[:1]:
                    named += [each.value for each in alarm.segments[:1]] == [value]
                    waits.append(is_hit[: alarm.row].sum())
        show(name, by or "", false, *((named, np.median(waits)) if by else ("", "")))


if __name__ == "__main__":
    parts = deadline, fraud, budget, intervals, interval_cost, correction, late_correction
    main(__doc__, *parts, errors, spells)
