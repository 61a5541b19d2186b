"""CSV, TSV and their kin, and columns that are lined up with spaces."""

import csv
import re
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from streamshift.stream.cells import is_figure
from streamshift.stream.formats.database import connection, path_of
from streamshift.stream.formats.layout import Rows, find_table
from streamshift.stream.formats.table import MAX_ROW_BYTES, RawTable, ReadOptions, too_long
from streamshift.stream.formats.text import Batches

_NAMES = {"\t": "tabs", ";": "semicolons", "|": "vertical bars"}
_ANNOUNCED = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
# A field of aligned text ends at two spaces or, in tighter files, at one.
_ALIGNED = [
    re.compile(r'"(?:[^"]|"")*+"|\S+(?: \S+)*'),
    re.compile(r'"(?:[^"]|"")*+"|\d+[-/.]\d+[-/.]\d+ \d\d?:\d\d\S*|\S+'),
]
_TITLE_LINES, _SNIFFED_LINES, _SNIFFED_CHARACTERS = 70, 10, 2000

Dialect = dict[str, Any] | re.Pattern[str]  # the arguments of `csv.reader`, or a field's pattern


def open_delimited(
    head: list[str], lines: Batches, target: str | None, options: ReadOptions
) -> RawTable:
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
    notes = []
    if _ends_in_stray_semicolons(head):
        head, lines = [*map(_without_semicolons, head)], _each(_without_semicolons, lines)
        notes.append("The semicolons at the ends of the lines are left out.")
    dialect: Dialect
    if head and (announced := _ANNOUNCED.fullmatch(head[0])):
        dialect, first = {"delimiter": announced[1]}, head.pop(0)
        lines = _each(lambda line: "\n" if line == first else line, lines)
    else:
        dialect = _find_dialect(head)
    if isinstance(dialect, re.Pattern):
        table = find_table(_parse_aligned(lines, dialect), target, options)
        notes.append("Fields are lined up with spaces.")
    else:
        separator = dialect["delimiter"]
        if separator == "\t":
            lines = _quote_stray_quotes(lines, _usual_width([each.split("\t") for each in head]))
        if "escapechar" in dialect:
            lines = _keep_stray_backslashes(lines, separator)
        table = find_table(_parse(lines, dialect), target, options)
        table.has_semicolons = separator == ";"
        if separator in _NAMES and table.names[1:]:
            notes.append(f"Fields are separated by {_NAMES[separator]}.")
    table.notes[:0] = notes
    return table


def _ends_in_stray_semicolons(head: list[str]) -> bool:
    """Tell a file of commas that went through a spreadsheet which expected semicolons."""
    bare = [_without_semicolons(line) for line in head if line.rstrip().endswith(";")]
    stray = sum(";" not in _QUOTED.sub("", line) and "," in line for line in bare)
    return stray > 0.6 * len(head)


def _without_semicolons(line: str) -> str:
    return line.rstrip().rstrip(";") + "\n"


def _each(change: Callable[[str], str], batches: Batches) -> Batches:
    return ([*map(change, lines)] for lines in batches)


def _find_dialect(head: list[str]) -> Dialect:
    """Sniff from each line on, until the dialect splits that line like the ones below it.

    A title or a note would otherwise mislead the sniffer.
    """
    guesses = []
    with connection() as database:
        for start in range(min(max(len(head) - 1, len(head[:1])), _TITLE_LINES)):
            lines = head[start:]
            guesses.append(_sniff(database, lines[:_SNIFFED_LINES]))
            if _width(lines, guesses[-1]):
                return _best_separator(lines, guesses[-1])
            for aligned in _ALIGNED:
                if width := _width(lines, aligned):
                    # A title may have as many words as the table below it has columns.
                    below = lines[min(len(lines) - 1, 3) :]
                    separated = _sniff(database, below[:_SNIFFED_LINES])
                    is_inside = any(
                        separated["delimiter"] in c[:-1] for c in aligned.findall(below[0])
                    )
                    return aligned if is_inside or _width(below, separated) != width else separated
    return guesses[0] if guesses else {"delimiter": ","}


def _best_separator(lines: list[str], sniffed: dict[str, Any]) -> dict[str, Any]:
    """Of the separators that split all lines alike, take the one that leaves most figures whole.

    The sniffer takes the one that gives most columns, which cuts `1,5;2,5` at its commas. In a tie
    the comma comes last, as values hold it most often.
    """
    sample = [_QUOTED.sub("x", line).strip() for line in lines[:_SNIFFED_LINES]]
    unpadded = re.sub(r"([,;|])\t+", r"\1", sample[0])
    rivals = [sniffed | {"delimiter": each} for each in "\t;|," if each in unpadded]
    rivals = [each for each in rivals if _width(lines, each)]

    def share_of_figures(dialect: dict[str, Any]) -> float:
        cells = [cell.strip() for line in sample for cell in line.split(dialect["delimiter"])]
        return sum(map(is_figure, cells)) / len(cells)

    return max(rivals, key=share_of_figures) if rivals[1:] else sniffed


def _sniff(database: Any, lines: list[str]) -> dict[str, Any]:
    import duckdb

    if len(lines[0]) > _SNIFFED_CHARACTERS:  # its time grows with the square of the columns
        lines = [_QUOTED.sub("x", lines[0])[:_SNIFFED_CHARACTERS].replace('"', "")]
    sample = "".join(line for line in lines if len(line) <= 10 * _SNIFFED_CHARACTERS)
    with tempfile.TemporaryFile() as file:
        file.write(re.sub(" +", " ", sample).encode(errors="replace"))
        with path_of(file) as path, suppress(duckdb.Error):
            separator, quote, escape = database.execute(
                "SELECT Delimiter, Quote, Escape "
                "FROM sniff_csv(?, all_varchar = true, ignore_errors = true, comment = '')",
                [path],
            ).fetchone()
            dialect = {"delimiter": separator}
            if quote == "'" and '"' not in sample and lines[0].count("'") >= 2:
                dialect["quotechar"] = quote
            return dialect | ({"escapechar": escape} if escape == "\\" else {})
    return {"delimiter": ","}


def _width(lines: list[str], dialect: Dialect) -> int:
    """Give the fields of the first line if most lines split alike, and else 0."""
    rows: list[list[str]] = []
    if isinstance(dialect, re.Pattern):
        rows = list(_split(lines, dialect))
        # Sentences have spaces too.
        if not any(is_figure(cell) for cell in rows[len(rows) // 2]):
            return 0
    else:
        by_line: dict[str, Any] = (
            {"quoting": csv.QUOTE_NONE} if dialect["delimiter"] == "\t" else {}
        )
        with suppress(csv.Error):
            rows.extend(csv.reader(lines, skipinitialspace=True, **dialect | by_line))
    widths = [len(row) for row in rows]
    if not widths or widths[0] < 2:
        return 0
    return widths[0] * (len({*widths[:3]}) == 1 and 2 * widths.count(widths[0]) >= len(widths))


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def _split(lines: Iterable[str], field: re.Pattern[str]) -> Iterator[list[str]]:
    for line in lines:
        cells = field.findall(line)
        yield [*map(_unquoted, cells)] if '"' in line else cells


def _parse_aligned(batches: Batches, field: re.Pattern[str]) -> Rows:
    done = 0
    for lines in batches:
        yield range(done + 1, (done := done + len(lines)) + 1), list(_split(lines, field))


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _quote_stray_quotes(batches: Batches, width: int) -> Batches:
    """Among tabs, a quote that does not close at the end of its value is an ordinary character.

    But it opens a value of several lines if its line, or the next, is no whole row.
    """
    held: list[str] = []  # a line that is in doubt, and the empty ones after it
    for lines in batches:
        done: list[str] = []
        for line in lines:
            if held and line.strip():
                done += [
                    _requoted(held[0]) if line.count("\t") + 1 == width else held[0],
                    *held[1:],
                ]
                held = []
            is_in_doubt = '"' in line and line.count("\t") + 1 == width and _requoted(line) != line
            (held if held or is_in_doubt else done).append(line)
        yield done
    yield [*map(_requoted, held)]


def _requoted(line: str) -> str:
    cells = line.removesuffix("\n").split("\t")
    for index, cell in enumerate(cells):
        if cell.lstrip().startswith('"') and not _QUOTED.fullmatch(cell.strip()):
            cells[index] = '"' + cell.replace('"', '""') + '"'
    return "\t".join(cells) + "\n" * line.endswith("\n")


def _keep_stray_backslashes(batches: Batches, separator: str) -> Batches:
    r"""The csv module would drop a backslash that escapes nothing, as in `C:\new` or `\N`."""
    backslash = re.compile(rf"""(\\[\\"'\n{re.escape(separator)}])|\\""")
    return _each(lambda line: backslash.sub(lambda found: found[1] or r"\\", line), batches)


def _parse(batches: Batches, dialect: dict[str, Any]) -> Rows:
    """Parse each batch at once or, if a row has several lines or a fault, row by row."""
    separator, is_simple = dialect["delimiter"], len(dialect) == 1
    padding = re.compile(rf'(?<!")" +(?={re.escape(separator)}|$)')
    batches = ([padding.sub('"', x) if '" ' in x else x for x in lines] for lines in batches)
    dialect, done = dialect | {"skipinitialspace": True, "strict": True}, 0
    for lines in batches:
        rows: list[list[str]] = []
        if is_simple and '"' not in (text := "".join(lines)):  # twice as fast
            rows = [line.split(separator) for line in text.split("\n")[: len(lines)]]
        else:
            with suppress(csv.Error):
                rows = list(csv.reader(lines, **dialect))
        if len(rows) == len(lines):
            yield range(done + 1, (done := done + len(lines)) + 1), rows
        else:
            done = yield from _parse_singly(deque(lines), batches, dialect, done)


def _parse_singly(
    waiting: deque[str], batches: Batches, dialect: dict[str, Any], done: int
) -> Generator[tuple[list[int], list[list[str]]], None, int]:
    """Go on until a row ends with a batch, and give the number of the last line."""
    start, size = done + 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for more in chain([[]], batches):
            waiting.extend(more)
            while waiting:
                if (size := size + len(waiting[0])) > MAX_ROW_BYTES + 1:
                    raise too_long(f"The row that starts in line {start}")
                yield waiting.popleft()

    reader = csv.reader(lines(), **dialect)
    try:
        while waiting:
            yield [start], [next(reader)]
            start, size = done + reader.line_num + 1, 0
    except csv.Error:
        raise ValueError(
            f"Line {start} has a quote that does not close at the end of its value. Close it, and "
            "double any quote inside a value."
        ) from None
    return start - 1
