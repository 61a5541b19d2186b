"""Shifts whose truth is known."""

import numpy as np


def teach(model, source, y, target, order="interleaved", seed=0):
    X, y = np.r_[source, target], np.r_[y, np.full(len(target), np.nan)]
    rows = {
        "interleaved": np.random.default_rng(seed).permutation(len(X)),
        "source first": np.arange(len(X)),
        "target first": np.arange(len(X))[::-1],
    }[order]
    model.learn_many(X[rows], y[rows])
    return model


def accuracy(model, X, y):
    return np.mean(model.predict_many(X) == y)


def blobs(random, rows, features=4, gap=3.0, share=0.5):
    """Two Gaussian classes, which differ in the first feature."""
    y, X = 1 * (random.random(rows) < share), random.normal(size=(rows, features))
    X[:, 0] += gap * (y - 0.5)
    return X, y


def sinc(random, rows=150):
    source, target = random.normal(1, 0.5, (rows, 1)), random.normal(2, 0.25, (rows, 1))
    return source, np.sinc(source[:, 0]) + random.normal(0, 0.25, rows), target


def transformed(model, X, domain):
    rows = (model.transform_one(dict(enumerate(x)), domain=domain) for x in X.tolist())
    return np.array([list(row.values()) for row in rows])


def zscore(X, ddof=0):
    deviation = X.std(axis=0, ddof=ddof)
    return (X - X.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
