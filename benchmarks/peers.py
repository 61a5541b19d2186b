"""Accuracy against time for an event, beside other libraries: `python benchmarks/peers.py FOLDER`.

Each model is fed dicts one at a time, from Python. The picture goes to peers.png.
"""

import statistics
import time

import matplotlib.pyplot as plt
import numpy as np
import vowpalwabbit
from river import forest, linear_model, preprocessing, tree
from sklearn.linear_model import SGDClassifier
from streams import CLASSIFICATION, load, parser, show

from streamshift import tracking


class Wabbit:
    """One against all, with the coin-betting rule that needs no rate. It is told the classes."""

    def __init__(self, classes):
        self.classes = classes
        self.workspace = vowpalwabbit.Workspace(oaa=len(classes), coin=True, quiet=True)

    def predict_one(self, x):
        self.text = "| " + " ".join(f"{number}:{value}" for number, value in enumerate(x.values()))
        return self.classes[self.workspace.predict(self.text) - 1]

    def learn_one(self, x, y):
        self.workspace.learn(f"{self.classes.index(y) + 1} {self.text}")


class Scikit:
    """Logistic `partial_fit` behind River's scaler, the faster one. It is told the classes."""

    def __init__(self, classes):
        self.classes, self.scaler = classes, preprocessing.StandardScaler()
        self.model = SGDClassifier("log_loss", learning_rate="constant", eta0=0.05)

    def row(self, x):
        return [list(self.scaler.transform_one(x).values())]

    def predict_one(self, x):
        return self.model.predict(self.row(x))[0] if hasattr(self.model, "coef_") else None

    def learn_one(self, x, y):
        self.scaler.learn_one(x)
        self.model.partial_fit(self.row(x), [y], self.classes)


def rivers_linear(classes):
    is_binary = set(classes) == {0, 1}
    last = linear_model.LogisticRegression() if is_binary else linear_model.SoftmaxRegression()
    return preprocessing.StandardScaler() | last


MODELS = {
    "TrackingClassifier": lambda classes: tracking.TrackingClassifier(),
    "LinearClassifier": lambda classes: tracking.LinearClassifier(),
    "River linear": rivers_linear,
    "River adaptive tree": lambda classes: tree.HoeffdingAdaptiveTreeClassifier(seed=0),
    "River ARF": lambda classes: forest.ARFClassifier(seed=0),
    "Vowpal Wabbit": Wabbit,
    "scikit-learn SGD": Scikit,
}


def score(build, rows):
    """Give the accuracy and the microseconds for an event. A throwaway model compiles first."""
    classes = sorted({y for _, y in rows})
    build(classes).predict_one(rows[0][0])
    model, right, start = build(classes), 0, time.process_time()
    for x, y in rows:
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    return 100 * right / len(rows), 1e6 * (time.process_time() - start) / len(rows)


def draw(points, path):
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, (accuracy, cost) in points.items():
        axes.scatter(cost, accuracy, color="#1f66c1" if name.endswith("Classifier") else "#777777")
        label = "\n".join(name.split(" ", 1))
        axes.annotate(label, (cost, accuracy), (0, 6), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Microseconds for an event", ylabel="Mean accuracy, %")
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    options = parser(__doc__, MODELS).parse_args()
    streams = [load(options.folder, name, 5000)[0] for name in CLASSIFICATION]
    show("model", "mean accuracy, %", "µs, geometric mean")
    points = {}
    for name in options.only:
        accuracies, costs = zip(*(score(MODELS[name], rows) for rows in streams), strict=True)
        points[name] = np.mean(accuracies), statistics.geometric_mean(costs)
        show(name, *(f"{figure:.1f}" for figure in points[name]))
    draw(points, "peers.png")
