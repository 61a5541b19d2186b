"""Stops a new folder's run at the first sign that the feed is not what the command takes it for."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import warnings
from typing import Any

from streamshift._engine import show
from streamshift._spelling import respell
from streamshift.live.events import ABSENT, FIELDS, Event, read_object
from streamshift.live.misfits import misfit_of_features, misfit_of_label
from streamshift.live.summary import Summary

_LABEL = re.compile(
    r"(true_?)?(y|labels?|targets?|class|outcome|truth|ground_?truth|actual)(_?true)?"
)
_FEATURES = re.compile(r"x|features?|inputs?|data|row")
_FORMATS = {
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh|\xfd7zXZ|PK\x03\x04": "compressed, or a workbook",
    rb"PAR1": "Parquet",
    rb"\xff\xfe.\0|\xfe\xff\0|[{\[]\0": "UTF-16",
    rb"\[\s*(\{|$)": "one JSON array",
    rb"\{\s*$": "JSON with an object over several lines",
    rb"\{.*\}\r\{": "lines that end in CR alone",
    rb"[^{}\[\]]*[,;\t|][^{}]*$": "a table, such as CSV",
}
_NO_FEATURES = 'The features must be an object in "x".'
_MAX_MISSES = 100
_MAX_WHOLE_CLASSES = 50
_LABELS_TO_TRUST = 1000


class WrongFeedError(Exception):
    """It is no ValueError, which would make a dead letter of one line."""


@dataclasses.dataclass
class FirstLines:
    """What a new folder has yet to be sure of. Its fields are saved with the checkpoint.

    Attributes
    ----------
    doubts_shape
        No label has come yet under its right name.
    doubts_task
        Nobody chose classification, and the labels so far may be quantities.

    """

    doubts_shape: bool = False
    doubts_task: bool = False
    misses: int = 0  # the lines before the first answer that were no events
    labels: int = 0
    numbers: list[float] = dataclasses.field(default_factory=list)

    def check_event(self, event: Event, model: Any, summary: Summary, is_patient: bool) -> None:
        """If it `is_patient`, it lets some lines by that may be a feed's odd ones."""
        has_label = event.y is not ABSENT and respell(event.y, ()) is not None
        if self.doubts_shape and event.ignored:
            self._check_fields(event.number, event.ignored, event.x is not None, has_label)
            if event.x is None and not summary.answers:
                if not is_patient:
                    raise WrongFeedError(_NO_FEATURES)
                self._miss(summary, _NO_FEATURES)
        is_first_row = self.doubts_shape and not summary.answers
        # Only a warning, since a sparse feed may well start with features that are new.
        if is_first_row and event.x and (problem := misfit_of_features(model, event.x)):
            warnings.warn(
                f"Line {event.number:,} may not fit the template. {problem}", stacklevel=1
            )
        if has_label:
            if self.doubts_shape and (problem := misfit_of_label(model, event.y)):
                raise WrongFeedError(f"Line {event.number:,} does not fit the template. {problem}")
            if self.doubts_task:
                self._check_label(event.number, event.y)
            self.doubts_shape &= event.x is None and not summary.answers

    def check_refusal(self, number: int, line: bytes, error: Exception, summary: Summary) -> None:
        if not self.doubts_shape:
            return
        with contextlib.suppress(ValueError):
            record = read_object(line)
            others = tuple(name for name in record if name not in FIELDS)
            self._check_fields(number, others, "x" in record, "y" in record)
            if others and "id" in record and not record.keys() & {"x", "y"}:
                raise WrongFeedError(
                    f'Line {number:,} has the field {show(others[0])}, but no "x" or "y". Features '
                    'go in an object named "x", and a label in "y".'
                )
        for pattern, kind in () if summary.answers else _FORMATS.items():
            if re.match(rb"(\xef\xbb\xbf)?(%s)" % pattern, line[:1000]):
                raise WrongFeedError(
                    f"The input seems to be {kind}, to judge by line {number:,}. It must be JSON "
                    'Lines in UTF-8, each an object such as {"id": 7, "x": {"km": 40}}.'
                )
        self._miss(summary, str(error))

    def _check_fields(self, number: int, names: tuple[str, ...], has_x: bool, has_y: bool) -> None:
        for pattern, field, is_there in (_LABEL, "y", has_y), (_FEATURES, "x", has_x):
            for name in () if is_there else names:
                if pattern.fullmatch(name.strip().lower()):
                    raise WrongFeedError(
                        f'Line {number:,} has the field {show(name)}, and no "{field}". '
                        f'Name that field "{field}".'
                    )

    def _miss(self, summary: Summary, reason: str) -> None:
        self.misses += not summary.answers
        if self.misses >= _MAX_MISSES:
            raise WrongFeedError(
                f"None of the first {_MAX_MISSES} lines is an event, such as "
                f'{{"id": 7, "x": {{"km": 40}}}}. {reason}'
            )

    def _check_label(self, number: int, y: Any) -> None:
        try:
            value = float(y.strip(" $€£").replace(",", ".") if type(y) is str else y)
        except (TypeError, ValueError, OverflowError):
            value = None
        if value is None or type(y) is bool or self.labels >= _LABELS_TO_TRUST:
            self.doubts_task = False
        elif value not in self.numbers:
            is_many = (count := len(self.numbers) + 1) > _MAX_WHOLE_CLASSES
            if is_many or (type(y) is float and not y.is_integer()):
                sign = f"one of {count} different numbers" if is_many else "a fraction"
                raise WrongFeedError(
                    f"The label {show(y)} on line {number:,} is {sign}. Add --task regression if "
                    "the labels are quantities, or --task classification if they are classes."
                )
            self.numbers.append(value)
        self.labels += 1
