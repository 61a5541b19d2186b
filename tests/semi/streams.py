"""Synthetic problems with few labels. The benchmark uses them too."""

import numpy as np


def line(random, rows=8000, speed=1.0):
    """Two classes that slide past each other's old place."""
    y, t = random.integers(2, size=rows), speed * np.arange(rows)
    return random.normal(np.c_[4 * y + 0.004 * t, 0.002 * t]), y


def rotation(random, rows=8000):
    """Four classes on a circle that turns once."""
    y = random.integers(4, size=rows)
    angle = 2 * np.pi * (y / 4 + np.arange(rows) / rows)
    return random.normal(4 * np.c_[np.cos(angle), np.sin(angle)]), y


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


def predictions(model, X, shown):
    """Predict each row, then learn it with the label that is shown, which may be NaN."""
    given = []
    for values, label in zip(X.tolist(), shown.tolist(), strict=True):
        x = dict(enumerate(values))
        given.append(model.predict_one(x))
        model.learn_one(x, label)
    return np.array(given, float)


def outage_accuracy(model, X, y, labeled=150):
    shown = np.where(np.arange(len(y)) < labeled, y, np.nan)
    return 100 * np.mean((predictions(model, X, shown) == y)[labeled:])


def late_accuracy(model, X, y, shown):
    """Give the accuracy on the second half."""
    half = len(y) // 2
    model.learn_many(X[:half], shown[:half])
    return 100 * np.mean(predictions(model, X[half:], shown[half:]) == y[half:])
