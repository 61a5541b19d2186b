"""What every format is turned into: named columns of untyped cells."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, NamedTuple

from streamshift.stream.messages import listing

MAX_ROW_BYTES = 2_000_000
MAX_COLUMNS = 100_000

_BLOCK_ROWS, _BLOCK_CELLS, _BLOCK_CHARACTERS = 8192, 250_000, 8_000_000
_FEWEST_BLOCK_ROWS = 100  # or a wide table would spend its time on going from column to column

# A string may be a date but is no number. A nominal value is never a mark or another's spelling.
# A "number" has a point, by the rules of its format, and a "quantity" is written in any way.
Declared = Literal["number", "quantity", "category", "nominal", "string", "date", "nested"]


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written, as far as the user has said. `read` explains each."""

    na: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    skip: int = 0
    no_header: bool = False
    sheet: str | int | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        object.__setattr__(self, "na", tuple(mark.strip() for mark in self.na))
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal= / --decimal must be '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "day-first", "month-first", "year-first"):
            raise ValueError(
                "dates= / --dates must be day-first, month-first or year-first, "
                f"not {self.dates!r}."
            )
        if not isinstance(self.skip, int) or self.skip < 0:
            raise ValueError(
                f"skip= / --skip must be a number of lines, 0 or more, not {self.skip!r}."
            )

    def spell(self, number: str) -> str:
        """Write a number that the format knows as one, so that no mark is taken for thousands."""
        if self.decimal == ",":
            return number.replace(".", ",")
        return number + "0" if number[-4:-3] == "." and number[-3:].isdigit() else number


class Block(NamedTuple):
    """A run of rows, by column. In a sparse block a column has cells only at its `positions`."""

    length: int
    columns: dict[Any, Any]
    positions: dict[Any, Any] | None = None


@dataclass
class RawTable:
    """A file that is being read. Its notes, and a sparse one's names, grow with its blocks."""

    names: list[str]
    blocks: Iterator[Block]
    declared: dict[str, Declared] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_sparse: bool = False
    has_semicolons: bool = False  # as where the comma is the decimal mark
    target: str | None = None  # in a format that has one of its own

    def __post_init__(self) -> None:
        check_width(len(self.names))
        if repeated := [name for name, count in Counter(self.names).items() if name and count > 1]:
            raise ValueError(
                f"The header has duplicate names: {listing(repeated)}. Give each column its own "
                "name, or pass over lines above the real header with skip= / --skip."
            )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The file has more columns than the limit of {MAX_COLUMNS:,}. Keep fewer."
        )


def too_long(place: str) -> ValueError:
    return ValueError(
        f"{place} is longer than the limit of {MAX_ROW_BYTES:,} bytes for a row. "
        "Shorten it, or look for a quote that never closes."
    )


def is_too_long(text: str) -> bool:
    if len(text) * 4 <= MAX_ROW_BYTES:
        return False
    return len(text.encode(errors="replace")) > MAX_ROW_BYTES


def block_rows(width: int) -> int:
    """Give the number of rows to hold at once."""
    width = max(width, 1)
    fewest = min(_FEWEST_BLOCK_ROWS, 10 * _BLOCK_CELLS // width)
    return min(_BLOCK_ROWS, max(fewest, _BLOCK_CELLS // width))


def dense_blocks(batches: Iterable[list[list[str]]], width: int) -> Iterator[Block]:
    held: list[list[str]] = []
    size, characters = block_rows(width), 0
    for rows in batches:
        held += rows
        characters += sum(map(len, map("".join, rows)))
        while len(held) >= size or characters > _BLOCK_CHARACTERS + 1000 * width:
            yield _by_column(held[:size], width)
            held, characters = held[size:], 0
    if held:
        yield _by_column(held, width)


def _by_column(rows: list[list[str]], width: int) -> Block:
    cells = list(chain.from_iterable(rows))
    return Block(len(rows), {index: cells[index::width] for index in range(width)})


def sparse_blocks(rows: Iterable[dict[str, str]], names: list[str]) -> Iterator[Block]:
    """Gather rows whose keys come and go, and add the new ones to `names`."""
    indexes = {name: index for index, name in enumerate(names)}
    cells: dict[str, list[str]] = defaultdict(list)
    positions: dict[str, list[int]] = defaultdict(list)
    length = count = characters = 0

    def block() -> Block:
        for name in cells:
            if indexes.setdefault(name, len(names)) == len(names):
                names.append(name)
        check_width(len(names))
        return Block(length, *({indexes[n]: of.pop(n) for n in [*of]} for of in (cells, positions)))

    for row in rows:
        for name, cell in row.items():
            cells[name].append(cell)
            positions[name].append(length)
        length, count = length + 1, count + len(row)
        characters += len("".join(row.values()))
        if length == _BLOCK_ROWS or count > 2 * _BLOCK_CELLS or characters > _BLOCK_CHARACTERS:
            yield block()
            length = count = characters = 0
    if length:
        yield block()
