"""JSON objects whose keys may come and go: one on each line, or all in one array."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from streamshift.stream.formats.table import (
    MAX_ROW_BYTES,
    Declared,
    RawTable,
    ReadOptions,
    is_too_long,
    sparse_blocks,
    too_long,
)
from streamshift.stream.formats.text import decoding, first_text
from streamshift.stream.messages import show

_BETWEEN = re.compile(r"[\s,]*")
# As a number, such a string would lose a zero, a sign or some digits.
_CODE = re.compile(r"-?0\d+|\+\d+|-0|-?\d{16,}|\d+[eE]\d+")


class _Number(str):
    """A number, as the file spells it."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)


def open_json(text: io.TextIOWrapper, options: ReadOptions) -> RawTable:
    names: list[str] = []
    declared: dict[str, Declared] = {}

    def cell(name: str, value: Any) -> str:
        if type(value) is _Number:
            return options.spell(value)
        if type(value) is str:
            if _CODE.fullmatch(value):
                declared.setdefault(name, "string")
            return value
        if isinstance(value, list | dict):
            declared[name] = "nested"
        return str(value).lower() if isinstance(value, bool) else ""

    rows = ({n: cell(n, v) for n, v in row.items()} for row in _objects(text, options.skip))
    return RawTable(names, sparse_blocks(rows, names), declared, is_sparse=True)


class _Window:
    """The part of a file that holds the next row, if that is within the limit."""

    def __init__(self, file: io.TextIOWrapper, skip: int) -> None:
        for _ in zip(range(skip), iter(lambda: file.readline(MAX_ROW_BYTES), ""), strict=False):
            pass
        self._file, self._lines_before = file, skip
        self.text, self.start, self._is_last = first_text(file.read(100)), 0, False

    def advance(self, to: int) -> str:
        """Move past some text and the commas after it, and give the next character."""
        while True:
            self.start = to = _BETWEEN.match(self.text, to).end()  # type: ignore[union-attr]
            if self._is_last or len(self.text) - to > 2 * MAX_ROW_BYTES:
                return self.text[to : to + 1]
            more = self._file.read(3 * MAX_ROW_BYTES)
            self._lines_before += self.text.count("\n", 0, to)
            self.text, to, self._is_last = self.text[to:] + more, 0, not more

    def line(self) -> str:
        number = self._lines_before + self.text.count("\n", 0, self.start) + 1
        return f"Line {number} ({show(self.text[self.start : self.start + 70].splitlines()[0])})"

    def parse(self) -> tuple[dict[str, Any], int]:
        try:
            row, end = _DECODER.raw_decode(self.text, self.start)
        except RecursionError:
            raise ValueError(
                f"{self.line()} is nested too deeply. A row holds single values: spread them out."
            ) from None
        except json.JSONDecodeError as error:
            row, end = None, len(self.text) if "Unterminated" in error.msg else error.pos
        if 4 * (end - self.start) > MAX_ROW_BYTES and is_too_long(self.text[self.start : end]):
            raise too_long(self.line())
        if not isinstance(row, dict):
            raise ValueError(
                f"{self.line()} is not a JSON object. Write one whole object for each row: each on "
                "a line of its own, or all in one array."
            )
        return row, end


def _objects(file: io.TextIOWrapper, skip: int) -> Iterator[dict[str, Any]]:
    with decoding(file):
        window = _Window(file, skip)
        is_array = window.advance(0) == "["
        end = window.start + is_array
        while (first := window.advance(end)) and not (is_array and first == "]"):
            row, end = window.parse()
            yield row
        if is_array and not first:
            raise ValueError("The JSON array does not end, so the file is cut off. Fetch it again.")
        if is_array and window.advance(window.start + 1):
            raise ValueError(f"{window.line()} comes after the end of the JSON array. Remove it.")
