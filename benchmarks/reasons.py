"""Explanations and importances: `python benchmarks/reasons.py FOLDER`.

FOLDER has the subfolders `tables` and `streams`, with the data that docs/benchmarks.md lists.
"""

import itertools
import time

import numpy as np
import pandas as pd
import shap
from decisions import table
from scipy.special import expit
from streams import main, show

from streamshift import tracking

MODELS = {
    "tracking": (tracking.TrackingRegressor, tracking.TrackingClassifier),
    "converging": (tracking.ConvergingRegressor, tracking.ConvergingClassifier),
    "linear": (tracking.LinearRegressor, tracking.LinearClassifier),
}


def trained(kind, X, y):
    model = MODELS[kind][y.dtype == bool]()
    model.learn_many(X, y)
    return model


def correlation(model, X, y, rows):
    """Give it over all contributions to some rows. Categories reach shap by their codes."""
    kinds = X.select_dtypes("category").dtypes.to_dict()

    def coded(frame):
        return frame.assign(**{name: frame[name].cat.codes for name in kinds}).to_numpy(float)

    def score(matrix):
        frame = pd.DataFrame(matrix, columns=X.columns)
        for name, kind in kinds.items():
            frame[name] = pd.Categorical.from_codes(frame[name].astype(int), dtype=kind)
        if y.dtype != bool:
            return model.predict_many(frame).to_numpy()
        chances = np.log(np.maximum(model.predict_proba_many(frame), 1e-15))
        return (chances[True] - chances[False]).to_numpy()

    exact = shap.explainers.Exact(score, coded(X[-100:]))(coded(rows), silent=True).values
    ours = pd.DataFrame(map(model.explain_one, rows.to_dict("records")))[X.columns].fillna(0)
    return np.corrcoef(exact.ravel(), ours.to_numpy().ravel())[0, 1]


def exact(folder):
    """Correlation with shap's exact values, on the first eight columns, after 10,000 rows."""
    show("table", *MODELS)
    for name in "adult", "bank", "credit", "hotel", "diamonds", "houses", "elec2", "weather":
        X, y = table(folder, name)
        X, y, rows = X.iloc[:10_000, :8], y[:10_000], X.iloc[10_000:10_300:10, :8]
        show(name, *(f"{correlation(trained(k, X, y), X, y, rows):.3f}" for k in MODELS))


def planted(folder):
    """One of five causes makes a row positive, among 20 features. Is it named, in 1,000 cases?"""
    show("model", "first by size, %", "greatest toward the positive class, %")
    for kind in MODELS:
        cases = []
        for seed in range(10):
            random = np.random.default_rng(seed)
            X = pd.DataFrame(random.normal(size=(7000, 18))).add_prefix("x")
            X["shop"] = random.choice(list("ABCDEFGHIJKLMNOPQRST"), len(X))
            X["abroad"] = random.random(len(X)) < 0.05
            causes = pd.DataFrame(
                {"x0": X["x0"] > 1.7, "x1": X["x1"] < -1.7, "x2": X["x2"] > 1.7}
                | {"shop": X["shop"] == "C", "abroad": X["abroad"]}
            )
            y = causes.any(axis=1).to_numpy() ^ (random.random(len(X)) < 0.02)
            model, later = trained(kind, X[:5000], y[:5000]), causes[5000:]
            for row, cause in later[later.sum(axis=1) == 1][:100].idxmax(axis=1).items():
                reasons = model.explain_one(X.loc[row].to_dict())
                cases.append((next(iter(reasons)) == cause, max(reasons, key=reasons.get) == cause))
        show(kind, *(f"{100 * share:.1f}" for share in np.mean(cases, axis=0)))


def change(folder):
    """The cause moves after 5,000 rows. The labels until the new one leads, in 20 runs."""
    show("model", "task", "median", "most")
    for kind, task in itertools.product(MODELS, ("classes", "numbers")):
        waits = []
        for seed in range(20):
            random = np.random.default_rng(seed)
            X = random.normal(size=(15_000, 20))
            y = 3 * np.r_[X[:5000, 0], X[5000:, 1]] + X[:, 2]
            y = random.random(len(y)) < expit(y) if task == "classes" else y + X[::-1, 3]
            model, seen = trained(kind, X[:5000], y[:5000]), 5000
            while next(iter(model.feature_importances)) != 1 and seen < len(y):
                step = 50 if seen < 6000 else 500
                model.learn_many(X[seen : seen + step], y[seen : seen + step])
                seen += step
            waits.append(seen - 5000)
        show(kind, task, f"{np.median(waits):.0f}", max(waits))


def cost(folder):
    """CPU time on 20 features, in calls of `predict_one`. The least of five."""
    show("model", "task", "explain_one, ms", "in predictions", "feature_importances")
    X = np.random.default_rng(0).normal(size=(5500, 20))
    rows, numbers = [dict(enumerate(x)) for x in X[5000:].tolist()], X[:5000, 0] * X[:5000, 1]
    for kind, y in itertools.product(MODELS, (numbers + X[:5000, 2] > 0, numbers + X[:5000, 2])):
        model = trained(kind, X[:5000], y)
        jobs = [(model.predict_one, rows), (model.explain_one, rows[:30])]
        jobs.append((lambda each: each.feature_importances, [model] * 3))
        seconds = np.zeros((5, len(jobs)))
        for run, job in np.ndindex(seconds.shape):
            call, arguments = jobs[job]
            start = time.process_time()
            list(map(call, arguments))
            seconds[run, job] = (time.process_time() - start) / len(arguments)
        one, *others = seconds.min(axis=0)
        task = "classes" if y.dtype == bool else "numbers"
        show(kind, task, f"{1000 * others[0]:.1f}", *(f"{each / one:,.0f}" for each in others))


if __name__ == "__main__":
    main(__doc__, exact, planted, change, cost)
