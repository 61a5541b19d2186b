"""A River model as the base of a stack."""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

import numpy as np
from river import compose
from river.active.base import ActiveLearningClassifier

from streamshift._engine.estimator import is_ours
from streamshift._engine.protocol import layer
from streamshift._engine.random import Random
from streamshift._engine.row import Row
from streamshift._engine.targets import Classes, clean_class

# Weights past this make River's linear models diverge, and repeats take as long as they are many.
_MAX_WEIGHT = 100.0


class Teacher(NamedTuple):
    """Gives River models weighted rows. One with no working `w` gets Poisson(w) copies."""

    passes_weights: bool
    random: Random

    @classmethod
    def of(cls, model: Any, seed: int) -> Teacher:
        # Only a named `w` counts: several of River's ensembles swallow it in `**kwargs`.
        named = "w" in inspect.signature(last_step(model).learn_one).parameters
        return cls(named, Random.seeded([seed, 1]))

    def teach(self, model: Any, x: Any, y: Any, w: float) -> None:
        w = min(w, _MAX_WEIGHT)
        if w == 1:
            model.learn_one(x, y)
        elif w and self.passes_weights:
            model.learn_one(x, y, w=w)
        else:
            for _ in range(self.random.poisson(w)):
                model.learn_one(x, y)


@layer
class Adapter(NamedTuple):
    """Gives a River model the methods of a state. It makes the whole stack interpreted."""

    model: Any
    space: Any
    teacher: Teacher

    def predict(self, row: Row, out: np.ndarray) -> None:
        targets = self.space.targets
        if not isinstance(targets, Classes):
            out[0] = self.model.predict_one(self.space.spell(row)) or 0.0
            return
        out[:] = 0.0
        for name, probability in class_probabilities(self.model, self.space.spell(row)).items():
            if (label := clean_class(name)) in targets.codes:
                out[int(targets.codes[label])] = probability
            elif label is not None:
                self.space.strangers.append(label)
        total = out.sum()
        out[:] = out / total if total > 0 else 1 / len(out)

    def learn(self, row: Row, y: float, w: float) -> None:
        targets = self.space.targets
        label = targets.labels[int(y)] if isinstance(targets, Classes) else y
        self.teacher.teach(self.model, self.space.spell(row), label, w)


def class_probabilities(model: Any, x: dict[Any, Any]) -> dict[Any, float]:
    """Ask a River classifier. One that only names a class is taken to be sure of it."""
    try:
        return model.predict_proba_one(x)
    except NotImplementedError:
        label = model.predict_one(x)
        return {} if label is None else {label: 1.0}


def last_step(model: Any) -> Any:
    """Give the learner at the end of a pipeline, or the model itself."""
    while issubclass(type(model), compose.Pipeline):
        model = model._last_step
    return model


def asks(model: Any) -> bool:
    """Tell whether a model's predictions come with a request for the label."""
    learner = last_step(model)
    if is_ours(learner):
        return learner._traits.asks
    return issubclass(type(learner), ActiveLearningClassifier)
