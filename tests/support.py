"""Streams and comparisons that many tests use."""

import importlib
import pickle
import pkgutil

import numpy as np
from river import base

import streamshift
from streamshift._engine import Estimator, arguments_of, is_ours


def public_classes(kind):
    for _, package, is_package in pkgutil.iter_modules(streamshift.__path__):
        if is_package and not package.startswith("_"):
            module = importlib.import_module(f"streamshift.{package}")
            members = (getattr(module, name) for name in getattr(module, "__all__", ()))
            yield from (cls for cls in members if isinstance(cls, type) and issubclass(cls, kind))


def public_estimators():
    """Each public estimator, once for each set of arguments that it wants tested."""
    for cls in public_classes(Estimator):
        yield from (cls(**arguments) for arguments in cls._unit_test_params())


def is_all_ours(model):
    arguments = arguments_of(model).values()
    foreign = (isinstance(each, base.Estimator) and not is_ours(each) for each in arguments)
    return not any(foreign) and not any(map(callable, arguments))


def messy_rows(model, count, seed=0):
    """Rows with gaps, categories, and keys and classes that come late. Some have no label."""
    random = np.random.default_rng(seed)
    rows = []
    for t in range(count):
        a, b = random.normal(size=2).tolist()
        x = {"a": a, "epoch": 1.7e9 + t, "town": f"town {random.integers(2 + t // 40)}"}
        if random.random() < 0.7:
            x["b"] = 1e-3 * b
        if t > count // 3:
            x[f"word {random.integers(8)}"] = 1.0
        y = 100 + 5 * a - 3 * b
        if isinstance(model, base.Classifier):
            y = "third" if t > count // 4 and b > 1 else ["no", "yes"][a > 0]
        if isinstance(model, base.Classifier) and not model._multiclass:
            y = a > 0
        if isinstance(model, base.MultiLabelClassifier):
            y = {"up" if a > 0 else "down": True} | {"third": b > 1} if t % 4 else "often"
        rows.append((x, y if random.random() < 0.85 else None))
    return rows


def answer(model, x):
    """All that a model says of a row."""
    if isinstance(model, base.Classifier):
        return model.predict_proba_one(x)
    if isinstance(model, base.MultiLabelClassifier):
        return {label: p[True] for label, p in model.predict_proba_one(x).items()}
    return model.predict_one(x)


def numbers_in(output):
    if isinstance(output, tuple):  # a sampler's prediction, and whether it asks
        output = output[0]
    return list(output.values()) if isinstance(output, dict) else [output]


def answers(model, rows, **keywords):
    """Predict each row, then learn it."""
    given = []
    for x, y in rows:
        given.append(answer(model, x))
        model.learn_one(x, y, **keywords)
    return given


def state_of(model):
    return pickle.dumps(model)


def accuracy(model, rows):
    right = 0
    for x, y in rows:
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    return right / len(rows)


def as_rows(X, y):
    return [(dict(enumerate(x)), label) for x, label in zip(X.tolist(), y.tolist(), strict=True)]
