"""Seeded streams that change in a known way. All draw their rows from River's sine generator."""

from __future__ import annotations

import abc
import itertools
import random
from collections.abc import Callable, Iterator

from river.datasets import base, synth

from streamshift._engine import check_integer, check_number

Row = tuple[dict[int, float], int]
Rows = Iterator[Row]

_SLOPE, _WAVE = 0, 2  # River's numbers for the rules x[0] < sin(x[1]) and x[0] < a wave in x[1]


class _Change(base.SyntheticDataset):
    """An endless stream that takes each row from an old source or a new one."""

    def __init__(self, seed: int) -> None:
        super().__init__(task=base.BINARY_CLF, n_features=2, n_classes=2, n_outputs=1)
        self.seed = check_integer("seed", seed)

    def __iter__(self) -> Rows:
        draws = random.Random(self.seed)
        old, new = self._sources(draws)
        for row in itertools.count():
            yield next(new if draws.random() < self._share_of_new(row) else old)

    @abc.abstractmethod
    def _share_of_new(self, row: int) -> float: ...

    def _sources(self, draws: random.Random) -> tuple[Rows, Rows]:
        return _sine(_SLOPE, draws), _sine(_WAVE, draws)


class AbruptDrift(_Change):
    """The rule that gives the label is replaced at one row. The inputs stay as they were.

    Parameters
    ----------
    position
        The number of rows before the change.
    seed
        Each iteration gives the same endless stream.

    Examples
    --------
    >>> from streamshift import evaluate, worlds
    >>> evaluate.compare(worlds.AbruptDrift(position=2000).take(4000)).verdict
    '... Tracking matters: tracking beats converging by ...'

    """

    def __init__(self, position: int = 5000, *, seed: int = 0) -> None:
        super().__init__(seed)
        self.position = check_integer("position", position)

    def _share_of_new(self, row: int) -> float:
        return row >= self.position


class GradualDrift(_Change):
    """A new rule gives the label ever more often, until it has replaced the old one.

    Parameters
    ----------
    position
        The number of rows before the change begins.
    width
        The number of rows that it takes.
    seed
        Each iteration gives the same endless stream.

    Examples
    --------
    >>> from streamshift import evaluate, worlds
    >>> evaluate.compare(worlds.GradualDrift(position=1500, width=500).take(4000)).verdict
    '... Tracking matters: tracking beats converging by ...'

    """

    def __init__(self, position: int = 5000, width: int = 2000, *, seed: int = 0) -> None:
        super().__init__(seed)
        self.position = check_integer("position", position)
        self.width = check_integer("width", width, 1)

    def _share_of_new(self, row: int) -> float:
        return (row - self.position) / self.width


class RecurringDrift(_Change):
    """Two rules take turns to give the label.

    Parameters
    ----------
    period
        The number of rows from one change to the next.
    seed
        Each iteration gives the same endless stream.

    Examples
    --------
    >>> from streamshift import evaluate, worlds
    >>> evaluate.compare(worlds.RecurringDrift(period=1000).take(4000)).verdict
    '... Tracking matters: tracking beats converging by ...'

    """

    def __init__(self, period: int = 2500, *, seed: int = 0) -> None:
        super().__init__(seed)
        self.period = check_integer("period", period, 1)

    def _share_of_new(self, row: int) -> float:
        return row // self.period % 2


class CovariateShift(AbruptDrift):
    """The inputs move, and the rule stays: feature 1 is mostly low at first, and then mostly high.

    Its density goes from 3 (1 - x)² to 3 x², so the true importance weight is (x / (1 - x))².

    Parameters
    ----------
    position
        The number of rows before the change.
    seed
        Each iteration gives the same endless stream.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import worlds
    >>> values = [x[1] for x, y in worlds.CovariateShift(position=1000).take(2000)]
    >>> print(np.mean(values[:1000]) < 0.3, np.mean(values[1000:]) > 0.7)
    True True

    """

    def _sources(self, draws: random.Random) -> tuple[Rows, Rows]:
        def keeping(chance: Callable[[float], float]) -> Rows:
            return ((x, y) for x, y in _sine(_WAVE, draws) if draws.random() < chance(x[1]))

        return keeping(lambda x: (1 - x) ** 2), keeping(lambda x: x**2)


class ClassMixShift(AbruptDrift):
    """One class becomes more or less common, and the rows of each class look as they did.

    Parameters
    ----------
    position
        The number of rows before the change.
    before, after
        The share of rows with the label 1.
    seed
        Each iteration gives the same endless stream.

    Examples
    --------
    >>> import numpy as np
    >>> from streamshift import worlds
    >>> labels = [y for x, y in worlds.ClassMixShift(position=1000).take(2000)]
    >>> print(np.mean(labels[:1000]).round(1), np.mean(labels[1000:]).round(1))
    0.5 0.1

    """

    def __init__(
        self, position: int = 5000, before: float = 0.5, after: float = 0.1, *, seed: int = 0
    ) -> None:
        super().__init__(position, seed=seed)
        self.before = check_number("before", before, high=1.0, closed=True)
        self.after = check_number("after", after, high=1.0, closed=True)

    def _sources(self, draws: random.Random) -> tuple[Rows, Rows]:
        def mixing(share: float) -> Rows:
            rows = _sine(_WAVE, draws)
            while True:
                label = draws.random() < share
                yield next((x, y) for x, y in rows if y == label)

        return mixing(self.before), mixing(self.after)


def _sine(rule: int, draws: random.Random) -> Rows:
    return iter(synth.Sine(rule, seed=draws.getrandbits(64)))
