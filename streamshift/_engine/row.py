"""The features of one event, as learners see them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine.compiler.indices import indices
from streamshift._engine.compiler.jit import state
from streamshift._engine.compiler.native import lowest_bit
from streamshift._engine.layout import Scratch

TARGET, SOURCE = 0, 1
"""The two domains."""
UNKNOWN = -1
"""Makes a row SOURCE if it is learnt with a label, now or later, and else TARGET."""
MAX_TEXT = 4096
"""The bytes that a row holds of each free text."""

_RUNS, _LINE, _DOMAIN, _DOMAIN_READ, _DONE, _DECLINED, _ASKED = range(7)


@state
class Row(NamedTuple):
    """Values by slot, and the runs of neighboring slots that are present.

    A learner visits them so:

        for run in row.runs():
            for slot in row.slots(run):
                row.values[slot]

    A full row is one loop that vectorizes, a sparse row costs what it holds, and sums come in
    slot order whatever the order of the keys. A category is a slot with the value 1. The value
    of a slot outside the runs is left over from another row.
    """

    values: Scratch
    bounds: Scratch  # start and stop of each run
    header: Scratch  # the number of runs, and what the event says of itself
    clock: Scratch
    marks: Scratch  # a bit for each slot that was put, 32 to a word
    marked: Scratch  # a bit for each word of marks that is not zero
    texts: Scratch  # in UTF-8, by feature of free text
    text_lengths: Scratch

    @classmethod
    def build(cls, features: int, texts: int = 0) -> Row:
        return cls(
            values=np.zeros(features),
            bounds=np.zeros((features // 2 + 1, 2), np.uint32),
            header=np.zeros(7, np.int64),
            clock=np.full(1, math.nan),
            marks=np.zeros(features // 32 + 1, np.int64),
            marked=np.zeros(features // 1024 + 1, np.int64),
            texts=np.zeros((texts, MAX_TEXT), np.uint8),
            text_lengths=np.zeros(texts, np.int64),
        )

    def _with_texts_of(self, other: Row) -> Row:
        """Give a row that always has the free text of another."""
        return self._replace(texts=other.texts, text_lengths=other.text_lengths)

    def runs(self) -> range:
        return range(self.header[_RUNS])

    def slots(self, run: int) -> range:
        return indices(self.bounds[run, 0], self.bounds[run, 1], 1)

    def line(self) -> int:
        """Give the line of every `Note` that belongs to this event."""
        return self.header[_LINE]

    def domain(self) -> int:
        """Give SOURCE or TARGET. The engine then knows that the answer may depend on it."""
        self.header[_DOMAIN_READ] = self.header[_DOMAIN]
        return self.header[_DOMAIN]

    def domain_read(self) -> int:
        """Give the domain if it has been asked for since the row was stamped, and else UNKNOWN."""
        return self.header[_DOMAIN_READ]

    def time(self) -> float:
        """Give when the event happened, or NaN. A date is in seconds since 1970."""
        return self.clock[0]

    def is_done(self) -> bool:
        """Tell whether the event ends an episode."""
        return bool(self.header[_DONE])

    def stamp(self, line: int, domain: int, time: float, done: bool) -> None:
        """Say whose row this is."""
        self.header[_LINE], self.header[_DOMAIN], self.header[_DONE] = line, domain, done
        self.header[_DOMAIN_READ], self.header[_ASKED], self.clock[0] = UNKNOWN, False, time

    def is_asked(self) -> bool:
        """Tell whether the user wants this prediction. If not, it is made only for its notes."""
        return bool(self.header[_ASKED])

    def set_asked(self, asked: bool) -> None:
        self.header[_ASKED] = asked

    def stamp_replayed(self, domain: int) -> None:
        """Make this a row that belongs to no event."""
        self.stamp(0, domain, math.nan, False)

    def stamp_like(self, other: Row) -> None:
        """Make this a changed row of the same event."""
        self.stamp(other.line(), other.domain(), other.time(), other.is_done())

    def is_declined(self) -> bool:
        """Tell whether the layer that last decided on this row does not want its label."""
        return bool(self.header[_DECLINED])

    def set_declined(self, declined: bool) -> None:
        self.header[_DECLINED] = declined

    def put(self, slot: int, value: float) -> None:
        """Add a feature to the next row. `seal` completes it."""
        self.values[np.uint32(slot)] = value
        self.mark(slot >> 5, 1 << (slot & 31))

    def put_all(self, slots: np.ndarray, values: np.ndarray) -> int:
        """Put the values that are not NaN, and count those that had no slot."""
        is_full, left_out = True, 0
        for i in range(len(slots)):
            is_full &= (slots[i] >= 0) & (values[i] == values[i])
        if is_full:
            for i in range(len(slots)):
                self.values[np.uint32(slots[i])] = values[i]
            self.mark_all(slots)
            return 0
        for i in range(len(slots)):
            if slots[i] < 0 or math.isnan(values[i]):
                left_out += not math.isnan(values[i])
            else:
                self.put(slots[i], values[i])
        return left_out

    def mark_all(self, slots: np.ndarray) -> None:
        """Add distinct slots whose values are in place. Without gaps, that goes word by word."""
        first, last = len(self.values), -1
        for i in range(len(slots)):
            first, last = min(first, slots[i]), max(last, slots[i])
        if last - first + 1 != len(slots):
            for slot in slots:
                self.mark(slot >> 5, 1 << (slot & 31))
            return
        for word in range(first >> 5, (last >> 5) + 1):
            start, stop = max(first - 32 * word, 0), min(last + 1 - 32 * word, 32)
            self.mark(word, (1 << stop) - (1 << start))

    def clear_texts(self) -> None:
        for index in range(len(self.text_lengths)):
            self.text_lengths[index] = 0

    def mark(self, word: int, bits: int) -> None:
        if not self.marks[np.uint32(word)]:
            self.marked[word >> 5] |= 1 << (word & 31)
        self.marks[np.uint32(word)] |= bits

    def seal(self) -> None:
        """Make the features that were put since the last seal the row."""
        count = 0
        for group in range(len(self.marked)):
            words, self.marked[group] = self.marked[group], 0
            while words:
                word = 32 * group + lowest_bit(words)
                words &= words - 1
                bits, self.marks[word] = self.marks[word], 0
                while bits:
                    carried = bits + (bits & -bits)  # the carry crosses the lowest run of ones
                    start = 32 * word + lowest_bit(bits)
                    if count == 0 or self.bounds[count - 1, 1] != start:
                        self.bounds[count, 0] = start
                        count += 1
                    self.bounds[count - 1, 1] = 32 * word + lowest_bit(carried)
                    bits &= carried
        self.header[_RUNS] = count

    def digest(self, salt: int) -> int:
        """Hash the row to 64 bits, in compiled code."""
        total = np.uint64(salt) + np.float64(self.clock[0]).view(np.uint64)
        for run in self.runs():
            for slot in self.slots(run):
                bits = np.float64(self.values[slot]).view(np.uint64)
                word = bits + np.uint64(slot + 1) * np.uint64(0x9E3779B97F4A7C15)
                word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
                word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
                total += word ^ word >> np.uint64(31)
        for index in range(len(self.text_lengths)):
            for i in range(self.text_lengths[index]):
                total = (total ^ np.uint64(self.texts[index, i] + index)) * np.uint64(0x100000001B3)
        return np.int64(total)  # type: ignore[return-value]


def fill(row: Row, cells: dict[int, float], texts: dict[int, bytes] | None = None) -> None:
    """Do in Python what `put` and `seal` do."""
    row.clear_texts()
    for index, text in (texts or {}).items():
        row.text_lengths[index] = length = min(len(text), MAX_TEXT)
        row.texts[index, :length] = np.frombuffer(text, np.uint8, length)
    slots = sorted(cells)
    row.values[slots] = [cells[slot] for slot in slots]
    starts = [slot for slot in slots if slot - 1 not in cells]
    row.bounds[: len(starts), 0] = starts
    row.bounds[: len(starts), 1] = [slot + 1 for slot in slots if slot + 1 not in cells]
    row.header[_RUNS] = len(starts)
