"""Finds the table among a file's or a sheet's rows: below titles and units, and above notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, dropwhile
from operator import not_

from streamshift.stream.cells import is_figure, is_missing
from streamshift.stream.formats.table import RawTable, ReadOptions, check_width, dense_blocks
from streamshift.stream.messages import NO_ROWS, counted, fold, listing, show

Rows = Iterator[tuple[Sequence[int], list[list[str]]]]  # in batches, with their lines' numbers
Line = tuple[int, list[str], bool]  # a row that is not empty, and whether a gap is above it

_HEAD, _TAIL = 150, 40  # rows
_MOST_HEADER_ROWS, _JUDGED_COLUMNS = 6, 200
_TOTAL = re.compile(r"((grand|overall|sub) ?)?(totals?|sums?|summe|gesamt|totale|totaal)\b.{0,20}")
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min(imum)?|max(imum)?)\W*")
_PHRASE = re.compile(r"^[#*(]|: ")
_YEAR = re.compile(r"(19|20)\d\d")


def find_table(rows: Rows, target: str | None, options: ReadOptions) -> RawTable:
    lines = _filled(rows)
    head: list[Line] = []
    for batch in lines:
        head += batch
        check_width(max((len(row) for _, row, _ in batch[:_HEAD]), default=0))
        if len(head) >= _HEAD:
            break
    if not head:
        raise ValueError(NO_ROWS)
    top = _Top([[cell.strip() for cell in row] for _, row, _ in head[:_HEAD]])
    notes = []
    if options.no_header:
        names, start = [str(number) for number in range(1, top.width + 1)], 0
    else:
        header = top.find_header(target, [gap for *_, gap in head], bool(options.skip))
        start = top.first_data(header)
        names = _names(top.rows[header:start])
        if header:
            notes.append(f"The header is in line {head[header][0]}. What is above it is left out.")
        if extra := start - header - 1:
            notes.append(
                f"Left out under the header: {counted(extra, 'row')} of words, such as units."
            )
    body = _without_end(chain([head[start:]], lines), top, head[start:_HEAD], notes)
    blocks = dense_blocks(
        _fitted(body, names, head[start - 1][1] if start else [], notes), len(names)
    )
    return RawTable(names, blocks, notes=notes)


def _filled(batches: Rows) -> Iterator[list[Line]]:
    is_after_gap = False
    for numbers, rows in batches:
        are_empty = [*map(not_, map(str.strip, map("".join, rows)))]
        *gaps, is_after_gap = is_after_gap, *are_empty
        yield list(compress(zip(numbers, rows, gaps, strict=True), map(not_, are_empty)))


def _at(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_figure(cell)


class _Top:
    """The first rows of a file. The later ones show what its data looks like."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.width = max(Counter(map(len, rows[::-1])).items(), key=self._commonness)[0]
        whole = [row for row in rows if len(row) == self.width]
        body = whole[(len(whole) + (len(whole) > 3)) // 2 :]
        columns = [[cell for cell in column if cell] for column in zip(*body, strict=True)]
        self._used = sum(map(bool, columns))
        # pandas and R write a nameless first column of row labels.
        filled = [index for index, cells in enumerate(columns) if 2 * len(cells) > len(body)]
        self._needed = filled[1:] if filled[:1] == [0] or filled[2:] else filled
        self.figures = []  # the columns of numbers and dates
        for index, cells in enumerate(columns[:_JUDGED_COLUMNS]):
            figures = sum(map(is_figure, cells))
            if figures > 3 * sum(map(_is_word, cells)):
                self.figures.append(index)

    def _commonness(self, item: tuple[int, int]) -> int:
        """Titles and notes may outnumber the rows of a short table, but they are narrow."""
        width, rows = item
        return rows * min(width, 3) ** 2

    def find_header(self, target: str | None, gaps: list[bool], is_first: bool) -> int:
        rows = self.rows[:1] if is_first else self.rows
        whole = [index for index, row in enumerate(rows) if self._names_all(row)]
        below_comments = list(dropwhile(lambda index: rows[index][0].startswith("#"), whole))
        if below_comments and self._is_wordy(below_comments[0]) and len(rows[whole[0]][0]) < 2:
            whole = below_comments  # the words of a comment may happen to fill the columns
        if not whole:
            raise self._unnamed(0)
        wanted = set() if target is None or is_figure(target) else {fold(target)}
        for index in whole:
            if wanted & {*map(fold, rows[index])} and (index == whole[0] or self._is_wordy(index)):
                return index
        header = whole[0]
        # Pairs such as "Exported by,depot 4" fill a narrow table's columns too.
        for index in whole[1:]:
            is_above_data = sum(map(self.has_figures, rows[header:index])) < min(3, index - header)
            if gaps[index] and index - header > 1 and is_above_data and self._is_wordy(index):
                header = index
        above = rows[header - 1] if header and not gaps[header] else []
        if not self.figures and 3 * sum(map(bool, above)) >= 2 * sum(map(bool, rows[header])):
            raise self._unnamed(header - 1)
        if self._is_data(rows[header]):
            if sum(map(_is_word, above)) > 1:
                raise self._unnamed(header - 1)
            raise ValueError(
                f"The file has no header: its first row ({listing(rows[header], 5)}) looks like "
                "data. Pass no_header=True / --no-header to call the columns 1, 2 and so on, or "
                "check that skip= / --skip does not pass over the header."
            )
        return header

    def first_data(self, header: int) -> int:
        """Pass over the rows of words, such as units, between the header and the numbers."""
        start = header + 1
        while start < min(len(self.rows) - 1, header + _MOST_HEADER_ROWS):
            row, later = self.rows[start], self.rows[start + 1 :]
            words = [(index, cell) for index, cell in enumerate(row) if _is_word(cell)]
            names_index = start > header + 1 and row[0] and not any(row[1:])
            if self.has_figures(row) or not (names_index or self.has_stray_word(row)):
                break
            if any(_at(each, index) == cell for index, cell in words[:20] for each in later[3:]):
                break  # such as "offline"
            start += 1
        return start

    def has_figures(self, row: list[str]) -> bool:
        return any(is_figure(_at(row, index)) for index in self.figures)

    def has_stray_word(self, row: list[str]) -> bool:
        return any(_is_word(_at(row, index)) for index in self.figures)

    def _is_wordy(self, index: int) -> bool:
        return self.has_stray_word(self.rows[index]) and not self.has_figures(self.rows[index])

    def _names_all(self, row: list[str]) -> bool:
        is_wide = 2 * sum(map(bool, row)) >= self._used
        return is_wide and all(_at(row, index) for index in self._needed)

    def _is_data(self, row: list[str]) -> bool:
        names = [name for name in row if name]
        if names == [str(number) for number in range(len(names))]:  # as pandas writes a matrix
            return False
        cells = [_at(row, index) for index in self.figures]
        is_years = len({*cells}) == len(cells) > 1 and all(map(_YEAR.fullmatch, cells))
        return self.has_figures(row) and not self.has_stray_word(row) and not is_years

    def _unnamed(self, index: int) -> ValueError:
        return ValueError(
            f"The header ({listing(self.rows[index], 5)}) does not name all {self.width} columns "
            "of the rows below it. Name every column, or give the number of lines above the header "
            "in skip= / --skip."
        )


def _names(rows: list[list[str]]) -> list[str]:
    """The first row names the columns. Those below it tell apart the names that it repeats."""
    names, *levels = (row.copy() for row in rows)
    if levels and not any(levels[-1][1:]) and levels[1:]:  # pandas puts the index's name last
        names[0] = levels.pop()[0]
    counts = Counter(names)
    for index, name in enumerate(names):
        if name and counts[name] > 1:
            names[index] = " ".join(filter(None, [name, *(_at(row, index) for row in levels)]))
    return names


def _without_end(
    batches: Iterable[list[Line]], top: _Top, head: list[Line], notes: list[str]
) -> Iterator[list[Line]]:
    """Hold back the last rows, and leave out those that are notes or totals."""
    tail: list[Line] = []
    for lines in batches:
        tail += lines
        yield tail[:-_TAIL]
        del tail[:-_TAIL]
    end = len(tail)
    rows = {number: row for number, row, _ in head + tail}
    labels = Counter(fold(_label(row)) for row in rows.values())
    for index in reversed(range(1, len(tail))):
        _, row, after_gap = tail[index]
        is_new = labels[fold(_label(row))] == 1
        if is_new and _is_total(row, top, after_gap) and end == index + 1:
            end = index
        elif not _is_note(row, top, is_new):
            break
        elif after_gap or _is_lone_phrase(row, top):
            end = index
    if end < len(tail):
        number, row, _ = tail[end]
        notes.append(f"The table ends above line {number} ({show(_label(row))}).")
    yield tail[:end]


def _label(row: list[str]) -> str:
    return next(filter(None, map(str.strip, row)))


def _is_total(row: list[str], top: _Top, after_gap: bool) -> bool:
    label = fold(_label(row))
    is_set_apart = after_gap or top.has_stray_word(row) or not all(row[: top.width])
    if _STATISTIC.fullmatch(label):
        return is_set_apart
    match = _TOTAL.fullmatch(label)
    return match is not None and (is_set_apart or match.end(3) + 1 >= len(label))


def _is_lone_phrase(row: list[str], top: _Top) -> bool:
    """Tell a note with no gap above it, such as "Source: ours", from a row that was cut off."""
    if sum(map(bool, row)) > 1 or not row[0]:
        return False
    return (top.has_stray_word(row) and top.width > 2) or bool(_PHRASE.search(row[0]))


def _is_note(row: list[str], top: _Top, is_new: bool) -> bool:
    if not _is_word(_label(row)) or top.width == 1:
        return False
    filled = sum(bool(cell.strip()) for cell in row)
    if len(row) != top.width or top.has_stray_word(row):
        return not top.has_figures(row) or filled <= min(2, top.width - 1)
    return is_new and not top.has_figures(row) and filled <= max(1, top.width // 3)


def _fitted(
    batches: Iterator[list[Line]], names: list[str], header: list[str], notes: list[str]
) -> Iterator[list[list[str]]]:
    """Give each row the header's width. Only empty cells at its end may differ."""
    width, repeats = len(names), 0
    named = max(index for index, name in enumerate(names) if name) + 1

    def fit(number: int, row: list[str]) -> list[str]:
        if len(row) < named or "".join(row[width:]).strip():
            raise ValueError(
                f"Line {number} does not fit the header, which has {named} columns. Mend the line, "
                "put quotes around values that hold the separator, or give the number of lines "
                "above the header in skip= / --skip."
            )
        return (row + [""] * width)[:width]

    for lines in batches:
        rows = [row if len(row) == width else fit(number, row) for number, row, _ in lines]
        if width > 1 and header in rows:  # files that were joined
            repeats += rows.count(header)
            rows = [row for row in rows if row != header]
        yield rows
    if repeats:
        notes.append(f"Left out: {counted(repeats, 'repeat')} of the header.")
