"""The default learners beside a refitted LightGBM: `python benchmarks/tables.py FOLDER`.

The loss is the log loss or the mean absolute error, and the peer's is the best of three set-ups
after the fact. CPU time is that of one thread. `picture` writes tables.png.
"""

import functools
import time

import lightgbm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from streams import main, show

from streamshift import evaluate, tracking

TABLES = "adult", "amazon", "bank", "credit", "flights", "hotel", "telco", "diamonds", "houses"
REGRESSION = "diamonds", "houses"
EFFORTS = "fast", "balanced", "best"
FIRST_FIT, PERIOD, DELAY = 1000, 2000, 1000
SCORED_FROM = {0: 1000, DELAY: 3000}


@functools.cache
def load(folder, name):
    X = pd.read_csv(folder / f"{name}.csv.gz")
    y = X.pop("target").to_numpy()
    words = X.select_dtypes(exclude="number")
    X = X.assign(**{column: X[column].astype("category") for column in words})
    return X, y if name in REGRESSION else y == y.max()


def losses(y, answers):
    if y.dtype != bool:
        return abs(answers - y)
    return -np.log(np.maximum(np.where(y, answers, 1 - answers), 1e-15))


def set_ups(classifies):
    """Give the arguments of each, and the latest rows that it is fitted on."""
    trees, rate = (120, 0.05) if classifies else (200, 0.1)
    careful = {"n_estimators": trees, "learning_rate": rate, "colsample_bytree": 0.6}
    careful |= {"reg_lambda": 10, "min_child_weight": 0.5}
    return [({}, np.inf), (careful, np.inf), (careful, 10_000)]


@functools.cache
def refits(folder, name, delay):
    """Give each row's loss, and the seconds, under each set-up."""
    (X, y), runs = load(folder, name), []
    cls = lightgbm.LGBMClassifier if y.dtype == bool else lightgbm.LGBMRegressor
    for arguments, window in set_ups(y.dtype == bool):
        answers, start = np.full(len(y), np.nan), time.process_time()
        for now in range(FIRST_FIT + PERIOD * bool(delay), len(y), PERIOD):
            past, coming = (
                slice(max(now - delay - window, 0), now - delay),
                slice(now, now + PERIOD),
            )
            model = cls(n_jobs=1, verbose=-1, random_state=0, **arguments)
            model.fit(X.iloc[past], y[past])
            if y.dtype == bool:
                answers[coming] = model.predict_proba(X.iloc[coming])[:, 1]
            else:
                answers[coming] = model.predict(X.iloc[coming])
        runs.append((losses(y, answers), time.process_time() - start))
    return runs


def peer(folder, name, delay, first):
    return min((each[first:].mean(), seconds) for each, seconds in refits(folder, name, delay))


@functools.cache
def ours(folder, name, delay, effort):
    X, y = load(folder, name)
    cls = tracking.TrackingClassifier if y.dtype == bool else tracking.TrackingRegressor
    evaluate.prequential((X[:200], y[:200]), cls())  # compiles
    start = time.process_time()
    result = evaluate.prequential((X, y), cls(effort=effort), delay=delay + 1, order="file")
    seconds = time.process_time() - start
    answers = result.probabilities[True] if y.dtype == bool else result.predictions
    return losses(y, np.asarray(answers, float))[SCORED_FROM[delay] :].mean(), seconds


def against(folder, our_delay, peers_delay, efforts=("balanced",)):
    show("table", "LightGBM", "its seconds", *(f"{e}{t}" for e in efforts for t in (", %", ", s")))
    gaps = []
    for name in TABLES:
        loss, seconds = peer(folder, name, peers_delay, SCORED_FROM[our_delay])
        runs = [ours(folder, name, our_delay, effort) for effort in efforts]
        gaps.append([100 * (run[0] / loss - 1) for run in runs])
        cells = [(f"{gap:+.1f}", f"{run[1]:.2f}") for gap, run in zip(gaps[-1], runs, strict=True)]
        show(name, f"{loss:.4f}", f"{seconds:.2f}", *np.ravel(cells))
    show("mean", "", "", *np.ravel([(f"{gap:+.1f}", "") for gap in np.mean(gaps, axis=0)]))


def at_once(folder):
    """Our labels come at once. LightGBM is refitted every 2,000 rows."""
    against(folder, 0, 0, EFFORTS)


def ours_late(folder):
    """Only our labels are 1,000 rows late, which is LightGBM's mean staleness."""
    against(folder, DELAY, 0)


def both_late(folder):
    """Both get each label 1,000 rows late."""
    against(folder, DELAY, DELAY)


def text(folder):
    """The log loss on raw sms_spam, if the folder or its sibling `streams` has it."""
    for path in sorted(folder.parent.glob("*/sms_spam.csv.gz"))[:1]:
        model = tracking.TrackingClassifier()
        result = evaluate.prequential(path, model, target="target", warmup=FIRST_FIT)
        show("sms_spam", f"{result.metrics['log_loss']:.4f}")


def picture(folder):
    """Loss against CPU time, with labels at once."""
    figure, grid = plt.subplots(3, 3, figsize=(9, 7), layout="constrained")
    for name, axes in zip(TABLES, grid.flat, strict=True):
        theirs = [(each[FIRST_FIT:].mean(), seconds) for each, seconds in refits(folder, name, 0)]
        runs = [ours(folder, name, 0, effort) for effort in EFFORTS]
        axes.plot(*np.transpose(runs)[::-1], "o-", label="streamshift: fast, balanced, best")
        axes.plot(*np.transpose(theirs)[::-1], "s", label="LightGBM: three set-ups")
        axes.set(title=name, xlim=(0, None), ylabel="MAE" if name in REGRESSION else "log loss")
    figure.supxlabel("CPU seconds for the whole table")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig("tables.png", dpi=80)


if __name__ == "__main__":
    main(__doc__, at_once, ours_late, both_late, text, picture)
