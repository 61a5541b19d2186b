"""SQL that says what one cell of text holds."""

from dataclasses import dataclass

from streamshift.stream.database import literal
from streamshift.stream.dates import CLOCK, DATE, MISSING_MARKS

LARGEST = 1e100

_MARKS = ", ".join(map(literal, MISSING_MARKS))
_OTHER_DECIMAL = r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?"
# Thousands marks, currencies, percentages and accountants' minus signs.
_FORMATTED = r"[-+\x{2212}(]?\p{Sc}? ?-?(\d+|\d{1,3}([,.'\pZ]\d{3})+)([.,]\d+)?\pZ?[-%)\p{Sc}]?"


@dataclass(frozen=True)
class Cells:
    """The user's spelling of numbers and missing values. Methods map SQL to SQL."""

    na: tuple[str, ...]
    decimal: str
    always_allows_point: bool

    def text(self, cell: str) -> str:
        """The cell without spaces around it, or NULL if it is empty or named in `na`."""
        text = f"nullif(trim({cell}), '')"
        if not self.na:
            return text
        named = f"{text} IN ({', '.join(map(literal, self.na))})"
        numbers = ", ".join(self.cast(literal(mark)) for mark in self.na)
        return f"if({named} OR {self.cast(text)} IN ({numbers}), NULL, {text})"

    def unmarked(self, cell: str) -> str:
        """Like `text`, and also NULL for the usual marks of a missing value."""
        return f"if(lower({self.text(cell)}) IN ({_MARKS}), NULL, {self.text(cell)})"

    def number(self, cell: str) -> str:
        """The value of a cell in a column that is known to hold numbers."""
        return self.cast(self.text(cell) if self.na else f"trim({cell})")

    def kind(self, text: str) -> str:
        """What a result of `text` looks like."""
        number = self.cast(text)
        # DuckDB would read 1_2 as twelve.
        plain = f"NOT contains({text}, '_')"
        if self.decimal == "," and not self.always_allows_point:
            plain += f" AND NOT contains({text}, '.')"
        return f"""CASE
            WHEN {text} IS NULL THEN 'missing'
            WHEN abs({number}) <= {LARGEST} AND {plain} THEN 'number'
            WHEN lower({text}) IN ({_MARKS}) THEN 'mark'
            WHEN abs({number}) > {LARGEST} THEN 'huge'
            WHEN lower({text}) IN ('true', 'false') THEN 'boolean'
            WHEN regexp_full_match({text}, {literal(DATE)}) THEN 'date'
            WHEN regexp_full_match({text}, {literal(CLOCK)}) THEN 'clock'
            WHEN regexp_full_match({text}, {literal(_OTHER_DECIMAL)}) THEN 'other decimal'
            WHEN regexp_full_match({text}, {literal(_FORMATTED)}) THEN 'formatted'
            ELSE 'word' END"""

    def cast(self, text: str) -> str:
        if self.decimal == ",":
            text = f"replace({text}, ',', '.')"
        return f"try_cast({text} AS DOUBLE)"
