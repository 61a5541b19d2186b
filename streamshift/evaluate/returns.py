"""The discounted return that followed each row of a log, found in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Hashable

MAX_OPEN_ROWS = 1_000_000
_NEGLIGIBLE = 1e-3  # a reward that is discounted to this share of itself need not be waited for


class DiscountedReturns:
    """Holds each row until its episode has ended, or the rewards to come no longer matter.

    A return is NaN if it cannot be known: its episode was cut short or still open at the end, or
    had to give way to others because a million rows were waiting.

    Attributes
    ----------
    rows
        How many have come. Each row's number is how many came before it.
    last, mean
        The latest return that is known, and the mean of all.

    """

    def __init__(self, discount: float) -> None:
        self.discount = discount
        self.rows, self.last, self.mean = 0, 0.0, 0.0
        self._horizon = math.inf if discount == 1 else 1
        if 0 < discount < 1:
            self._horizon = math.ceil(math.log(_NEGLIGIBLE) / math.log(discount))
        self._open: dict[Hashable, list[tuple[int, float]]] = {}
        self._open_rows = self._known = 0
        self._settled: list[tuple[int, float]] = []

    def add(self, episode: Hashable, reward: float, done: bool) -> None:
        """Take the next row. A reward of NaN cuts its episode short."""
        rows = self._open.setdefault(episode, [])
        rows.append((self.rows, reward))
        self.rows += 1
        self._open_rows += 1
        if done or reward != reward:
            self._close(episode, has_ended=reward == reward)
        elif len(rows) >= 3 * self._horizon:
            self._settle(rows, int(self._horizon), 0)
        if self._open_rows > MAX_OPEN_ROWS:
            self._close(next(iter(self._open)), has_ended=False)

    def finish(self) -> None:
        for episode in list(self._open):
            self._close(episode, has_ended=False)

    def take(self) -> list[tuple[int, float]]:
        """Give the number and the return of each row that has been settled since the last call."""
        settled, self._settled = self._settled, []
        return sorted(settled)

    def _close(self, episode: Hashable, has_ended: bool) -> None:
        rows = self._open.pop(episode)
        is_cut = bool(rows) and math.isnan(rows[-1][1])
        self._settle(rows, len(rows), 0 if has_ended else self._horizon - 1 + is_cut)

    def _settle(self, rows: list[tuple[int, float]], count: int, unknown: float) -> None:
        """Settle the first rows of an episode. The last `unknown` lack too many rewards."""
        total = 0.0
        returns: list[float] = []
        for _, reward in reversed(rows):
            total = self.discount * total + (reward if reward == reward else 0.0)
            returns.append(total if len(returns) >= unknown else math.nan)
        for (number, _), value in zip(rows[:count], reversed(returns), strict=False):
            self._settled.append((number, value))
            if value == value:
                self._known += 1
                self.last, self.mean = value, self.mean + (value - self.mean) / self._known
        del rows[:count]
        self._open_rows -= count
