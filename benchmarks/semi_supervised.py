"""The figures of docs/semi-supervised.md."""

import functools
import sys
from pathlib import Path

import numpy as np
import streams
from streams import show

from streamshift import semi, tracking

sys.path.append(str(Path(__file__).parents[1]))
from tests.semi import streams as toy


@functools.cache
def arrays(folder, name):
    rows, _ = streams.load(folder, name)
    X = np.array([list(x.values()) for x, _ in rows], float)
    return X, np.unique([y for _, y in rows], return_inverse=True)[1]


def randoms(count):
    return map(np.random.default_rng, range(count))


def header(*cells):
    print()
    show(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def self_training(**arguments):
    return semi.SelfTraining(tracking.TrackingClassifier(), **arguments)


def drift(arguments):
    """Labels stop after 150 rows, and the classes move slowly."""
    X, y = arrays(arguments.folder, "keystroke")
    problems = {
        "keystroke": [(X[start:], y[start:]) for start in range(0, 50, 10)],
        "line": [toy.line(random) for random in randoms(20)],
        "rotation": [toy.rotation(random) for random in randoms(20)],
        "line, 7.5 times as fast": [toy.line(random, speed=7.5) for random in randoms(5)],
    }
    header("Stream", "Frozen", "`SelfTraining`", "With awkward features", "`threshold=0.9`")
    for name, runs in problems.items():
        awkward = [(toy.awkward(np.random.default_rng(9), X), y) for X, y in runs]
        columns = [
            (tracking.TrackingClassifier(), runs),
            (self_training(), runs),
            (self_training(), awkward),
            (self_training(threshold=0.9), runs),
        ]
        scores = [[toy.outage_accuracy(m.clone(), *run) for run in runs] for m, runs in columns]
        show(name, *(f"{np.mean(each):.1f}" for each in scores))


def outages(arguments):
    """The same, on up to 3,000 rows from each of ten starts in a real stream."""
    header("Stream", "Frozen", "Runs that acted", "Mean gain", "Worst", "Best")
    for name in streams.CLASSIFICATION:
        X, y = arrays(arguments.folder, name)
        frozen, gains, acted = [], [], 0
        for start in np.linspace(0, len(y) - 1000, 10).astype(int):
            run, model = (X[start:][:3000], y[start:][:3000]), self_training()
            frozen.append(toy.outage_accuracy(tracking.TrackingClassifier(), *run))
            gains.append(toy.outage_accuracy(model, *run) - frozen[-1])
            acted += model.guesses > 0
        summary = (f"{summarize(gains):+.1f}" for summarize in (np.mean, min, max))
        show(name, f"{np.mean(frozen):.1f}", acted, *summary)


def scattered(arguments):
    """Five random choices of labels. Classic self-training, which is slow, gets the first."""
    header("Labels", "Runs", "Changed predictions", "Worst gain", "Gain with `threshold=0.9`")
    for rate in 0.01, 0.05:
        changed, gains, classic = 0, [], []
        for name in streams.CLASSIFICATION:
            X, y = arrays(arguments.folder, name)
            for seed, random in enumerate(randoms(5)):
                shown = np.where(random.random(len(y)) < rate, y, np.nan)
                plain = toy.predictions(tracking.TrackingClassifier(), X, shown)
                wrapped = toy.predictions(self_training(), X, shown)
                changed += np.sum(plain != wrapped)
                gains.append(100 * (np.mean(wrapped == y) - np.mean(plain == y)))
                if seed == 0:
                    score = toy.accuracy_from(0, self_training(threshold=0.9), X, y, shown)
                    classic.append(score - 100 * np.mean(plain == y))
        show(f"{rate:.0%}", len(gains), changed, f"{min(gains):+.1f}", f"{np.mean(classic):+.1f}")


def few_labels(arguments, seeds):
    X, y = arrays(arguments.folder, "keystroke")
    sets = {"keystroke": ((X - X.mean(axis=0)) / X.std(axis=0), y)}
    digits = np.load(arguments.digits or arguments.folder / "mnist_usps.npz")
    for name in "usps", "mnist":
        pixels = digits[f"{name}_X"] / 255
        sets[name.upper()] = pixels - pixels.mean(axis=0), digits[f"{name}_y"].astype(int)
    return {
        "Gaussians": toy.problems(toy.gaussians, 5, seeds),
        "Moons": toy.problems(toy.moons, 3, seeds),
    } | {name: [toy.labels_first(r, *sets[name], 3) for r in randoms(seeds)] for name in sets}


def show_gains(name, scores, baseline):
    show(name, *(f"{score - base:+.1f}" for score, base in zip(scores, baseline, strict=True)))


def losses(arguments):
    problems = few_labels(arguments, 20)
    problems["Moons"] = [(toy.kernels(X), y, shown) for X, y, shown in problems["Moons"]]

    def scores(**settings):
        model = semi.LowDensityClassifier(**{"scale": False} | settings)
        return [toy.late_accuracy(model, each) for each in problems.values()]

    header("`scale=False`", *problems)
    baseline = scores(loss=None)
    show("Accuracy of replay alone", *(f"{score:.1f}" for score in baseline))
    harsh = {"loss": "pseudo_label", "strength": 3, "balance": 0}
    variants = [{"loss": loss} for loss in ("pseudo_label", "entropy", "hat")]
    variants += [{"loss": loss, "balance": 0} for loss in ("pseudo_label", "entropy", "hat")]
    for settings in [*variants, harsh, harsh | {"ramp": 0}, {"loss": "entropy", "scale": True}]:
        name = ", ".join(f"{key}={value!r}" for key, value in settings.items())
        show_gains(f"`{name}`".replace("'", '"'), scores(**settings), baseline)


def clusters(arguments):
    problems = few_labels(arguments, 20)
    header("Model", *problems)
    baseline = [toy.nearest_label_accuracy(each) for each in problems.values()]
    show("Accuracy of the nearest labeled row", *(f"{score:.1f}" for score in baseline))
    for scale in False, True:
        for graph in False, True:
            scores = []
            for each in problems.values():
                count = 50 if graph else 2 * len(np.unique(each[0][1]))
                model = semi.ClusterThenLabel(count, graph=graph, scale=scale)
                scores.append(toy.late_accuracy(model, each))
            show_gains(f"`graph={graph}, scale={scale}`", scores, baseline)


def transduction(arguments):
    problems = few_labels(arguments, 10)
    header("Model", *problems)
    named = [semi.LowDensityClassifier(), semi.ClusterThenLabel(), tracking.ConvergingClassifier()]
    for model in None, *named:
        scores = [
            np.mean([(semi.transduce(X, s, model) == y)[np.isnan(s)] for X, y, s in each])
            for each in problems.values()
        ]
        show(f"`{model}`" if model else "Default", *(f"{100 * score:.1f}" for score in scores))


if __name__ == "__main__":
    parts = [drift, outages, scattered, losses, clusters, transduction]
    parts = {part.__name__: part for part in parts}
    parser = streams.parser(__doc__, parts)
    parser.add_argument("--digits", type=Path, help="mnist_usps.npz, if it is not in the folder")
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)
