"""Shapley values of a stack's answer, by walks from one row to another, a feature at a time.

The mean gain of a feature over random orders is its Shapley value (Strumbelj and Kononenko, 2014).
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine.compiler import jit
from streamshift._engine.drivers import open_context
from streamshift._engine.features import Cells
from streamshift._engine.greatest import argmax
from streamshift._engine.row import MAX_TEXT, TARGET, Row
from streamshift._engine.session import Session
from streamshift._engine.targets import Classes

PREDICTED = -1
"""Stands for the output that is greatest at the end of a walk."""
_LEAST_PROBABILITY = 1e-15


@jit.state
class Walks(NamedTuple):
    """Some rows as a matrix, and the walks between them."""

    classifies: bool
    values: np.ndarray  # by row and column, with NaN for missing. A text is its line in `texts`
    slots: np.ndarray  # by column; or -1 less its number for a feature of free text
    starts: np.ndarray  # by feature: its first column
    texts: np.ndarray
    text_lengths: np.ndarray
    pairs: np.ndarray  # by walk: the rows at its start and its end
    orders: np.ndarray  # by walk: the features in turn
    gains: np.ndarray  # by walk and feature
    mixed: np.ndarray  # the row at which the present walk stands


def _example() -> Walks:
    line, table, numbers = np.zeros(0, np.int64), np.zeros((0, 0), np.int64), np.zeros((0, 0))
    texts = table.astype(np.uint8), line
    return Walks(True, numbers, line, line, *texts, table, table, numbers, np.zeros(0))


_EXAMPLE = jit.PinnedState(_example())
_open_walks = jit.PinnedState.opener(_EXAMPLE.state)


def gains(
    session: Session, rows: Sequence[Cells], pairs: np.ndarray, output: int
) -> tuple[list[Hashable], np.ndarray]:
    """Name the features, and give what each adds to the score on the walk of each pair of rows."""
    space, texts = session.space, [b""]
    features = space.features
    text_names = list(features.texts)
    columns: dict[Hashable, dict[int, None]] = {}
    located = [features.locate(row)[0] for row in rows]
    for row, known in zip(rows, located, strict=True):
        for index, text in features.texts_of(row).items():
            known[-1 - index] = len(texts)
            texts.append(text[:MAX_TEXT])
    for slot in sorted(set().union(*located)):
        name = features.keys[slot][0] if slot >= 0 else text_names[-1 - slot]
        columns.setdefault(name, {})[slot] = None
    slots = [slot for own in columns.values() for slot in own]
    shape = len(pairs), len(columns)
    orders = np.random.default_rng(0).random(shape).argsort()
    orders[1::2] = orders[: len(orders) // 2 * 2 : 2, ::-1]  # their errors cancel
    walks = Walks(
        isinstance(space.targets, Classes),
        np.array([[known.get(slot, math.nan) for slot in slots] for known in located]),
        np.array(slots, np.int64),
        np.cumsum([0, *map(len, columns.values())]),
        np.array(texts, bytes).view(np.uint8).reshape(len(texts), -1),
        np.array(list(map(len, texts))),
        np.ascontiguousarray(pairs),
        orders,
        np.zeros(shape),
        np.zeros(len(slots)),
    )
    if context := session.prepare():
        pinned = jit.PinnedState(walks, _EXAMPLE)
        _walk_compiled(context.address, pinned.address, output)
    else:  # a row that is not the workspace's own is spelled out for a River model
        _walk(session.built().state, space.row._replace(), session.built().out, walks, output)
    return list(columns), walks.gains


@jit.bare_kernel
def _walk_compiled(address: int, pinned: int, output: int) -> None:
    context = open_context(address)
    _walk(context.link, context.row, context.out, _open_walks(pinned), output)


@jit.inline
def _walk(stack: Any, row: Row, out: np.ndarray, walks: Walks, output: int) -> None:
    for walk in range(len(walks.pairs)):
        mixed, end = walks.mixed, walks.values[walks.pairs[walk, 1]]
        for column in range(len(mixed)):
            mixed[column] = walks.values[walks.pairs[walk, 0], column]
        chosen = output
        if output == PREDICTED:
            _predict(stack, row, out, walks, end)
            chosen = argmax(out)
        _predict(stack, row, out, walks, mixed)
        score = _score(out, chosen, walks.classifies)
        for feature in walks.orders[walk]:
            differs = False
            for column in range(walks.starts[feature], walks.starts[feature + 1]):
                old, mixed[column] = mixed[column], end[column]
                differs |= old != end[column] and not (math.isnan(old) and math.isnan(end[column]))
            if differs:
                _predict(stack, row, out, walks, mixed)
                before, score = score, _score(out, chosen, walks.classifies)
                walks.gains[walk, feature] = score - before


@jit.inline
def _predict(stack: Any, row: Row, out: np.ndarray, walks: Walks, values: np.ndarray) -> None:
    row.clear_texts()
    if row.put_all(walks.slots, values):  # it has left out the texts
        for column in range(len(values)):
            if walks.slots[column] < 0 and not math.isnan(values[column]):
                index, line = -1 - walks.slots[column], int(values[column])
                row.text_lengths[index] = walks.text_lengths[line]
                for i in range(walks.text_lengths[line]):
                    row.texts[index, i] = walks.texts[line, i]
    row.seal()
    row.stamp_replayed(TARGET)
    stack.predict(row, out)


@jit.inline
def _score(out: np.ndarray, output: int, classifies: bool) -> float:
    """Give the number, or the log odds of a class."""
    if not classifies:
        return out[0]
    others = 0.0
    for k in range(len(out)):
        others += out[k] if k != output else 0.0
    return math.log(max(out[output], _LEAST_PROBABILITY) / max(others, _LEAST_PROBABILITY))


jit.ahead(_walk_compiled, 0, 0, 0)
