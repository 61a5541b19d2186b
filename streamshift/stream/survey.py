"""One pass over a whole file, which keeps its text and tallies the forms of each column's cells."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from streamshift.stream.cells import Form, as_json_numbers, form_of, shapes_of
from streamshift.stream.dates import DateSurvey, is_clock
from streamshift.stream.formats import open_table
from streamshift.stream.formats.table import Block, Declared, ReadOptions
from streamshift.stream.messages import NO_ROWS, find_column
from streamshift.stream.spool import Spool

FEW_VALUES = 1000
# Only a whole column shows that 20240131 is no number, or 18.00.00 no date.
COMPACT_DAYS, DOTTED_CLOCKS = (
    re.compile(rf"(?:(?:{cell})?\0)*+(?:{cell})?", re.ASCII)
    for cell in (
        r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
        r"(?:[01]\d|2[0-4])\.[0-5]\d\.[0-5]\d",
    )
)

_MOST_FORMS = 100
_DECIMAL = form_of(b"9.9")
_WIDE_DIGIT, _WIDE_FIGURE = re.compile("[\uff10-\uff19]"), re.compile(r"[\d\W]+")


@dataclass(order=True)
class Tally:
    """The cells of one form in one column."""

    first_row: int
    first_value: str
    cells: int = 0


class ColumnSurvey:
    """What one column holds."""

    def __init__(self) -> None:
        self.tallies: dict[Form, Tally] = {}
        self.values: Counter[str] | None = Counter()  # where it has words, while they are few
        self.words: set[bytes] = set()  # some of their shapes
        self.dates: DateSurvey | None = None
        self.bad_clocks = Tally(0, "")
        self.disguises = {COMPACT_DAYS, DOTTED_CLOCKS}  # those that all cells have fitted

    @property
    def has_dotted_clocks(self) -> bool:
        return DOTTED_CLOCKS in self.disguises and bool(self.dates and self.dates.failures)

    def add(self, cells: Sequence[str], joined: str, rows: Sequence[int]) -> None:
        self.disguises = {pattern for pattern in self.disguises if pattern.fullmatch(joined)}
        is_known = _DECIMAL in self.tallies and "," not in joined and "null" not in joined
        if is_known and as_json_numbers(joined.replace("\0", ",")):  # nothing new to be seen
            self.tallies[_DECIMAL].cells += len(cells)
            return
        shapes = shapes_of(joined)
        kinds: set[str] = set()
        for shape, count in Counter(shapes).items():
            form = form_of(shape)
            if form.unit and len(self.tallies) > _MOST_FORMS:  # these are codes, not units
                form = Form("word")
            if form not in self.tallies:
                first = shapes.index(shape)
                self.tallies[form] = Tally(rows[first], cells[first])
            self.tallies[form].cells += count
            kinds.add("word" if form.unit else form.kind)
            if form.kind == "word" and len(self.words) < 3:
                self.words.add(shape.lower())
        if self.values is not None and kinds & {"word", "boolean"}:
            self.values.update(cells)
            self.values = self.values if len(self.values) <= FEW_VALUES else None
        if "date" in kinds:
            self.dates = self.dates or DateSurvey()
            self.dates.add(_of_kind("date", cells, shapes, kinds), rows)
        if "clock" in kinds:
            for row, cell in zip(rows, _of_kind("clock", cells, shapes, kinds), strict=True):
                if cell and not is_clock(cell):
                    self.bad_clocks = self.bad_clocks if self.bad_clocks.cells else Tally(row, cell)
                    self.bad_clocks.cells += 1


def _of_kind(
    kind: str, cells: Sequence[str], shapes: list[bytes], kinds: set[str]
) -> Sequence[str]:
    if len(kinds) == 1:
        return cells
    return [
        c if form_of(shape).kind == kind else "" for c, shape in zip(cells, shapes, strict=True)
    ]


class Scan:
    """A file's cells as text, and what they look like. Nothing has been decided yet."""

    def __init__(self, path: Path, target: str | None, options: ReadOptions) -> None:
        self.table, self.options = open_table(path.expanduser(), target, options), options
        self.surveys: dict[int, ColumnSurvey] = defaultdict(ColumnSurvey)
        self.length = self.cells = 0
        self._blocks: Spool[Block] = Spool()

    def find(self, name: str, option: str) -> str:
        """Give the file's spelling of a name. A header knows that before the rows are read."""
        if self.table.is_sparse:
            self.run()
        return find_column(name, self.table.names, option)

    def declare(self, name: str, kind: Declared) -> None:
        """Have a column read as a kind, unless the format has said more."""
        if self.table.declared.get(name) not in ("nested", "nominal"):
            self.table.declared[name] = kind

    def holds_clocks(self, name: str) -> bool:
        survey = self.surveys[self.table.names.index(name)]
        kinds = {form.kind for form in survey.tallies} - {"missing"}
        return kinds == {"clock"} or survey.has_dotted_clocks

    def run(self) -> Scan:
        marks = dict.fromkeys(self.options.na, "")
        for block in self.table.blocks:
            for index, cells in block.columns.items():
                cells, joined = _cleaned(cells, marks)
                self.surveys[index].add(cells, joined, rows_of(block, index, self.length))
                block.columns[index] = joined
                self.cells += len(cells)
            self._blocks.append(block)
            self.length += block.length
        if not self.length or not self.table.names:
            raise ValueError(NO_ROWS)
        return self

    def blocks(self) -> Iterator[Block]:
        """Yield the blocks again. A column's cells are one string, with NUL between them."""
        return iter(self._blocks)

    def texts(self, name: str) -> Iterator[str]:
        """Yield a column as the file has it, with a cell for each row."""
        index = self.table.names.index(name)
        for block in self._blocks:
            cells = block.columns[index].split("\0") if index in block.columns else []
            found = dict(zip(rows_of(block, index, -1) if cells else (), cells, strict=True))
            yield from (found.get(row, "") for row in range(block.length))


def _cleaned(cells: list[str], marks: dict[str, str]) -> tuple[list[str], str]:
    """Give cells without padding and with `marks` emptied, and then with NUL between them."""
    joined = "\0".join(cells)
    if joined.count("\0") >= len(cells):
        cells = [cell.replace("\0", "") for cell in cells]
    elif not marks and joined.isascii() and not any(space in joined for space in " \t\n\r"):
        return cells, joined
    cells = list(map(str.strip, cells))
    if not joined.isascii() and _WIDE_DIGIT.search(joined):
        cells = [normalize("NFKC", c) if _WIDE_FIGURE.fullmatch(c) else c for c in cells]
    cells = list(map(marks.get, cells, cells)) if marks else cells
    return cells, "\0".join(cells)


def rows_of(block: Block, index: int, before: int) -> Sequence[int]:
    """Give the number of the row, from 1, of each of a column's cells."""
    if block.positions is None:
        return range(before + 1, before + 1 + block.length)
    return [before + 1 + position for position in block.positions[index]]
