"""The labels of a feed: how they are spelled, checked, answered and scored."""

from __future__ import annotations

import json
from typing import Any

from streamshift._engine import LabelSets, Numbers, clean_label_set, pairs_of, show
from streamshift._spelling import respell


class LabelRules:
    """Stands between JSON and the classes, numbers or sets of labels of one model."""

    def __init__(self, model: Any) -> None:
        self._model, self._targets = model, model._space.targets
        self._regresses = isinstance(self._targets, Numbers)
        self._has_sets = isinstance(self._targets, LabelSets)
        self._names: dict[Any, str] = {}

    def clean(self, y: Any, is_full: bool) -> Any:
        """Give a label as the model knows it, or None for no label. Raise what learning would."""
        targets = self._targets
        if self._regresses:
            return targets.clean(_as_number(y) if type(y) is str else y)
        if type(y) is list or type(y) is dict:
            y = self._respell_set(y) if self._has_sets else y
        elif y in targets.codes or (y := respell(y, targets.codes)) is None:
            return y
        for label in self._model._check_label(y):
            if is_full:
                raise ValueError(
                    f"The label {show(label)} would be a new class, and this key's model has "
                    "reached its limit of 256 MiB. Is an id among the features?"
                )
            _check_quotes(label, targets.labels)
        return y

    def read(self, output: dict[Any, Any]) -> tuple[Any, dict[str, float]]:
        """Give the prediction, and the probabilities by name, of what a classifier has said."""
        names, prediction, best, probabilities = self._names, None, -1.0, {}
        if len(names) != len(output):
            names = self._names = {label: _name(label) for label in output}
        if self._has_sets:
            holding = [label for label, chances in output.items() if chances[True] > 0.5]
            return holding, {names[label]: chances[True] for label, chances in output.items()}
        for label, p in output.items():
            probabilities[names[label]] = p
            if p > best:
                prediction, best = label, p
        return prediction, probabilities

    def score(self, prediction: Any, y: Any) -> float:
        if self._regresses:
            return abs(prediction - y)
        if self._has_sets:
            pairs = pairs_of(clean_label_set(y))
            return all((label in prediction) == holds for label, holds in pairs)
        return prediction == y

    def gap(self, one: Any, other: Any) -> float:
        """Give the most by which the losses of two predictions can differ."""
        return abs(one - other) if self._regresses else float(one != other)

    def gain(self, prediction: Any, other: Any, y: Any) -> float:
        """Give how much better a prediction was than another."""
        difference = self.score(prediction, y) - self.score(other, y)
        return -difference if self._regresses else difference

    def _respell_set(self, y: list[Any] | dict[str, Any]) -> dict[Any, Any]:
        if isinstance(y, list) and not all(type(label) in (str, int) for label in y):
            raise TypeError(f"y holds something that is not a label: {show(y)}.")
        known, marks = dict(self._targets.codes), {}
        for label, mark in (dict.fromkeys(y, True) if isinstance(y, list) else y).items():
            if (label := respell(label, known)) is not None:
                known[label] = marks[label] = mark
        return marks


def _as_number(text: str) -> Any:
    """Amounts of money are often quoted. Other text is left for the model to refuse."""
    try:
        return float(text)
    except ValueError:
        return respell(text, ())


def _name(label: Any) -> str:
    """Spell a class as the key of a JSON object."""
    return label if isinstance(label, str) else json.dumps(label)


def _check_quotes(label: Any, known: list[Any]) -> None:
    name = _name(label)
    for other in known:
        if isinstance(other, str) != isinstance(label, str) and _name(other) == name:
            raise ValueError(
                f"The label {show(label)} would be another class than {show(other)}. "
                "Give all labels with quotes, or all without."
            )
