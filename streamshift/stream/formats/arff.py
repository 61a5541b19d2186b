"""ARFF, the format of Weka and MOA, dense or sparse."""

import functools
import re
from collections.abc import Iterator
from datetime import datetime

from streamshift.stream.formats.table import Declared, RawTable, check_width, dense_blocks
from streamshift.stream.messages import show

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|u([0-9a-fA-F]{4})|(.))")
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# The fields of Java's SimpleDateFormat, by their letter or by its first three or four.
_DATE_FIELDS = {
    **{"y": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j", "E": "%a"},
    **{"EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"yy": "%y", "Z": "%z", "X": "%z", "z": "%Z"},
}
_TYPES: dict[str, Declared | None] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "{": "nominal",
    "string": "string",
    "date": None,
}

Lines = Iterator[tuple[int, list[str]]]


def open_arff(text: Iterator[str]) -> RawTable:
    lines = _tokenize(text)
    names: list[str] = []
    declared: dict[str, Declared] = {}
    omitted: list[str] = []  # What a sparse row means by leaving an attribute out.
    date_formats: dict[int, str] = {}
    for number, (keyword, *words) in lines:
        if keyword.lower() == "@data" and names:
            rows = _rows(lines, omitted, date_formats)
            return RawTable(names, dense_blocks(([row] for row in rows), len(names)), declared)
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(words) < 2 or words[1].lower() not in _TYPES:
            raise ValueError(
                f"Line {number} of the ARFF header ({show(' '.join([keyword, *words]))}) should "
                "read '@attribute NAME TYPE', with the type numeric, string, date or {a, b, ...}. "
                "Correct it, and put quotes around a name that has spaces."
            )
        if words[1].lower() == "date" and words[2:]:
            date_formats[len(names)] = _unquote(" ".join(words[2:]))
        names.append(_unquote(words[0]))
        check_width(len(names))
        if kind := _TYPES[words[1].lower()]:
            declared[names[-1]] = kind
        first_category = words[2] if kind == "nominal" and words[2:] else "?"
        omitted.append("0" if kind == "number" else first_category)
    raise ValueError("The ARFF header has no @data line. Add one above the rows.")


def _tokenize(text: Iterator[str]) -> Lines:
    for number, line in enumerate(text, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return _ESCAPE.sub(_unescape, token[1:-1])


def _unescape(match: re.Match[str]) -> str:
    octal, hexadecimal, other = match.groups()
    return _ESCAPES.get(other, other) or chr(int(octal, 8) if octal else int(hexadecimal, 16))


def _rows(lines: Lines, omitted: list[str], date_formats: dict[int, str]) -> Iterator[list[str]]:
    for number, tokens in lines:
        row = _expand(tokens, omitted) if tokens[0] == "{" else tokens
        if len(row) != len(omitted):
            raise ValueError(
                f"Line {number} does not fit the header, which has {len(omitted)} attributes. "
                "Write ? for a missing value, put quotes around text, and remove row weights."
            )
        cells = ["" if token == "?" else _unquote(token) for token in row]
        for index, declared in date_formats.items():
            cells[index] = cells[index] and _in_iso(cells[index], declared, number)
        yield cells


def _in_iso(cell: str, declared: str, line: int) -> str:
    try:
        return datetime.strptime(cell, _for_strptime(declared)).isoformat()
    except (ValueError, KeyError, re.error):
        raise ValueError(
            f"Line {line} has the date {show(cell)}, which cannot be read in the declared format "
            f"{show(declared)}. Correct the one or the other."
        ) from None


@functools.lru_cache
def _for_strptime(declared: str) -> str:
    def field(match: re.Match[str]) -> str:
        if match[2] is None:
            return match[1] or "'"
        return _DATE_FIELDS.get(match[0][:4]) or _DATE_FIELDS[match[2]]

    return re.sub(r"'([^']*)'|([a-zA-Z])\2*", field, declared.replace("%", "%%"))


def _expand(tokens: list[str], omitted: list[str]) -> list[str]:
    """The dense form of `{index value, ...}`, or nothing if it is malformed."""
    row = omitted.copy()
    if tokens[-1] != "}" or len(tokens) % 2:
        return []
    for index, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not index.isdecimal() or len(index) > 9 or int(index) >= len(row):
            return []
        row[int(index)] = value
    return row
