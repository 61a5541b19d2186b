"""What the commands gain, and what their own choice of method does."""

import collections
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import adaptation_data as data
import numpy as np
import pandas as pd
from river import datasets
from streams import show

from streamshift._studies.adaptation import study
from streamshift._studies.domains import Pair

LEARNERS = "converging", "linear"


def as_pair(source, y, target, truth, labels=0):
    """The first target rows may bring their labels."""
    y, truth = y.astype(object), truth.astype(object)
    labeled = (dict(enumerate(target[:labels].T)), truth[:labels]) if labels else None
    return Pair(
        "y", dict(enumerate(source.T)), dict(enumerate(target.T)), y, truth, labeled=labeled
    )


def gains(pair, method, learner, seed=0):
    scores = study(pair, method, "classification", learner, seed).scores
    return {name: 100 * score.change for name, score in scores.items()}


def between_hospitals(folder):
    tables = [data.hospital(folder, letter, np.nan) for letter in data.HOSPITALS]
    return [(*source, *target) for source, target in itertools.permutations(tables, 2)]


def hospitals(folder):
    """Points gained by each method of `streamshift adapt`, over the 12 pairs of hospitals."""
    for learner in LEARNERS:
        found = collections.defaultdict(list)
        for source, y, target, truth in between_hospitals(folder):
            for method, gain in gains(as_pair(source, y, target, truth), None, learner).items():
                found[method].append(gain)
            shuffled = data.shuffled(np.random.default_rng(0), target, truth)
            labeled = gains(as_pair(source, y, *shuffled, labels=20), "auto", learner)
            found["20 labels alone"].append(labeled["none"])
            found["auto, 20 labels"].append(labeled["auto"])
        show(learner, "mean", "worst", "best")
        for method, each in found.items():
            show(method, *(f"{summarize(each):+.1f}" for summarize in (np.mean, min, max)))


def own_choice(folder, seeds=3):
    """Points gained by `AutoAdapt`: the mean, and the worst problem's mean over the seeds."""
    random, (first, *later) = np.random.default_rng(0), data.gas(folder)
    sets = [datasets.Bananas(), datasets.ImageSegments(), datasets.Phishing()]
    sets = [data.shuffled(random, *data.as_arrays(each)) for each in sets]
    others = [data.hospital(folder, letter, np.nan) for letter in data.HOSPITALS] + later[:2]

    def split(X, y, is_target):
        return X[~is_target], y[~is_target], X[is_target], y[is_target]

    def moved(width, distance):
        X = random.normal(size=(2000, width))
        X[1000:, 0] += distance
        y = X[:, 0] + X[:, 1] + random.normal(0, 0.3, 2000) > 0
        return split(X, y, np.arange(2000) >= 1000)

    problems = {
        "Hospitals": between_hospitals(folder),
        "Gas sensors": [(*first, *batch) for batch in later],
        "No shift": [split(X, y, random.random(len(y)) < 0.5) for X, y in sets + others],
        "Biased splits": [
            split(X, y, data.biased_split(random, X, data.first_component(X))) for X, y in sets
        ],
        "A normal feature moves": [moved(*each) for each in itertools.product((2, 10), (1, 2, 3))],
    }
    show(
        "problem", "pairs", *(f"{name}: {each}" for name in LEARNERS for each in ("mean", "worst"))
    )
    for title, pairs in problems.items():
        cells = []
        for learner in LEARNERS:
            each = [
                np.mean([gains(as_pair(*pair), "auto", learner, s)["auto"] for s in range(seeds)])
                for pair in pairs
            ]
            cells += [f"{np.mean(each):+.1f}", f"{min(each):+.1f}"]
        show(title, len(pairs), *cells)


def hotels(folder):
    """`compare --source` from each hotel to the other, with labels 50 rows late."""
    table = pd.read_csv(folder / "tables" / "hotel.csv.gz")
    with tempfile.TemporaryDirectory() as scratch:
        paths = []
        for name, rows in table.groupby("hotel"):
            paths.append(Path(scratch, f"{name}.csv"))
            rows.to_csv(paths[-1], index=False)
        for old, new in itertools.permutations(paths):
            print(f"\nFrom {old.stem} to {new.stem}", flush=True)
            words = "compare", new, "--source", old, "--target", "target", "--delay", "51"
            subprocess.run([sys.executable, "-m", "streamshift", *words], check=True)
