"""The price of each kind of error."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from streamshift._engine import check_number, show
from streamshift._parts.read_only import ReadOnlyDict


def check_costs(costs: Any) -> dict[Any, float]:
    if not isinstance(costs, Mapping) or not costs:
        raise TypeError(
            "costs must be a dict from a class, or from a pair (true class, answer), to the cost "
            f'of that error, such as {{"fraud": 20}}. It is {show(costs)}.'
        )
    return ReadOnlyDict(
        {
            error: check_number(f"The cost of {show(error)}", cost, closed=True)
            for error, cost in costs.items()
        }
    )


def check_spelling(costs: Mapping[Any, float], labels: Iterable[Hashable]) -> None:
    """Refuse a class that `costs` names only in another type or case, and so does not price."""
    named = {part for key in costs for part in (key, *(key if isinstance(key, tuple) else ()))}
    for label in (label for label in labels if label not in named):
        for key in (key for key in named if _folded(key) == _folded(label)):
            raise ValueError(
                f"costs names the class {show(key)}, but the label is {show(label)}, so that cost "
                f"would never apply. Write {show(label)} in costs."
            )


def _folded(label: Hashable) -> Hashable:
    """Give one value for 1, 1.0, True, "1" and "true", and one for "fraud" and "Fraud"."""
    text = str(label).strip().casefold()
    try:
        return float(text)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(text, text)


def savings(costs: Mapping[Any, float], labels: list[Any], size: int) -> np.ndarray:
    """Give what each answer saves against the worst one, by true class and answer.

    The answer with the greatest expected saving has the least expected cost, and savings are not
    negative, so they can be given as probabilities are.
    """
    if len(labels) < 2:
        return np.ones((size, size))
    table = np.array([[costs.get(label, 1.0)] for label in labels]) * (1 - np.eye(size))
    codes = {label: code for code, label in enumerate(labels)}
    for error, cost in costs.items():
        if isinstance(error, tuple) and len(error) == 2 and codes.keys() >= set(error):
            table[codes[error[0]], codes[error[1]]] = cost
    return table.max(axis=1, keepdims=True) - table
