"""Decides when each label reaches the model."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Calls, as_number
from streamshift._parts.seeds import Draws
from streamshift.stream.chunk import Chunk, joined


class Round(NamedTuple):
    """Calls on the rows of a chunk. Those that predict are the new rows, in order."""

    chunk: Chunk
    calls: Calls


class Schedule:
    """Turns chunks, whose labels are already floats, into rounds.

    A label is learnt just before the first later row whose time has reached the label's, as in
    River. Labels that are still due at the end are learnt then.

    Parameters
    ----------
    first
        The number of the first row. The events' ids follow from it.
    default, ticks
        For a deadline: the label that is never reported, and the steps of the chunks' exact clock
        in one unit of their times. Every row is then announced, and a report has its own time.

    """

    def __init__(
        self,
        delay: Any,
        label_rate: float,
        seed: int,
        first: int = 0,
        *,
        default: float | None = None,
        ticks: float = 1.0,
    ) -> None:
        self._default, self._ticks = default, ticks
        self._delay = as_number(delay) or 0.0
        self._label_rate = label_rate
        self._random = Draws.HIDDEN_LABELS.generator(seed)
        self._rows = first
        self._queue: list[tuple[float, int]] = []  # the label's time, and the row's number
        self._waiting: Chunk | None = None
        self._waiting_numbers = np.zeros(0, np.int64)

    def rounds(self, chunks: Iterable[Chunk], may_show: Callable[..., Any]) -> Iterator[Round]:
        for chunk in chunks:
            shown = may_show(chunk.y)
            if self._label_rate < 1:
                shown &= self._random.random(len(shown)) < self._label_rate
            if chunk.arrivals is None and self._delay <= 1 and self._default is None:
                every = np.ones(len(shown), bool)
                y = np.where(shown, chunk.y, np.nan)
                yield Round(
                    chunk, Calls(np.arange(len(y)), every, every, y, chunk.w, times=chunk.times)
                )
            else:
                yield self._delayed(chunk, shown)
        if self._waiting and self._queue:
            late = [~number for _, number in sorted(self._queue)]
            yield self._round(self._waiting, self._waiting_numbers, late, np.ones(len(late), bool))

    def _delayed(self, chunk: Chunk, shown: np.ndarray) -> Round:
        numbers = self._rows + np.arange(len(shown))
        self._rows += len(shown)
        times, label_times = chunk.arrivals, chunk.label_times
        if times is None or label_times is None:
            times, label_times = numbers, numbers + self._delay
        label_times = np.where(shown, label_times, np.nan)
        if self._default is None:
            shown = ~np.isnan(label_times)
        else:
            label_times[chunk.y == self._default] = np.nan
        order, announced, queue = [], [], self._queue
        for number, now, due, is_announced in zip(
            *(a.tolist() for a in (numbers, times, label_times, shown)), strict=True
        ):
            while queue and queue[0][0] <= now:
                order.append(~heapq.heappop(queue)[1])
                announced.append(True)
            order.append(number)
            announced.append(is_announced)
            if not math.isnan(due):
                heapq.heappush(queue, (due, number))
        first, is_late = numbers[0], ~np.isnan(label_times)
        if self._waiting:
            chunk, numbers = joined([self._waiting, chunk]), np.r_[self._waiting_numbers, numbers]
        has_come = np.isin(numbers, ~np.array(order))
        waits = np.r_[np.ones(len(numbers) - len(shown), bool), is_late] & ~has_come
        self._waiting, self._waiting_numbers = chunk.take(waits), numbers[waits]
        used = has_come | (numbers >= first)
        return self._round(chunk.take(used), numbers[used], order, np.array(announced))

    def _round(
        self, chunk: Chunk, numbers: np.ndarray, order: list[int], announced: np.ndarray
    ) -> Round:
        """In `order`, n is the arrival of row n, and ~n that of its label."""
        events = np.array(order, np.int64)
        arrives = events >= 0
        ids = np.where(arrives, ~events, events)  # negative, to stay clear of the model's own
        rows = np.searchsorted(numbers, ~ids)
        y, every = np.where(arrives, np.nan, chunk.y[rows]), np.ones(len(rows), bool)
        event_ids = np.where(announced, ids.astype(object), np.array(None))
        times = None if chunk.times is None else chunk.times[rows]
        calls = Calls(rows, arrives, every, y, chunk.w[rows], event_ids=event_ids, times=times)
        if self._default is not None and times is not None and chunk.label_times is not None:
            times[~arrives] = chunk.label_times[rows[~arrives]] / self._ticks
        return Round(chunk, calls._replace(are_reports=True))
