"""ARFF, the format of Weka and MOA, dense or sparse."""

import re
from collections.abc import Iterator

from streamshift.stream.messages import show
from streamshift.stream.table import Copy, Declared, RawTable

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES: dict[str, Declared | None] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "{": "category",
    "string": "string",
    "date": None,
}

Lines = Iterator[tuple[int, list[str]]]


def open_arff(text: Iterator[str]) -> RawTable:
    lines = _tokenize(text)
    names: list[str] = []
    declared: dict[str, Declared] = {}
    omitted: list[str] = []  # What a sparse row means by leaving an attribute out.
    for number, (keyword, *words) in lines:
        if keyword.lower() == "@data" and names:
            copy = Copy(_as_csv(lines, omitted))
            return RawTable(names, copy.as_csv(len(names)), copy, declared)
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(words) < 2 or words[1].lower() not in _TYPES:
            raise ValueError(
                f"Line {number} of the ARFF header ({show(' '.join([keyword, *words]))}) should "
                "read '@attribute NAME TYPE', with the type numeric, string, date or {a, b, ...}. "
                "Correct it, and put quotes around a name that has spaces."
            )
        names.append(_unquote(words[0]))
        if kind := _TYPES[words[1].lower()]:
            declared[names[-1]] = kind
        first_category = words[2] if kind == "category" and words[2:] else "?"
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
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _as_csv(lines: Lines, omitted: list[str]) -> Iterator[str]:
    for number, tokens in lines:
        row = _expand(tokens, omitted) if tokens[0] == "{" else tokens
        if len(row) != len(omitted):
            raise ValueError(
                f"Line {number} does not fit the header, which has {len(omitted)} attributes. "
                "Write ? for a missing value, put quotes around text, and remove row weights."
            )
        cells = ("" if token == "?" else _unquote(token).replace('"', '""') for token in row)
        yield '"' + '","'.join(cells) + '"\n'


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
