"""Trains a River pipeline that ends in one of our models, when labels are late or hidden."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from river import compose
from river.base import AnomalyFilter

Lessons = list[tuple[Any, Any]]  # the supervised transformers, each with its input


class PipelineTrainer:
    """Lets each transformer learn a row once: when it arrives or, if it needs that, with its label.

    `Pipeline.learn_one` would teach them all at both calls, and give them None for a label.
    """

    def __init__(self) -> None:
        self._waiting: dict[Hashable, tuple[Any, Lessons]] = {}

    def learn(self, pipeline: Any, x: Any, y: Any, event_id: Hashable, **keywords: Any) -> None:
        *transformers, learner = _steps(pipeline)
        if event_id in self._waiting:
            x, lessons = self._waiting.pop(event_id)
        else:
            x, lessons = _pass_through(transformers, x, y)
        if x is not None:
            learner.learn_one(x, y, event_id=event_id, **keywords)
        if y is not None:
            for transformer, inputs in lessons:
                transformer.learn_one(inputs, y)
        elif event_id is not None and (lessons or not learner._scheduler):
            self._waiting[event_id] = x, lessons

    def report(self, model: Any, y: Any, event_id: Hashable, **keywords: Any) -> None:
        """Give a late label without its row."""
        _steps(model)[-1].learn_one(None, y, event_id=event_id, **keywords)
        for transformer, inputs in self._waiting.pop(event_id, (None, []))[1]:
            transformer.learn_one(inputs, y)


def _steps(model: Any) -> list[Any]:
    if not issubclass(type(model), compose.Pipeline):
        return [model]
    return [part for step in model.steps.values() for part in _steps(step)]


def _pass_through(steps: list[Any], x: Any, y: Any) -> tuple[Any, Lessons]:
    """Give a new row as the last step is to learn it, or None if a filter stops it."""
    lessons: Lessons = []
    for step in steps:
        if not isinstance(step, AnomalyFilter):
            _observe(step, x, lessons)
            x = step.transform_one(x)
        elif _keeps_out(step, x, y):
            return None, lessons
    return x, lessons


def _observe(step: Any, x: Any, lessons: Lessons) -> None:
    """Teach a row to the transformers within a step that need no label, and list the others."""
    if issubclass(type(step), compose.Pipeline):
        for part in _steps(step):
            _observe(part, x, lessons)
            x = part.transform_one(x)
    elif isinstance(step, compose.TransformerUnion):
        for part in step.transformers.values():
            _observe(part, x, lessons)
    elif step._supervised:
        lessons.append((step, x))
    elif not compose.Pipeline._LEARN_UNSUPERVISED_DURING_PREDICT:
        step.learn_one(x)


def _keeps_out(guard: Any, x: Any, y: Any) -> bool:
    """Train a filter of anomalies, and tell whether it stops the row."""
    if guard._supervised and y is None:
        return False
    event = (x, y) if guard._supervised else (x,)
    guard.learn_one(*event)
    return bool(guard.classify(guard.score_one(*event)))
