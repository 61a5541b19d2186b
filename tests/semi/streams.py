"""Synthetic problems with few labels. The benchmark uses them too."""

import numpy as np

from streamshift import evaluate


def line(random, rows=8000, speed=1.0):
    """Two classes that slide past each other's old place."""
    y, t = random.integers(2, size=rows), speed * np.arange(rows)
    return random.normal(np.c_[4 * y + 0.004 * t, 0.002 * t]), y


def rotation(random, rows=8000, radius=4):
    """Four classes on a circle that turns once."""
    y = random.integers(4, size=rows)
    angle = 2 * np.pi * (y / 4 + np.arange(rows) / rows)
    return random.normal(radius * np.c_[np.cos(angle), np.sin(angle)]), y


def awkward(random, X):
    """Add a useless feature, and give each feature a scale and an origin of its own."""
    X = np.c_[X, random.normal(size=len(X))]
    return (X + 100) * np.resize([1e-3, 1e4, 1.0, 1e6], X.shape[1])


def gaussians(random, rows=4000):
    """Two classes that differ in one of 50 features."""
    X, y = random.normal(size=(rows, 50)), random.integers(2, size=rows)
    X[:, 0] += 4 * y - 2
    return X, y


def moons(random, rows=4000):
    y, angle = random.integers(2, size=rows), random.uniform(0, np.pi, rows)
    arc = np.c_[np.cos(angle), np.sin(angle)]
    return random.normal(np.where(y[:, None], [1, 0.5] - arc, arc), 0.08), y


def kernels(X, count=50, width=0.3):
    """Give the Gaussian kernels of each row with the first rows."""
    return np.exp(-((X[:, None] - X[:count]) ** 2).sum(axis=2) / (2 * width**2))


def labels_first(random, X, y, per_class):
    """Shuffle, and move a few rows of each class to the front. Give labels for those alone."""
    order = random.permutation(len(y))
    few = np.concatenate([order[y[order] == k][:per_class] for k in np.unique(y)])
    order = np.r_[random.permutation(few), order[~np.isin(order, few)]]
    return X[order], y[order], np.where(np.arange(len(y)) < len(few), y[order], np.nan)


def problems(stream, per_class, count=8):
    randoms = map(np.random.default_rng, range(count))
    return [labels_first(random, *stream(random), per_class) for random in randoms]


def predictions(model, X, shown):
    """Predict each row, then learn it with the label that is shown, which may be NaN."""
    return evaluate.prequential((X, shown), model).predictions


def first_labels(y, count=150):
    return np.where(np.arange(len(y)) < count, y, np.nan)


def accuracy_from(start, model, X, y, shown):
    return 100 * np.mean((predictions(model, X, shown) == y)[start:])


def outage_accuracy(model, X, y):
    return accuracy_from(150, model, X, y, first_labels(y))


def late_accuracy(model, problems):
    """Give the mean accuracy on the second half of some `problems`."""
    return np.mean([accuracy_from(len(y) // 2, model.clone(), X, y, s) for X, y, s in problems])


def nearest_label_accuracy(problems):
    """Score the rule of the nearest labeled row in the same way."""
    scores = []
    for X, y, shown in problems:
        half, known = len(y) // 2, ~np.isnan(shown)
        nearest = ((X[half:, None] - X[known]) ** 2).sum(axis=2).argmin(axis=1)
        scores.append(100 * np.mean(y[known][nearest] == y[half:]))
    return np.mean(scores)
