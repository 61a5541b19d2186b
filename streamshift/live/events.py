"""Events from lines of JSON, and answers to them."""

from __future__ import annotations

import codecs
import contextlib
import datetime
import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec
from jiter import from_json

from streamshift._engine import clean_time, dates, show

MAX_LINE_BYTES = 2**20
ABSENT: Any = msgspec.UNSET
Name = str | int | float
Key = Name | None
Id = str | int
"""An id in its one spelling."""

BOM = codecs.BOM_UTF8
FIELDS = frozenset({"id", "key", "x", "y", "w", "domain", "time"})
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,99}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.{2,30})?")
may_hold_a_date = re.compile(rb"-\d\d-\d\d").search
# JSON escapes the ASCII controls. These are DEL, C1, line separators and marks of direction.
_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\x8e\x8f\xa8-\xae]|\xe2\x81[\xa6-\xa9]")

_encode_lines = msgspec.json.Encoder().encode_lines


class Event(msgspec.Struct, gc=False):
    """A row to answer, or the late label of one."""

    id: Id
    given_id: Name
    key: Key
    x: dict[str, Any] | None
    y: Any  # ABSENT if a label may come, and None if it will not
    keywords: dict[str, Any]  # for `learn_one`
    line: bytes
    number: int  # of that line
    ignored: tuple[str, ...] = ()
    baseline: Any = None  # what a shared model has said of it


class _Usual(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The fields of nearly all events, which are checked as they are decoded."""

    id: int | str
    key: int | str | None = None
    x: dict[str, bool | int | float | str | None] | None = None
    y: bool | int | float | str | msgspec.UnsetType | None = msgspec.UNSET
    time: int | float | str | None = None


_decode_usual = msgspec.json.Decoder(_Usual).decode
_NO_KEYWORDS: dict[str, Any] = {}


def parse(
    line: bytes, number: int = 0, extras: Collection[str] = (), *, needs_id: bool = True
) -> Event:
    """Check the shape of an event. The model checks its values, and has named its `extras`."""
    try:
        if len(line) <= MAX_LINE_BYTES:
            usual = _decode_usual(line)
            given, x, y = usual.id, usual.x, usual.y
            if (x is not None or y is not ABSENT) and (usual.time is None or not extras):
                spelled = given if type(given) is int else one_spelling(given)
                return Event(spelled, given, usual.key, x, y, _NO_KEYWORDS, line, number)
    except ValueError:
        pass
    return _parse_any(line, number, extras, needs_id)


def _parse_any(line: bytes, number: int, extras: Collection[str], needs_id: bool) -> Event:
    record = read_object(line)
    given: Any = record.get("id")
    key, x, y = record.get("key"), record.get("x"), record.get("y", ABSENT)
    event = Event(given, given, key, x, y, {}, line, number)
    _read_keywords(event, record, extras)
    if needs_id or given is not None:
        event.given_id = clean_name("id", given)
        event.id = one_spelling(event.given_id)
    if key is not None:
        event.key = clean_name("key", key)
    if type(x) is not dict:
        if x is not None:
            raise ValueError(f'"x" must be an object of named features, not {show(x)}.')
        if y is ABSENT:
            raise ValueError('The line needs "x", an object of features, or "y", a late label.')
    if type(y) is float and not math.isfinite(y):
        if y == y:
            raise ValueError('"y" is infinite. Give null for a label that is missing.')
        event.y = None
    return event


def _read_keywords(event: Event, record: dict[str, Any], extras: Collection[str]) -> None:
    event.ignored = tuple(name for name in record if name not in FIELDS and name not in extras)
    for name in event.ignored:
        if ((meant := name.strip().lower()) in FIELDS and meant != "time") or meant in extras:
            raise ValueError(f'The field {show(name)} must be spelled "{meant}".')
    keywords = {n: record[n] for n in ("w", "domain", *extras) if record.get(n) is not None}
    if "episode" in keywords:
        keywords["episode"] = one_spelling(clean_name("episode", keywords["episode"]))
    if "time" in keywords:
        keywords["time"] = _as_seconds(keywords["time"])
    event.keywords = keywords


def _as_seconds(time: Any) -> float | None:
    if date := as_date(time):
        return clean_time(date)
    with contextlib.suppress(ValueError, OverflowError):
        if type(time) in (int, float, str) and not math.isinf(seconds := float(time)):
            return None if math.isnan(seconds) else clean_time(seconds)
    raise ValueError(
        f'"time" must be a number, or a date like "2024-05-01T09:30:00Z", not {show(time)}.'
    )


def refusal(line: bytes, error: Exception) -> dict[str, Any]:
    """Give what stands for the answer to a bad line, with its id and key if it has any."""
    names: dict[str, Any] = {"id": None, "key": None}
    for field in names:
        with contextlib.suppress(ValueError):
            names[field] = clean_name(field, read_object(line).get(field))
    return names | {"error": str(error)}


def as_one_line(text: bytes) -> bytes:
    """Put tabs for line breaks. To JSON, both are space between values, and bad in a string."""
    return text[: MAX_LINE_BYTES + 1].replace(b"\n", b"\t")


def read_object(line: bytes) -> dict[str, Any]:
    """Read a line that holds one JSON object. It may have NaN, as Python writes it."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError("The line is longer than the limit of 1 MiB.")
    try:
        record = from_json(line.removeprefix(BOM))
    except ValueError as error:
        raise ValueError(
            f"The line is not JSON ({str(error).replace('line 1 ', '')}). "
            "Give one whole object on each line, in UTF-8."
        ) from None
    if type(record) is not dict:
        raise ValueError(f'An event is an object like {{"id": 7, "x": {{}}}}, not {show(record)}.')
    return record


def is_object(line: bytes) -> bool:
    try:
        read_object(line)
    except ValueError:
        return False
    return True


def is_unfinished(line: bytes) -> bool:
    """Tell whether more text could make an object of a line."""
    try:
        read_object(line)
    except ValueError as error:
        return "(EOF" in str(error) and line.removeprefix(BOM).lstrip().startswith(b"{")
    return False


def is_blank(line: bytes) -> bool:
    return len(line) <= MAX_LINE_BYTES and not line.removeprefix(BOM).strip()


def with_dates(x: dict[str, Any], categories: Mapping[Any, Iterable[str]]) -> dict[Any, Any]:
    """Put its weekday and hour for each date, unless the model knows such dates as categories."""
    row: dict[Any, Any] = {}
    for name, value in x.items():
        if (date := as_date(value)) and not as_date(next(iter(categories.get(name, ())), None)):
            row = dates.calendar_of(name, date) | row
        else:
            row[name] = value
    return row


def as_date(value: Any) -> datetime.datetime | None:
    if type(value) is str and _DATE.fullmatch(value):
        with contextlib.suppress(ValueError):
            return datetime.datetime.fromisoformat(value)
    return None


def clean_name(field: str, name: Any) -> Name:
    """Give an id or a key. 7.0 is 7, since a column of integers turns to floats at a gap."""
    if type(name) in (str, int):
        return name
    if type(name) is float and math.isfinite(name):
        return int(name) if name.is_integer() else name
    found = "but the line has none" if name is None else f"not {show(name)}"
    raise ValueError(f'"{field}" must be a string or a number, {found}.')


def one_spelling(name: Name) -> Id:
    """Give 7 for both 7 and "7". A code such as "007" is text."""
    if isinstance(name, int):
        return name
    return int(name) if _WHOLE.fullmatch(text := str(name)) else text


def other_spelling(key: Key) -> Key:
    """Give "7" for 7, 7 for "7", and any other key as it is."""
    if isinstance(key, str):
        return one_spelling(key)
    return str(key) if isinstance(key, int) else key


def to_lines(records: list[dict[str, Any]]) -> bytes:
    """Write JSON Lines in which no character can drive a terminal."""
    text = _encode_lines(records)
    if not any(first in text for first in b"\x7f\xc2\xe2"):
        return text
    return _CONTROLS.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), text)
