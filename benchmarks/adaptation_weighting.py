"""Density ratios and importance weighting: accuracy and speed."""

import contextlib
import io
import itertools
import time

import numpy as np
from adaptation_data import (
    HOSPITALS,
    SHIFTS,
    accuracy,
    as_arrays,
    biased_split,
    first_component,
    hospital,
    shift,
    teach,
    toy_labels,
)
from densratio import densratio
from river import datasets, linear_model, preprocessing
from speed import as_dicts, event_loop, microseconds, synthetic
from streams import show
from tables import REGRESSION, TABLES, load

from streamshift import adapt, tracking

RATIOS = adapt.LogisticRatio, adapt.KLIEP, adapt.RuLSIF, adapt.KernelMeanMatching
FLATTENINGS = None, 0.5, 1.0, "auto"
COLUMNS = "plain", "flattening 0.5", "flattening 1", "auto"


def ratios(folder):
    """Squared error of the ratio on 1,000 rows of each domain, median of 10 seeds."""

    def ours(cls):
        return lambda random, source, target: teach(
            cls(), random, source, np.zeros(len(source)), target
        ).predict_many(source)

    def theirs(random, source, target):
        np.random.seed(random.integers(2**32))
        with contextlib.redirect_stdout(io.StringIO()):
            return densratio(target, source, alpha=0, verbose=False).compute_density_ratio(source)

    methods = {"uniform weights": lambda random, source, target: np.ones(len(source))}
    methods |= {cls.__name__: ours(cls) for cls in RATIOS} | {"densratio uLSIF": theirs}
    show("method", *SHIFTS, "ms at d=10")
    for title, estimate in methods.items():
        errors, seconds = np.zeros((2, len(SHIFTS), 10))
        for (column, name), seed in itertools.product(enumerate(SHIFTS), range(10)):
            random = np.random.default_rng(seed)
            source, target, truth = shift(name, random, 1000)
            start = time.process_time()
            w = estimate(random, source, target)
            seconds[column, seed] = time.process_time() - start
            errors[column, seed] = np.mean((w / w.mean() - truth / truth.mean()) ** 2)
        cost = 1e3 * np.median(seconds[SHIFTS.index("d=10")])
        show(title, *(f"{error:.3f}" for error in np.median(errors, axis=1)), f"{cost:.0f}")


def weighted(model, flattening):
    return model if flattening is None else adapt.ImportanceWeighted(model, flattening=flattening)


def toys(folder):
    """Target error on two toy problems, mean of 300 seeds. The floors are 0.0625 and 0.088."""
    show("problem", "order", *COLUMNS)
    for (name, rows), interleaved in itertools.product([("sinc", 150), ("2-d", 500)], [1, 0]):
        errors = np.zeros((len(FLATTENINGS), 300))
        for (k, flattening), seed in itertools.product(enumerate(FLATTENINGS), range(300)):
            random = np.random.default_rng(seed)
            (source, target, _), test = shift(name, random, rows), shift(name, random, 2000)[1]
            y, truth = toy_labels(name, random, source), toy_labels(name, random, test)
            plain = tracking.LinearRegressor() if name == "sinc" else tracking.LinearClassifier()
            model = teach(weighted(plain, flattening), random, source, y, target, interleaved)
            errors[k, seed] = np.mean((model.predict_many(test) - truth) ** 2)
        order = "interleaved" if interleaved else "source first"
        show(name, order, *(f"{error:.3f}" for error in errors.mean(axis=1)))


def weighting(folder):
    """Target accuracy on real data, interleaved, mean of 20 seeds."""
    models = [weighted(tracking.LinearClassifier(), each) for each in FLATTENINGS]
    models += [weighted(tracking.TrackingClassifier(), each) for each in FLATTENINGS[:2]]

    def row(title, splits):
        scores = np.zeros((len(models), len(splits)))
        for seed, (source, y, target, truth) in enumerate(splits):
            for k, model in enumerate(each.clone() for each in models):
                teach(model, np.random.default_rng(seed), source, y, target)
                scores[k, seed] = accuracy(model, target, truth)
        show(title, *(f"{score:.1f}" for score in scores.mean(axis=1)))

    show("data", *COLUMNS, *(f"default model, {each}" for each in COLUMNS[:2]))
    for dataset in datasets.Bananas, datasets.ImageSegments, datasets.Phishing:
        X, y = as_arrays(dataset())
        score = X[:, 1] if dataset is datasets.Bananas else first_component(X)
        for title, strength in ("biased split", 1), ("no shift", 0):
            masks = [
                biased_split(np.random.default_rng(100 + s), X, strength * score) for s in range(20)
            ]
            row(f"{dataset.__name__}, {title}", [(X[~m], y[~m], X[m], y[m]) for m in masks])
    pairs = itertools.permutations([hospital(folder, letter) for letter in HOSPITALS], 2)
    row("Heart disease, 12 pairs", [(*source, *target) for source, target in pairs] * 20)


def speed(folder):
    """Microseconds to predict and learn a row of 10 features. Half of the rows are source."""
    X, y = synthetic(10, 20_000)
    labeled = as_dicts(X, y)
    X[1::2, 0] += 1
    mixed = [(x, None if t % 2 else y) for t, (x, y) in enumerate(as_dicts(X, y))]
    river = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    ours = adapt.ImportanceWeighted(tracking.LinearClassifier())
    theirs, own = microseconds([event_loop(river, labeled), event_loop(ours, mixed)], 5)
    show("River, unweighted, all labeled", "ImportanceWeighted", "ratio")
    show(f"{theirs:.1f}", f"{own:.1f}", f"{theirs / own:.2f}")


def tables(folder, rows=20_000):
    """The cost of weighting a table as it is, as a multiple of its base's.

    The first half of the rows is the source. Each of the rest is predicted, and then learnt, with
    its label by the base and without by the wrapper.
    """
    show("table", "keys", "converging, µs", "weighted", "linear, µs", "weighted")
    for name in TABLES:
        X, y = load(folder / "tables", name)
        events = list(zip(X[:rows].to_dict("records"), y[:rows].tolist(), strict=True))
        hidden = [(x, y if 2 * t < len(events) else None) for t, (x, y) in enumerate(events)]
        task, cells = "Regressor" if name in REGRESSION else "Classifier", []
        for kind in "Converging", "Linear":
            plain = getattr(tracking, kind + task)()
            loops = event_loop(plain, events), event_loop(adapt.ImportanceWeighted(plain), hidden)
            bare, wrapped = microseconds(loops, 2)
            cells += [f"{bare:.1f}", f"{wrapped / bare:.1f}"]
        keys = sum(X[c][:rows].nunique() if X[c].dtype == "category" else 1 for c in X)
        show(name, keys, *cells)
