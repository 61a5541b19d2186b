"""Whether rows come in the order of time, in another, or in that of their labels."""

from __future__ import annotations

import dataclasses
import enum
import math
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Set

import numpy as np

from streamshift._engine import MAX_CLASSES, as_number, dates, factorize, show
from streamshift.stream.checks.sample import as_floats, thinned
from streamshift.stream.chunk import Columns
from streamshift.stream.dates import split_date
from streamshift.stream.feeds import Feed, Finding
from streamshift.stream.messages import listing
from streamshift.stream.times import as_times

_SAMPLED_ROWS = 20_000
_FAR, _NEAR_ROWS = 0.02, 10  # from its place in time: as a share of all rows, and at the least
_MANY_FAR, _MANY_BACK = 0.05, 0.25
_CHANCE_OF_RUNS, _FEWEST_SORTED_NUMBERS = 1e-6, 50
_CHOICE = "order='file' / --order file"


class Course(enum.Enum):
    """How a column of times runs."""

    STILL = "stands still"
    FORWARD = "runs forward"  # but for a few steps back, which are the order of arrival
    BACKWARD = "runs backwards"
    GROUPED = "starts again, as when rows are sorted by a group first"
    RANDOM = "is in no order"


def in_order(feed: Feed) -> Feed:
    """Take a lone date for the time if none is named, and have the rows sorted by it if need be."""
    roles, order = feed.roles, feed.order
    if order == "shuffle":
        if roles.delay is not None and (as_number(roles.delay) is None or _has_numeric_time(feed)):
            raise ValueError("Shuffled rows have no time to wait for. Give the delay in rows.")
        return feed
    if roles.time is not None:
        return _sorted_if(feed, None if order else _follow(feed, roles.time)[0])
    free = [name for name in feed.features() if name not in roles.categorical]
    courses = {name: _follow(feed, name) for name in free if name in feed.data.dates}
    if (time := _likely_time(courses, is_wanted=order == "time")) is not None:
        feed = dataclasses.replace(feed, roles=dataclasses.replace(roles, time=time))
        return _sorted_if(feed, None if order else courses[time][0])
    if order == "time":
        raise ValueError("To sort by time, name each row's time in time= / --time.")
    if order or not feed.data.is_table:
        return feed
    courses |= {name: _follow(feed, name) for name in _dates_in_text(feed, free)}
    if any(course == Course.FORWARD and not gaps for course, gaps in courses.values()):
        return dataclasses.replace(feed, order="file")
    unsorted = [n for n, (each, _) in courses.items() if each in (Course.BACKWARD, Course.GROUPED)]
    if unsorted and Course.FORWARD not in (course for course, _ in courses.values()):
        raise ValueError(
            f"The date {show(unsorted[0])} {courses[unsorted[0]][0].value}, so models may learn "
            f"the future first. To sort by it, name it in time= / --time (the dates are "
            f"{listing(list(courses), 8)}). To keep the rows as they are, pass {_CHOICE}."
        )
    return feed


def _likely_time(courses: dict[Hashable, tuple[Course, bool]], is_wanted: bool) -> Hashable:
    """Give the only date that has no gaps and is in some order, unless another has a claim."""
    claims = [
        n for n, (course, _) in courses.items() if course not in (Course.RANDOM, Course.STILL)
    ]
    if not claims and len(courses) == 1:
        claims = [n for n, (course, _) in courses.items() if is_wanted or course == Course.STILL]
    whole = [name for name in claims if not courses[name][1]]
    if len(whole) != 1:
        return None
    # A date with gaps that runs forward may be what the rows are sorted by.
    rivals = [name for name in claims if name != whole[0] and courses[name][0] == Course.FORWARD]
    return None if rivals and courses[whole[0]][0] != Course.FORWARD else whole[0]


def _has_numeric_time(feed: Feed) -> bool:
    first = None if feed.roles.time is None else next(feed.column(feed.roles.time), None)
    return first is not None and as_times(feed.roles.time, first).dtype.kind == "f"


def _sorted_if(feed: Feed, course: Course | None) -> Feed:
    if course in (None, Course.STILL):
        return feed
    if course == Course.FORWARD:
        return dataclasses.replace(feed, order="file")
    message = (
        f"The time {show(feed.roles.time)} {course.value}, so the rows are learnt in the order of "
        f"their time. To keep them as they are, pass {_CHOICE}."
    )
    feed = feed.repaired(Finding("time_order", [feed.roles.time], message))
    return dataclasses.replace(feed, order="time")


def _dates_in_text(feed: Feed, names: list[Hashable]) -> list[Hashable]:
    """Name a frame's columns of dates that were never parsed."""
    first = {} if feed.data.is_file else next(feed.data.preview(names), {})
    values = {
        n: dates.first_value(cells) for n, cells in first.items() if cells.dtype.kind in "OUT"
    }
    return [name for name, value in values.items() if isinstance(value, str) and split_date(value)]


def _follow(feed: Feed, name: Hashable) -> tuple[Course, bool]:
    """Tell how a column of times runs, and whether it has gaps."""
    back = forward = rows = gaps = 0
    last = np.zeros(0)

    def times() -> Iterator[Columns]:
        nonlocal back, forward, rows, gaps, last
        for column in feed.column(name):
            moments = dates.on_clock(as_times(name, column))
            rows, moments = rows + len(moments), moments[~np.isnan(moments)]
            steps, gaps = np.diff(np.r_[last, moments]), gaps + len(column) - len(moments)
            back, forward = back + int((steps < 0).sum()), forward + int((steps > 0).sum())
            last = moments[-1:] if len(moments) else last
            yield {name: moments}

    try:
        with warnings.catch_warnings(action="ignore"):  # of dates in text, which are only looked at
            share = _SAMPLED_ROWS / (feed.data.length or 1)
            sample = np.concatenate([last, *(each[name] for each in thinned(times(), share))])
    except ValueError:
        if name == feed.roles.time:
            raise
        return Course.STILL, True
    shifts = np.abs(sample.argsort(kind="stable") - np.arange(len(sample)))
    far = (shifts > max(_FAR * len(sample), _NEAR_ROWS)).sum() / max(len(sample), 1)
    return _course(back, forward, far), gaps > 0


def _course(back: int, forward: int, far: float) -> Course:
    steps = back + forward
    if not back:
        return Course.FORWARD if forward else Course.STILL
    # Among times in random order, forward less back has a variance of a third of the steps.
    is_even = abs(forward - back) < 0.15 * steps + 2 * math.sqrt(steps / 3)
    if is_even and steps > _NEAR_ROWS and (far > 0.5 or steps < 5 * _NEAR_ROWS):
        return Course.RANDOM
    if back > forward and (not forward or not is_even):
        return Course.BACKWARD
    return (
        Course.GROUPED if far > _MANY_FAR or back > max(2, _MANY_BACK * steps) else Course.FORWARD
    )


def refuse_sorted_labels(feed: Feed) -> None:
    """Refuse a table with no time in which repeating the last label is all but perfect."""
    if feed.order is None and (how := _each_class_is_one_run(feed) or _is_monotone(feed)):
        raise ValueError(
            f"The rows are sorted by the target, or seem so: {how}, and there is no time. "
            "Repeating the last label would be all but perfect. If the table was sorted, pass "
            f"order='shuffle' / --order shuffle. If it is a true record, pass {_CHOICE}."
        )


def _each_class_is_one_run(feed: Feed) -> str | None:
    runs: Counter[Hashable] = Counter()
    for y in feed.labels():
        if isinstance(dates.first_value(y), Mapping | Set | list | tuple):
            return None
        labels, codes = factorize(y)
        codes = codes[codes >= 0]
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        if len(starts) > len(labels) or len(runs) + len(labels) > MAX_CLASSES:
            return None
        for code, size in zip(codes[starts], np.diff(starts, append=len(codes)), strict=True):
            if labels[code] in runs and labels[code] != next(reversed(runs)):
                return None
            runs[labels[code]] += int(size)
    orders = math.lgamma(runs.total() + 1) - sum(math.lgamma(size + 1) for size in runs.values())
    is_no_accident = math.lgamma(len(runs) + 1) - orders < math.log(_CHANCE_OF_RUNS)
    return "each class is one run" if is_no_accident and runs.total() > 2 * len(runs) else None


def _is_monotone(feed: Feed) -> str | None:
    signs: Counter[float] = Counter()
    last = np.zeros(0)
    for y in feed.column(feed.roles.target):
        if (numbers := as_floats(y)) is None:
            return None
        steps = np.diff(last := np.r_[last[-1:], numbers])
        signs += {1: int((steps > 0).sum()), -1: int((steps < 0).sum())}
        if len(signs) > 1:
            return None
    if signs.total() < _FEWEST_SORTED_NUMBERS:
        return None
    return f"it never {'falls' if signs[1] else 'rises'}"
