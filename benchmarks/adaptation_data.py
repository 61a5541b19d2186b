"""The problems of the adaptation benchmark. docs/figures/adaptation.md credits each data set."""

import numpy as np
from scipy import special, stats

HOSPITALS = {"C": "cleveland", "H": "hungarian", "S": "switzerland", "V": "va"}
SHIFTS = ["d=1", "d=5", "d=10", "d=20", "scale", "none", "sinc", "2-d"]


def zscore(X, ddof=0):
    deviation = X.std(axis=0, ddof=ddof)
    return (X - X.mean(axis=0)) / np.where(deviation > 0, deviation, 1)


def shuffled(random, X, y):
    order = random.permutation(len(y))
    return X[order], y[order]


def teach(model, random, source, y, target, interleaved=True):
    """Give a model labeled source rows and unlabeled target rows, mixed or in that order."""
    X = np.r_[source, random.permutation(target)]
    y = np.r_[y, np.full(len(target), np.nan)]
    order = random.permutation(len(X))
    if not interleaved:
        order = order[np.argsort(order >= len(source), kind="stable")]
    model.learn_many(X[order], y[order])
    return model


def accuracy(model, X, y):
    return 100 * np.mean(model.predict_many(X) == y)


def shift(name, random, rows):
    """Give source rows, target rows, and the true ratio at the source rows."""
    if name == "sinc":
        source, target = random.normal(1, 0.5, (rows, 1)), random.normal(2, 0.25, (rows, 1))
        ratio = stats.norm.pdf(source, 2, 0.25) / stats.norm.pdf(source, 1, 0.5)
        return source, target, ratio[:, 0]
    if name == "2-d":
        domains = [([[-2, 3], [2, 3]], [1, 2]), ([[0, -1], [4, -1]], [1, 1])]
        source, target = (random.normal(random.choice(means, rows), sd) for means, sd in domains)
        p, q = (
            sum(stats.norm.pdf(source, mean, sd).prod(axis=1) for mean in means)
            for means, sd in domains
        )
        return source, target, q / p
    source, target = random.normal(size=(2, rows, int(name[2:]) if "=" in name else 10))
    if name == "none":
        return source, target, np.ones(rows)
    if name == "scale":
        target[:, 0] /= 2
        return source, target, 2 * np.exp(-1.5 * source[:, 0] ** 2)
    target[:, 0] += 1
    return source, target, np.exp(source[:, 0] - 0.5)


def toy_labels(name, random, X):
    if name == "sinc":
        return np.sinc(X[:, 0]) + random.normal(0, 0.25, len(X))
    return 1 * (random.random(len(X)) < (1 + np.tanh(X[:, 0] + np.minimum(0, X[:, 1]))) / 2)


def as_arrays(dataset):
    rows = list(dataset)
    X = np.array([list(x.values()) for x, _ in rows], float)
    return zscore(X), np.unique([y for _, y in rows], return_inverse=True)[1]


def biased_split(random, X, score):
    """Send each row to the target with a probability that rises with its score."""
    return random.random(len(X)) < special.expit(2 * score)


def first_component(X):
    direction = np.linalg.svd(X, full_matrices=False)[2][0]
    return zscore(X @ (direction * np.sign(direction[np.abs(direction).argmax()])))


def hospital(folder, letter, missing=0.0):
    """Give a hospital's rows without `ca`, and whether each had the disease."""
    path = folder / "domains" / "heart_disease" / f"processed.{HOSPITALS[letter]}.data"
    table = np.nan_to_num(np.genfromtxt(path, delimiter=","), nan=missing)
    return np.delete(table[:, :13], 11, axis=1), 1 * (table[:, 13] > 0)


def office(folder):
    arrays = np.load(folder / "domains" / "office_caltech_surf" / "office_caltech_surf.npz")
    domains = {}
    for name in "amazon", "caltech", "dslr", "webcam":
        counts = arrays[f"{name}_X"].astype(float)
        domains[name[0].upper()] = counts / counts.sum(axis=1)[:, None], arrays[f"{name}_y"]
    return domains


def gas(folder):
    arrays = np.load(folder / "domains" / "gas_drift" / "gas_drift_raw.npz")
    X, y, batch = arrays["X"].astype(float), arrays["y"], arrays["batch"]
    return [(X[batch == each], y[batch == each]) for each in np.unique(batch)]


def digits(folder):
    arrays = np.load(folder / "domains" / "mnist_usps" / "mnist_usps.npz")
    return {
        name.upper(): (arrays[f"{name}_X"] / 255, arrays[f"{name}_y"]) for name in ("mnist", "usps")
    }
