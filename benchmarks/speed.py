"""Time for an event beside River's and Vowpal Wabbit's: `python benchmarks/speed.py FOLDER`.

An event is one prediction and one update. Each figure is CPU time, the best of some runs of
fresh models that alternate between the two sides.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import river.evaluate
from river import forest, linear_model, metrics, preprocessing
from streams import REGRESSION, load, parser, show

from streamshift import evaluate, tracking

WIDTHS = 8, 50, 500
FIVE = "elec2", "weather", "insects_gradual", "rialto", "covtype"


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
    show(title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}")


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


def sparse(folder):
    """Twenty of 10,000 words a row, against River's logistic regression with no scaler."""
    random = np.random.default_rng(0)
    effects, names = random.normal(size=10_000), [f"word {number}" for number in range(10_000)]
    rows = [
        ({names[word]: 1.0 for word in words}, bool(effects[words].sum() > 0))
        for words in random.integers(10_000, size=(200_000, 20))
    ]
    ours = event_loop(tracking.LinearClassifier(), rows)
    theirs = event_loop(linear_model.LogisticRegression(), rows)
    report("20 words of 10,000", *microseconds([ours, theirs], 3))


def arrays(folder):
    """Learning arrays, alone and with all metrics, against Vowpal Wabbit on its cache file."""
    import vowpalwabbit

    for width in WIDTHS:
        X, y = synthetic(width, 6_000_000 // (width + 20))
        with tempfile.TemporaryDirectory() as scratch:
            text = Path(scratch, "rows.vw")
            line = "%d |" + "".join(f" {column}:%.6f" for column in range(width))
            np.savetxt(text, np.c_[2 * y - 1, X], line)
            arguments = ["-d", str(text), "-c", "--quiet", "--loss_function", "logistic"]

            def learn(data=(X, y)):
                tracking.LinearClassifier().learn_many(*data)

            def score(data=(X, y)):
                evaluate.prequential(data, tracking.LinearClassifier())

            def theirs(arguments=arguments):
                vowpalwabbit.Workspace(arg_list=arguments).finish()

            theirs()  # writes the cache
            *ours, slow = microseconds([(run, len(y)) for run in (learn, score, theirs)], 5)
            for name, fast in zip(["learn_many", "prequential"], ours, strict=True):
                report(f"{name}, {width} features", fast, slow)


def call_times(model, rows):
    """Give the microseconds of each event, by the clock of this thread."""
    clock, times = time.thread_time_ns, []
    for x, y in rows:
        start = clock()
        model.predict_one(x)
        model.learn_one(x, y)
        times.append(clock() - start)
    return np.array(times) / 1000


def against_forest(streams, ours, theirs):
    ours.clone().learn_one({}, 0)  # compiles
    models, ratios = [ours, ours.clone({"effort": "fast"})], []
    for name, rows in streams.items():
        *times, slow = microseconds([event_loop(model, rows) for model in [*models, theirs]], 3)
        report(name, times[0], slow)
        report('with effort="fast"', times[1], slow)
        tails = (np.percentile(call_times(each.clone(), rows), 99.9) for each in (ours, theirs))
        report("the 99.9th percentile", *tails)
        ratios.append(slow / np.array(times))
    for model, each in zip(models, np.transpose(ratios), strict=True):
        show(f"geometric mean, {model.effort}", "", "", f"{statistics.geometric_mean(each):.1f}")


def default(folder):
    streams = {name: load(folder, name)[0] for name in FIVE}
    against_forest(streams, tracking.TrackingClassifier(), forest.ARFClassifier(seed=0))


def regressor(folder):
    """On the numeric columns of 5,000 rows. River's forest slows down as it grows."""
    streams = {
        name: [
            ({key: value for key, value in x.items() if isinstance(value, float)}, y)
            for x, y in load(folder, name, 5000)[0]
            if y is not None
        ]
        for name in REGRESSION
    }
    against_forest(streams, tracking.TrackingRegressor(), forest.ARFRegressor(seed=0))


if __name__ == "__main__":
    every_part = linear, prequential, sparse, arrays, default, regressor
    parts = {part.__name__: part for part in every_part}
    options = parser(__doc__, parts).parse_args()
    for name in options.only:
        print(f"\n{name}")
        show("", "ours, µs", "theirs, µs", "ratio")
        parts[name](options.folder)
