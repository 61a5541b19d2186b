"""A River model as the base of a stack."""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine.random import Random
from streamshift._engine.row import Row
from streamshift._engine.targets import Classes, clean_class
from streamshift._engine.values import is_missing

# Weights past this make River's linear models diverge, and repeats take as long as they are many.
_MAX_WEIGHT = 100.0


class Adapter(NamedTuple):
    """Gives a River model the methods of a state. It makes the whole stack interpreted."""

    model: Any
    space: Any
    takes_weights: bool
    random: Random

    def predict(self, row: Row, out: np.ndarray) -> None:
        targets = self.space.targets
        if not isinstance(targets, Classes):
            out[0] = self.model.predict_one(self.features()) or 0.0
            return
        out[:] = 0.0
        for name, probability in class_probabilities(self.model, self.features()).items():
            if (label := clean_class(name)) in targets.codes:
                out[int(targets.codes[label])] = probability
            elif label is not None:
                self.space.strangers.append(label)
        total = out.sum()
        out[:] = out / total if total > 0 else 1 / len(out)

    def observe(self, row: Row) -> None:
        pass

    def learn(self, row: Row, y: float, w: float) -> None:
        targets = self.space.targets
        label = targets.labels[int(y)] if isinstance(targets, Classes) else y
        w = min(w, _MAX_WEIGHT)
        if w != 1 and self.takes_weights:
            self.model.learn_one(self.features(), label, w=w)
        else:
            for _ in range(1 if w == 1 else self.random.poisson(w)):
                self.model.learn_one(self.features(), label)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        pass

    def features(self) -> dict[Any, Any]:
        return without_missing(self.space.x)


def without_missing(x: Any) -> dict[Any, Any]:
    return {name: value for name, value in x.items() if not is_missing(value)}


def class_probabilities(model: Any, x: dict[Any, Any]) -> dict[Any, float]:
    """Ask a River classifier. One that only names a class is taken to be sure of it."""
    try:
        return model.predict_proba_one(x)
    except NotImplementedError:
        label = model.predict_one(x)
        return {} if label is None else {label: 1.0}


def last_step(model: Any) -> Any:
    """Give the learner at the end of a pipeline, or the model itself."""
    while hasattr(model, "steps") and hasattr(model, "_last_step"):
        model = model._last_step
    return model


def takes_weights(model: Any) -> bool:
    """Tell whether `w` has an effect. Several of River's ensembles swallow it in `**kwargs`."""
    return "w" in inspect.signature(last_step(model).learn_one).parameters
