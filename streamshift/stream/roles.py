"""Which columns are features, and which say when and for whom."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from streamshift._engine import as_category, as_number, clean_class, dates, show
from streamshift._parts.durations import parse_duration
from streamshift.stream import episodes, times
from streamshift.stream.chunk import Chunk, Columns
from streamshift.stream.messages import find_column


class _Label(enum.Enum):
    Y = "y"

    def __repr__(self) -> str:
        return self.value

    __str__ = __repr__


LABEL = _Label.Y
"""The name of the target, where labels come apart from the features."""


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
    episode: Hashable = None
    done: Hashable = None
    sentinels: Mapping[Hashable, float] = dataclasses.field(default_factory=dict)  # for missing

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

    def resolve(self, names: Collection[Hashable]) -> Roles:
        """Match the arguments to a table's columns."""
        delay = self.delay
        if isinstance(delay, str):
            duration = parse_duration(delay)
            hint = "For a duration, write one like 30s, 90min, 12h or 7d. "
            delay = _find("delay", delay, names, hint) if duration is None else duration
        roles = Roles(
            _find("target", self.target, names),
            tuple(_find("ignore", name, names) for name in self.ignore),
            tuple(_find("categorical", name, names) for name in self.categorical),
            _find("time", self.time, names),
            _find("key", self.key, names),
            delay,
            _find("episode", self.episode, names),
            _find("done", self.done, names),
        )
        if roles.target is not None and roles.target in roles.not_features():
            raise ValueError(f"{show(roles.target)} is the target, so it can have no other role.")
        return roles

    @property
    def label_time(self) -> Hashable:
        """The column that says when each label comes, if there is one."""
        is_column = isinstance(self.delay, str) and parse_duration(self.delay) is None
        return self.delay if is_column else None

    def not_features(self) -> set[Hashable]:
        return {*self.ignore, self.time, self.key, self.label_time, self.episode, self.done} - {
            None
        }

    def named(self) -> set[Hashable]:
        """Give the columns that are not features just as they are."""
        return {self.target, *self.not_features(), *self.categorical, *self.sentinels} - {None}

    def unmasked(self, name: Hashable, column: np.ndarray) -> np.ndarray:
        """Put NaN for the column's sentinel."""
        code = self.sentinels.get(name)
        return column if code is None else np.where(column == code, np.nan, column)

    def checked_labels(self, y: np.ndarray) -> np.ndarray:
        if dates.holds_dates(y):
            raise ValueError(
                f"The target {show(self.target)} holds dates. Give a column of classes or numbers, "
                "such as the hours until then."
            )
        return y

    def split(self, columns: Columns) -> Chunk:
        """Part the features from the rest."""
        features: Columns = {}
        hidden = {self.target, *self.not_features()}
        moments = None if self.time is None else times.as_times(self.time, columns[self.time])
        if moments is not None and dates.holds_dates(moments):
            features |= dates.calendar(self.time, moments)
        for name, column in columns.items():
            if name in hidden:
                continue
            if name in self.categorical:
                cells = dates.in_utc(column)
                features[name] = np.fromiter(map(as_category, cells), object, len(column))
            elif dates.holds_dates(column):
                features |= dates.calendar(name, column)
            else:
                features[name] = self.unmasked(name, column)
        y = self.checked_labels(self.unmasked(self.target, columns[self.target]))
        keys = seconds = None
        if self.key is not None:
            keys = np.fromiter(map(clean_class, dates.in_utc(columns[self.key])), object, len(y))
        if moments is not None:
            moments = dates.in_utc(moments)
            seconds = dates.on_clock(moments) / (1 if moments.dtype.kind == "f" else 1e6)
        chunk = Chunk(features, y, np.ones(len(y)), keys, seconds, *self._clock(columns, moments))
        if self.episode is not None:
            chunk = chunk._replace(episodes=episodes.as_episodes(columns[self.episode]))
        if self.done is not None:
            chunk = chunk._replace(done=episodes.as_done(self.done, columns[self.done]))
        return chunk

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
        later = dates.in_utc(times.as_times(delay, columns[delay])) if self.label_time else None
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
    return None if wanted is None else find_column(wanted, names, option, hint)
