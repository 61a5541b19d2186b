"""Balanced accuracy and speed beside River's samplers: `python benchmarks/imbalance.py FOLDER`."""

import numpy as np
from river import imblearn
from speed import as_dicts, event_loop, microseconds, report, rivers_linear
from streams import ROWS, load_arrays, main, show

from streamshift import evaluate, imbalance, tracking

SHARES = {"1 %": [0.01], "drifting": [0.01, 0.5, 0.99, 0.1]}
NAMES = ["ozone", "shuttle", *SHARES]
EVEN = {0: 0.5, 1: 0.5}
SEEDS = range(3)


def synthetic(shares, seed):
    """Ten normal features. Positives lie 2 further along the first, so the ceiling is 84.1."""
    random = np.random.default_rng(seed)
    y = random.random(ROWS) < np.repeat(shares, ROWS // len(shares))
    X = random.normal(size=(ROWS, 10))
    X[:, 0] += 2 * y
    return X, y.astype(int)


def score(model, folder, name, seed):
    """Give the balanced accuracy, as a mean over the blocks of a stream whose shares change."""
    X, y = synthetic(SHARES[name], seed) if name in SHARES else load_arrays(folder, name)
    right = evaluate.prequential((X, y), model).predictions == y
    blocks = np.array_split(np.arange(len(y)), len(SHARES.get(name, [None])))
    return 100 * np.mean([right[rows][y[rows] == k].mean() for rows in blocks for k in (0, 1)])


def compare(folder, makers):
    show("balanced accuracy, %", *NAMES)
    for title, make in makers.items():
        means = (np.mean([score(make(seed), folder, n, seed) for seed in SEEDS]) for n in NAMES)
        show(title, *(f"{mean:.1f}" for mean in means))


def remedies(base):
    return {"alone": base} | {
        method: lambda seed, method=method: imbalance.Balanced(base(seed), method, seed=seed)
        for method in ("correct", "undersample", "clones", "smote")
    }


def linear(folder):
    compare(folder, remedies(lambda seed: tracking.LinearClassifier()))


def default(folder):
    compare(folder, remedies(lambda seed: tracking.TrackingClassifier(seed=seed)))


def river(folder):
    makers = {
        "alone": lambda seed: rivers_linear(),
        "RandomOverSampler": lambda seed: imblearn.RandomOverSampler(rivers_linear(), EVEN, seed),
        "RandomUnderSampler": lambda seed: imblearn.RandomUnderSampler(rivers_linear(), EVEN, seed),
        "in Balanced": lambda seed: imbalance.Balanced(rivers_linear()),
    }
    compare(folder, makers)


def speed(folder):
    show("", "Balanced, µs", "RandomOverSampler, µs", "ratio")
    for name in "ozone", "shuttle":
        rows = as_dicts(*load_arrays(folder, name))
        ours = event_loop(imbalance.Balanced(tracking.LinearClassifier()), rows)
        theirs = event_loop(imblearn.RandomOverSampler(rivers_linear(), EVEN, seed=0), rows)
        report(name, *microseconds([ours, theirs], 5))


if __name__ == "__main__":
    main(__doc__, linear, default, river, speed)
