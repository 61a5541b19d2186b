"""Events from lines of JSON, and answers to them."""

from __future__ import annotations

import codecs
import math
import re
from typing import Any

import msgspec
from jiter import from_json

from streamshift._engine import show

MAX_LINE_BYTES = 2**20
ABSENT: Any = msgspec.UNSET
Name = str | int | float

_USUAL_FIELDS = frozenset({"id", "key", "x", "y"})
_FIELDS = _USUAL_FIELDS | {"w", "domain"}
# JSON escapes the ASCII controls. These are DEL, C1, line separators and marks of direction.
_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\x8e\x8f\xa8-\xae]|\xe2\x81[\xa6-\xa9]")

_encode_lines = msgspec.json.Encoder().encode_lines


class Event(msgspec.Struct, gc=False):
    """A row to answer or, with no `x`, the late label of one."""

    id: Name
    key: Name | None
    x: dict[str, Any] | None
    y: Any  # ABSENT if a label may come, and None if it will not
    keywords: dict[str, Any]  # for `learn_one`
    size: int  # of its line, in bytes
    ignored: tuple[str, ...] = ()


def parse(line: bytes) -> Event:
    """Check the shape of an event. The model checks its values."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError("The line is longer than the limit of 1 MiB.")
    try:
        record = from_json(line.removeprefix(codecs.BOM_UTF8))  # it takes NaN, as Python writes it
    except ValueError as error:
        raise ValueError(
            f"The line is not JSON ({str(error).replace('line 1 ', '')}). "
            "Give one whole object on each line, in UTF-8."
        ) from None
    return _as_event(record, len(line))


def clean_name(field: str, name: Any) -> Name:
    """Give an id or a key. 7.0 is 7, since a column of integers turns to floats at a gap."""
    if type(name) in (str, int):
        return name
    if type(name) is float and math.isfinite(name):
        return int(name) if name.is_integer() else name
    found = "but the line has none" if name is None else f"not {show(name)}"
    raise ValueError(f'"{field}" must be a string or a number, {found}.')


def to_lines(records: list[dict[str, Any]]) -> bytes:
    """Write JSON Lines in which no character can drive a terminal."""
    text = _encode_lines(records)
    if text.isascii() and b"\x7f" not in text:
        return text
    return _CONTROLS.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), text)


def _as_event(record: Any, size: int) -> Event:
    if type(record) is not dict:
        raise ValueError(f'An event is an object like {{"id": 7, "x": {{}}}}, not {show(record)}.')
    event_id: Any = record.get("id")
    key, x, y = record.get("key"), record.get("x"), record.get("y", ABSENT)
    event = Event(event_id, key, x, y if y == y else None, {}, size)
    if not _USUAL_FIELDS.issuperset(record):
        event.keywords = {n: record[n] for n in ("w", "domain") if record.get(n) is not None}
        event.ignored = tuple(name for name in record if name not in _FIELDS)
        for name in event.ignored:
            if (meant := name.strip().lower()) in _FIELDS:
                raise ValueError(f'The field {show(name)} must be spelled "{meant}".')
    if x is not None and type(x) is not dict:
        raise ValueError(f'"x" must be an object of named features, not {show(x)}.')
    if type(y) is float and math.isinf(y):
        raise ValueError('"y" is infinite. Give null for a label that is missing.')
    event.id = clean_name("id", event.id)
    event.key = None if key is None else clean_name("key", key)
    if x is None and y is ABSENT:
        raise ValueError('The line needs "x", an object of features, or "y", a late label.')
    return event
