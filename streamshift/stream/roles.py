"""Which columns are features, and which say when and for whom."""

from __future__ import annotations

import dataclasses
import datetime
import math
from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from streamshift._engine import as_category, as_number, clean_class, dates, show
from streamshift.stream import times
from streamshift.stream.chunk import Chunk

Columns = dict[Hashable, np.ndarray]


def as_names(names: Any) -> tuple[Hashable, ...]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return () if names is None else (names,)
    return tuple(names)


@dataclasses.dataclass(frozen=True)
class Roles:
    """The arguments that name columns. `delay` is a column, a duration, or a number."""

    target: Hashable = None
    ignore: tuple[Hashable, ...] = ()
    categorical: tuple[Hashable, ...] = ()
    time: Hashable = None
    key: Hashable = None
    delay: Any = None

    def __post_init__(self) -> None:
        delay = self.delay
        if delay is None or isinstance(delay, str):
            return
        is_duration = isinstance(delay, datetime.timedelta | np.timedelta64)
        amount = _microseconds(delay) if is_duration else as_number(delay)
        if amount is None or isinstance(delay, bool) or not 0 <= amount < math.inf:
            raise ValueError(
                "delay must be a number of rows, a duration or a column of label times, "
                f"and cannot be negative. It is {show(delay)}."
            )

    def resolve(self, names: Collection[Hashable], dates: Iterable[Hashable] = ()) -> Roles:
        """Match the arguments to a table's columns, and take a lone date for the time."""
        delay = self.delay
        if isinstance(delay, str):
            duration = None if delay in names else times.parse_duration(delay)
            hint = "For a duration, write one like 30s, 90min, 12h or 7d. "
            delay = _find("delay", delay, names, hint) if duration is None else duration
        roles = Roles(
            _find("target", self.target, names),
            tuple(_find("ignore", name, names) for name in self.ignore),
            tuple(_find("categorical", name, names) for name in self.categorical),
            _find("time", self.time, names),
            _find("key", self.key, names),
            delay,
        )
        if roles.target is not None and roles.target in roles.not_features():
            raise ValueError(f"{show(roles.target)} is the target, so it can have no other role.")
        free = set(dates) - {roles.target, *roles.not_features(), *roles.categorical}
        if roles.time is None and len(free) == 1:
            roles = dataclasses.replace(roles, time=free.pop())
        return roles

    def not_features(self) -> set[Hashable]:
        label_times = self.delay if isinstance(self.delay, str) else None
        return {*self.ignore, self.time, self.key, label_times} - {None}

    def split(self, columns: Columns, y: np.ndarray, w: np.ndarray) -> Chunk:
        """Part the features from the rest."""
        features: Columns = {}
        hidden = {self.target, *self.not_features()}
        moments = None if self.time is None else times.as_times(self.time, columns[self.time])
        if moments is not None and moments.dtype.kind == "M":
            features |= dates.calendar(self.time, moments)
        for name, column in columns.items():
            if name in hidden:
                continue
            if name in self.categorical:
                features[name] = np.fromiter(map(as_category, column), object, len(column))
            elif dates.holds_dates(column):
                features |= dates.calendar(name, times.as_times(name, column))
            else:
                features[name] = column
        keys = None
        if self.key is not None:
            keys = np.fromiter(map(clean_class, columns[self.key]), object, len(y))
        return Chunk(features, y, w, keys, *self._clock(columns, moments))

    def _clock(self, columns: Columns, moments: np.ndarray | None) -> tuple[Any, Any]:
        """Give each row's time and its label's, or None twice if the delay counts rows."""
        delay = self.delay
        if delay is None:
            return None, None
        is_number = as_number(delay) is not None
        if is_number and (moments is None or moments.dtype.kind != "f"):
            if delay != int(delay):
                raise ValueError(f"A delay in rows is a whole number, not {show(delay)}.")
            return None, None
        if moments is None:
            raise ValueError(
                f"delay={show(delay)} needs each row's time. Name it in time= / --time."
            )
        now = dates.on_clock(moments)
        if is_number:
            return now, now + float(delay)
        later = times.as_times(delay, columns[delay]) if isinstance(delay, str) else None
        kind = "m" if later is None else later.dtype.kind
        due = _microseconds(delay) if later is None else dates.on_clock(later)
        known = not (np.isnan(due).all() or np.isnan(now).all())
        if known and (kind == "f") != (moments.dtype.kind == "f"):
            raise ValueError(
                f"The time {show(self.time)} and the delay {show(delay)} must both be numbers, or "
                "else both be dates or durations."
            )
        return now, now + due if kind == "m" else due


def _microseconds(duration: Any) -> float:
    return float(np.timedelta64(duration) / np.timedelta64(1, "us"))


def _find(option: str, wanted: Hashable, names: Collection[Hashable], hint: str = "") -> Hashable:
    if wanted is None or wanted in names:
        return wanted
    alike = [name for name in names if str(name).casefold() == str(wanted).casefold()]
    if len(alike) == 1:
        return alike[0]
    listed = ", ".join(map(show, list(names)[:50])) + (", ..." if len(names) > 50 else "")
    raise ValueError(
        f"There is no column {show(wanted)} for {option}= / --{option}. {hint}"
        f"The columns are {listed}."
    )
