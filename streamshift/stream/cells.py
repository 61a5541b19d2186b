"""What a cell of text looks like.

Cells are judged by their shapes, in which each digit is a 9, since a column has few of those.
"""

import functools
import re
from typing import Literal, NamedTuple

import msgspec

from streamshift._spelling import NO_LABEL, SPREADSHEET_ERRORS
from streamshift.stream.dates import CLOCK, split_date

MARKS = frozenset([*NO_LABEL, "none", "nat"])
"""What stands for a missing value among numbers and dates, in lower case."""

_LONGEST_FIGURE = 400
_ZERO = "1"  # in a shape, a zero at the start of the cell
_NINES = bytes.maketrans(b"12345678", b"9" * 8)
_CURRENCY = (
    r"(?:[A-Z]{1,2}(?=\$))?[$¢£¤¥฿₠-₿]|(?:Rs|Rp|kr)\.?"
    r"|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN"
)
_UNIT = r"[%‰°]|[°€$£]?/?[^\W\d_]{1,9}(?:[/ ][^\W\d_]{1,4})?(?:(?<=m)[23])?\.?"
_SPACE = "[ \u00a0\u2009\u202f]"
_DIGITS = (
    rf"(?:[0-9]+(?:(?:[.,'\u2019]|{_SPACE}(?=[0-9]{{3}}))[0-9]+)*\.?|[.,][0-9]+)"
    r"(?:[eE][-+]?[0-9]+)?"
)
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+\u2212\u2013])?(?:(?P<before>{_CURRENCY}){_SPACE}*)?"
    rf"(?P<late_open>\()?(?P<late_sign>[-\u2212])?(?P<digits>{_DIGITS})(?P<minus>-)?"
    rf"(?:(?P<space>{_SPACE})?(?:(?P<after>{_CURRENCY})|"
    rf"(?P<unit>{_UNIT})))?(?P<close>\))?"
)
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# The digits that fit each decimal mark. In India, groups of two come before the last three.
_NOTATIONS = {
    mark: re.compile(
        rf"(\d*|9\d{{0,2}}(?P<group>[{other}'\u2019]|{_SPACE})(\d{{2,3}}(?P=group))*\d{{3}})"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_NOT_DIGITS = re.compile(r"[^-+0-9eE.]")
_JSON_NUMBERS = msgspec.json.Decoder(list[float | None])
_BOUND = re.compile(r"[<>≤≥]=? ?[-\d.,]+")


class Form(NamedTuple):
    """What all the cells of some shapes have in common."""

    kind: Literal["missing", "number", "huge", "boolean", "date", "clock", "bound", "word"]
    is_plain: bool = False  # Python reads it as it is
    decimals: str = ".,"  # the decimal marks under which it is a number
    mark: str = ""  # if both fit, the one that may as well mark thousands, as in 1,234
    group: str = ""  # if only one fits, the mark of thousands
    digits: Literal["", "few", "many", "padded"] = ""  # for nothing but digits
    currency: str = ""
    unit: str = ""
    is_quantity: bool = False  # 1.5kg or 2 kg, but not 2B


def shapes_of(joined: str) -> list[bytes]:
    """Give the shape of each cell. NUL characters part the cells."""
    shapes = b"\0" + joined.encode(errors="replace").translate(_NINES)
    for start in b"\0", b"\0-":
        shapes = shapes.replace(start + b"0", start + _ZERO.encode())
    return shapes.replace(b"0", b"9").split(b"\0")[1:]


def form_of(shape: bytes) -> Form:
    return _form_of(shape) if len(shape) <= _LONGEST_FIGURE else Form("word")


def as_json_numbers(text: str) -> list[float | None] | None:
    """Read numbers with commas between, several times faster than `float`, if JSON allows them."""
    try:
        return _JSON_NUMBERS.decode(f"[{text}]")
    except (msgspec.MsgspecError, UnicodeError):
        return None


def is_figure(cell: str) -> bool:
    """Tell a number, date or time of day from a word, a name such as 2nd, or a missing value."""
    form = form_of(shapes_of(cell)[0])
    is_code = form.unit and not form.is_quantity
    return form.kind in ("number", "date", "clock") and not is_code


def is_missing(cell: str) -> bool:
    return cell.lower() in MARKS


def to_number(cell: str, decimal: str) -> float:
    """Read any cell whose form is that of a number."""
    match = _NUMBER.fullmatch(cell)
    assert match
    digits = (
        match["digits"].replace(".", "").replace(",", ".") if decimal == "," else match["digits"]
    )
    is_negative = match["close"] or match["minus"] or match["late_sign"]
    size = float(_NOT_DIGITS.sub("", digits))
    return -size if is_negative or match["sign"] not in (None, "+") else size


_MARK_SHAPES = MARKS | {shapes_of(mark)[0].decode() for mark in SPREADSHEET_ERRORS}


@functools.lru_cache(maxsize=2**14)
def _form_of(shape: bytes) -> Form:
    text = shape.decode()
    lower = text.lower()
    if lower in _MARK_SHAPES:
        return Form("missing", is_plain=not text)
    if lower in ("true", "false"):
        return Form("boolean")
    if lower.lstrip("+-") in ("inf", "infinity", "∞"):
        return Form("huge")
    if "9" not in text and _ZERO not in text:
        return Form("word")
    if not _PLAIN.fullmatch(text):
        if split_date(text):
            return Form("date")
        if CLOCK.fullmatch(text):
            return Form("clock")
    return _as_number(text) or Form("bound" if _BOUND.fullmatch(text) else "word")


def _as_number(shape: str) -> Form | None:
    # Among all those nines, a unit such as m2 has lost its digit.
    match = _NUMBER.fullmatch(shape[:-1] + "2" if shape.endswith("m9") else shape)
    if not match or bool(match["open"] or match["late_open"]) != bool(match["close"]):
        return None
    digits, unit = match["digits"], match["unit"] or ""
    decimals = "".join(mark for mark, fits in _NOTATIONS.items() if fits.fullmatch(digits))
    is_quantity = bool(unit and (match["space"] or not digits.isdigit() or not unit.isalpha()))
    is_code = unit.isupper() and len(unit) == 1 and unit not in "VWKL" and not is_quantity
    if not decimals or is_code:
        return None
    length: Literal["", "few", "many", "padded"] = ""
    if shape.lstrip("+-").isdigit():
        is_padded = shape.startswith(_ZERO) and len(shape) > 1
        length = "padded" if is_padded else "many" if len(digits) > 15 else "few"
    unit = unit if unit[:1] in "mM" and len(unit) < 4 else unit.casefold()  # mW is not MW
    return Form(
        "number",
        is_plain=bool(_PLAIN.fullmatch(shape)),
        decimals=decimals,
        mark="".join(mark for mark in decimals if decimals[1:] and mark in digits),
        group="".join(mark for mark in ".," if mark in digits and mark not in decimals),
        digits=length,
        currency=match["before"] or match["after"] or "",
        unit=unit.removesuffix("s") if len(unit) > 2 else unit,
        is_quantity=is_quantity,
    )
