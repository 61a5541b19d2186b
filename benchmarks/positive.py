"""Learning from positives alone: `python benchmarks/positive.py FOLDER`."""

import functools

import numpy as np
import pandas as pd
from sklearn import metrics
from speed import as_dicts, event_loop, microseconds, report, rivers_linear
from streams import load_arrays, main, show

from streamshift import evaluate, positive

NAMES = "elec2", "weather", "spam", "shuttle"
REPORTED, WARM_UP, SEEDS = 0.1, 1000, range(10)
YEAST_WARM_UP = 200


def ring(seed=0, rows=20_000):
    """Positives lie in the middle, where no line can cut them out."""
    X = np.random.default_rng(seed).normal(size=(rows, 2))
    return X, (np.hypot(*X.T) < 0.9).astype(int)


def run(model, X, y, seed):
    """Give F1 after the warm-up, F1 over all rows, and the prior that the model ends with."""
    result = evaluate.prequential((X, y), model, positive=1, label_rate=REPORTED, seed=seed)
    late = metrics.f1_score(y[WARM_UP:], result.predictions[WARM_UP:].astype(int))
    return late, result.metrics["f1"], model.estimated_prior


def compare(folder, makers, seeds):
    streams = {name: load_arrays(folder, name) for name in NAMES} | {"ring": ring()}
    show("F1, %", *streams)
    for title, make in makers.items():
        runs = [[run(make(y), X, y, seed) for seed in seeds] for X, y in streams.values()]
        late, whole, prior = 100 * np.mean(runs, axis=1).T
        show(title, *(f"{each:.1f}" for each in late))
        if title in ("em", "default"):
            show("deviation", *(f"{100 * each:.1f}" for each in np.std(runs, axis=1)[:, 0]))
            show("all rows", *(f"{each:.1f}" for each in whole))
            show("estimated prior", *(f"{each:.1f}" for each in prior))
            show("true prior", *(f"{100 * y.mean():.1f}" for _, y in streams.values()))


def default(folder):
    compare(folder, {"default": lambda y: positive.PositiveUnlabeled()}, SEEDS[:3])


def methods(folder):
    """The methods with no model inside."""
    linear = functools.partial(positive.PositiveUnlabeled, linear=True)
    makers = {
        method: lambda y, method=method: linear(method=method)
        for method in ("em", "unbiased", "elkan_noto", "assume_negative")
    }
    makers["em, prior given"] = lambda y: linear(prior=y.mean())
    compare(folder, makers, SEEDS)


def yeast(folder):
    table = pd.read_csv(folder / "yeast.csv.gz")
    X, Y = table.drop(columns="target"), table["target"].str.get_dummies().astype(bool)
    rows, per_row = X.to_dict("records"), Y.sum(axis=1).mean()
    show("loss", "mAP", "micro F1", "mAP, all rows", "micro F1, all rows")
    for loss in [*positive.single._LOSSES]:
        scores, is_full = [], loss == "fully_observed"
        for seed in SEEDS[: 1 if is_full else None]:
            model = positive.SinglePositive(loss, labels_per_row=per_row)
            chances = single_positives(model, rows, Y, seed)[YEAST_WARM_UP:]
            truth = Y[YEAST_WARM_UP:]
            late = (
                metrics.average_precision_score(truth, chances),
                metrics.f1_score(truth, chances > 0.5, average="micro"),
            )
            whole = evaluate.prequential(
                (X, Y), model.clone(), single_positive=not is_full, seed=seed
            ).metrics
            scores.append([*late, whole["mean_average_precision"], whole["micro_f1"]])
        cells = [f"{100 * each:.1f}" for each in np.mean(scores, axis=0)]
        show(loss, *cells[: 2 if loss == "ignore_unobserved" else 4])


def generated_labels(seed=0, rows=3000, labels=30, rank=3):
    """Each label holds where its mix of three factors of 30 features is a deviation up."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 30))
    scores = X @ random.normal(size=(30, rank)) @ random.normal(size=(rank, labels))
    Y = random.normal(scores / scores.std(axis=0), 0.3) > 1
    return pd.DataFrame(X[Y.any(axis=1)]), pd.DataFrame(Y[Y.any(axis=1)])


def low_rank(folder):
    """mAP by the rank of the labels' model, as the mean of three masks."""
    table, ranks = pd.read_csv(folder / "yeast.csv.gz"), (None, 3, 5, 8)
    real = table.drop(columns="target"), table["target"].str.get_dummies().astype(bool)
    show("labels", *ranks)
    for name, (X, Y) in {"yeast": real, "generated": generated_labels()}.items():
        rows, truth, cells = X.to_dict("records"), Y[YEAST_WARM_UP:], []
        for rank in ranks:
            runs = (
                single_positives(positive.SinglePositive(rank=rank), rows, Y, s) for s in range(3)
            )
            scores = [metrics.average_precision_score(truth, run[YEAST_WARM_UP:]) for run in runs]
            cells.append(f"{100 * np.mean(scores):.1f}")
        show(name, *cells)


def single_positives(model, rows, Y, seed):
    """Show one true label a row. The two baselines get all, or one true and one false."""
    random, chances = np.random.default_rng(seed), []
    for x, holds in zip(rows, Y.to_numpy(), strict=True):
        answer = model.predict_proba_one(x)
        chances.append([answer[label][True] if label in answer else 0.0 for label in Y])
        labels = Y.columns.to_numpy()
        y = {random.choice(labels[holds]): True}
        if model.loss == "ignore_unobserved":
            y[random.choice(labels[~holds])] = False
        model.learn_one(x, list(labels[holds]) if model.loss == "fully_observed" else y)
    return np.array(chances)


def speed(folder):
    show("", "PositiveUnlabeled, µs", "River, µs", "ratio")
    for name in NAMES:
        X, y = load_arrays(folder, name, 2000 if name == "spam" else 20_000)
        rows = as_dicts(X, (y == 1) & (np.random.default_rng(0).random(len(y)) < REPORTED))
        ours = event_loop(
            positive.PositiveUnlabeled(linear=True), [(x, y or None) for x, y in rows]
        )
        report(name, *microseconds([ours, event_loop(rivers_linear(), rows)], 3))


if __name__ == "__main__":
    main(__doc__, default, methods, yeast, low_rank, speed)
