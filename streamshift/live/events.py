"""Events from lines of JSON, and answers to them."""

from __future__ import annotations

import contextlib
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
_DECODE_ERRORS = msgspec.DecodeError, ValueError, RecursionError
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


class _Usual(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """The shape of most lines, which msgspec checks as it reads. The rest are checked here."""

    id: str | int
    key: str | int | None = None
    x: dict[str, Any] | None = None
    y: Any = ABSENT


_decode_usual = msgspec.json.Decoder(_Usual).decode


def parse(line: bytes) -> Event:
    """Check the shape of an event. The model checks its values."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError("The line is longer than the limit of 1 MiB.")
    try:
        usual = _decode_usual(line)
        event = Event(usual.id, usual.key, usual.x, usual.y, {}, len(line))
    except _DECODE_ERRORS:
        event = _as_event(_decode(line), len(line))
    if event.x is None and event.y is ABSENT:
        raise ValueError('The line needs "x", an object of features, or "y", a late label.')
    return event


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


def _decode(line: bytes) -> Any:
    with contextlib.suppress(*_DECODE_ERRORS):
        return msgspec.json.decode(line)
    try:  # this is slower, but takes the NaN of `json.dumps`, and says what is wrong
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


def _as_event(record: Any, size: int) -> Event:
    if type(record) is not dict:
        raise ValueError(f'An event is an object like {{"id": 7, "x": {{}}}}, not {show(record)}.')
    ignored = tuple(name for name in record if name not in _FIELDS)
    for name in ignored:
        if (meant := name.strip().lower()) in _FIELDS:
            raise ValueError(f'The field {show(name)} must be spelled "{meant}".')
    key, x, y = record.get("key"), record.get("x"), record.get("y", ABSENT)
    if x is not None and type(x) is not dict:
        raise ValueError(f'"x" must be an object of named features, not {show(x)}.')
    if type(y) is float and math.isinf(y):
        raise ValueError('"y" is infinite. Give null for a label that is missing.')
    return Event(
        clean_name("id", record.get("id")),
        None if key is None else clean_name("key", key),
        x,
        y if y == y else None,
        {name: record[name] for name in ("w", "domain") if record.get(name) is not None},
        size,
        ignored,
    )
