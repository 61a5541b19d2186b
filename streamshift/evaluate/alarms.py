"""Watches the inputs of a run for shifts."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator

from streamshift import monitor
from streamshift._engine import Table, dates
from streamshift.stream.chunk import Chunk


def watch_for_shifts(
    chunks: Iterator[Chunk], alarms: list[monitor.Alarm], categorical: list[Hashable]
) -> Iterator[Chunk]:
    """Pass chunks on, and add the alarms that their rows raise to a list."""
    detector, start = monitor.ShiftDetector(), 0
    detector._session.warns_if_full = False  # users would take that to be about their models
    for chunk in chunks:
        if chunk.is_table():
            x = _without_calendar(chunk.x) if isinstance(chunk.x, dict) else chunk.x
            alarms += detector._update_table(Table(x, len(chunk.y), categorical))
        else:
            for row, x in enumerate(chunk.x, start):
                # River's models also take rows that ours refuse, such as raw text.
                with contextlib.suppress(AttributeError, TypeError, ValueError):
                    detector.update(_without_calendar(x))
                    if detector.drift_detected and (alarm := detector.last_alarm):
                        alarms.append(monitor.Alarm(row, alarm.features, alarm.changes))
        start += len(chunk.y)
        yield chunk


def _without_calendar(x: dict[object, object]) -> dict:
    """That Monday gives way to Tuesday is no news."""
    return {name: value for name, value in x.items() if not dates.is_calendar(name)}
