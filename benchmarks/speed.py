"""Time for an event beside River's: `python benchmarks/speed.py FOLDER`.

An event is one prediction and one update. Each figure is CPU time, the best of some runs of
fresh models that alternate between the two sides.
"""

import statistics
import time

import numpy as np
import river.evaluate
from river import forest, linear_model, metrics, preprocessing
from streams import CLASSIFICATION, load, parser, show

from streamshift import evaluate, tracking

WIDTHS = 8, 50, 500


def microseconds(runs, repeats):
    """Time some pairs of a function and the number of events that it runs."""
    best = [np.inf] * len(runs)
    for _ in range(repeats):
        for number, (run, events) in enumerate(runs):
            start = time.process_time()
            run()
            best[number] = min(best[number], 1e6 * (time.process_time() - start) / events)
    return best


def event_loop(template, rows, method="predict_one"):
    def run():
        model = template.clone()
        predict, learn = getattr(model, method), model.learn_one
        for x, y in rows:
            predict(x)
            learn(x, y)

    return run, len(rows)


def synthetic(width, count):
    random = np.random.default_rng(0)
    X = random.normal(size=(count, width))
    return X, X @ random.normal(size=width) + random.normal(size=count) > 0


def as_dicts(X, y):
    names = [f"feature {column}" for column in range(X.shape[1])]
    return [
        (dict(zip(names, x, strict=True)), y) for x, y in zip(X.tolist(), y.tolist(), strict=True)
    ]


def rivers_linear():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def report(title, ours, theirs):
    show(title, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")


def linear(folder):
    for method in "predict_one", "predict_proba_one":
        for width in WIDTHS:
            rows = as_dicts(*synthetic(width, 2_000_000 // (width + 20)))
            ours = event_loop(tracking.LinearClassifier(tracking.Autostep()), rows, method)
            theirs = event_loop(rivers_linear(), rows[: len(rows) // 10], method)
            report(f"{method}, {width} features", *microseconds([ours, theirs], 5))


def prequential(folder):
    for width in WIDTHS:
        X, y = synthetic(width, 3_000_000 // (width + 20))
        rows = as_dicts(X[: len(y) // 20], y[: len(y) // 20])

        def ours(data=(X, y)):
            evaluate.prequential(data, tracking.LinearClassifier(tracking.Autostep()))

        def theirs(rows=rows):
            river.evaluate.progressive_val_score(rows, rivers_linear(), metrics.Accuracy())

        report(f"{width} features", *microseconds([(ours, len(y)), (theirs, len(rows))], 5))


def default(folder):
    tracking.TrackingClassifier().learn_one({}, 0)  # compiles
    ratios = []
    for name in CLASSIFICATION:
        rows, _ = load(folder, name, 5000)
        models = tracking.TrackingClassifier(), forest.ARFClassifier(seed=0)
        ours, theirs = microseconds([event_loop(model, rows) for model in models], 1)
        report(name, ours, theirs)
        ratios.append(theirs / ours)
    show("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (linear, prequential, default)}
    options = parser(__doc__, parts).parse_args()
    for name in options.only:
        print(f"\n{name}")
        show("", "ours, µs", "River, µs", "ratio")
        parts[name](options.folder)
