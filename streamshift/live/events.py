"""Events from lines of JSON, and answers to them."""

from __future__ import annotations

import json
import math
import re
from typing import Any

import msgspec

from streamshift._engine import show

MAX_LINE_BYTES = 2**20
ABSENT: Any = msgspec.UNSET
Name = str | int | float

_FIELDS = frozenset({"id", "key", "x", "y", "w", "domain"})
_NAMES = frozenset({str, int})
# JSON escapes the ASCII controls. These are DEL, C1, line separators and marks of direction.
_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\x8e\x8f\xa8-\xae]|\xe2\x81[\xa6-\xa9]")

_decode = msgspec.json.Decoder().decode
_encode_lines = msgspec.json.Encoder().encode_lines


class Event(msgspec.Struct, gc=False):
    """A row to answer or, with no `x`, the late label of one."""

    id: Name
    key: Name | None
    x: dict[str, Any] | None
    y: Any  # ABSENT if a label may come, and None if it will not
    keywords: dict[str, Any]  # for `learn_one`
    ignored: tuple[str, ...] = ()


def parse(line: bytes) -> Event:
    """Check the shape of an event. The model checks its values."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError("The line is longer than the limit of 1 MiB.")
    try:
        record = _decode(line)
    except (msgspec.DecodeError, ValueError, RecursionError):
        record = _decode_as_python_writes(line)
    if type(record) is not dict:
        raise ValueError(f'An event is an object like {{"id": 7, "x": {{}}}}, not {show(record)}.')
    take = record.pop
    event = Event(take("id", None), take("key", None), take("x", None), take("y", ABSENT), {})
    if record:
        _take_other_fields(event, record)
    if type(event.id) not in _NAMES:
        event.id = clean_name("id", event.id)
    if event.key is not None and type(event.key) not in _NAMES:
        event.key = clean_name("key", event.key)
    if type(event.y) is float and not math.isfinite(event.y):
        if math.isinf(event.y):
            raise ValueError('"y" is infinite. Give null for a label that is missing.')
        event.y = None
    if event.x is None and event.y is ABSENT:
        raise ValueError('The line needs "x", an object of features, or "y", a late label.')
    if event.x is not None and type(event.x) is not dict:
        raise ValueError(f'"x" must be an object of named features, not {show(event.x)}.')
    return event


def clean_name(field: str, name: Any) -> Name:
    """Give an id or a key. 7.0 is 7, since a column of integers turns to floats at a gap."""
    if type(name) in _NAMES:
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


def _decode_as_python_writes(line: bytes) -> Any:
    """Take the NaN of `json.dumps` and a byte order mark, or say what is wrong."""
    try:
        record = json.loads(line.decode("utf-8-sig"))
        msgspec.json.encode(record)  # refuses half of a surrogate pair
    except RecursionError:
        raise ValueError("The line is nested too deeply.") from None
    except UnicodeError:
        raise ValueError("The line is not valid Unicode. Write the events as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The line is not JSON ({error.msg}, column {error.colno}). "
            "Give one whole object on each line, in UTF-8."
        ) from None
    return record


def _take_other_fields(event: Event, record: dict[str, Any]) -> None:
    for name, value in record.items():
        if name in _FIELDS:
            if value is not None:
                event.keywords[name] = value
        elif (meant := name.strip().lower()) in _FIELDS:
            raise ValueError(f'The field {show(name)} must be spelled "{meant}".')
    event.ignored = tuple(name for name in record if name not in _FIELDS)
