"""Learns what free text adds to the other features."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import MAX_TEXT, Row, Scratch, Sizes, inline, kernel, state
from streamshift._parts.numerics import clip, softmax

_SLOTS = 2**19
_LONGEST_RUN = 5  # bytes
_CLASS_VARIANCE, _NUMBER_VARIANCE = 10.0, 1.0  # of a weight, before any label
_DRIFT = 1e-4
_LEAST_CURVATURE, _LEAST_PROBABILITY = 1e-3, 0.01
_NOISE_MEMORY, _MAX_ERROR = 200.0, 4.0
_MEAN, _LEARNT = 0, 1
_SPACE = 32


@state
class TextModel(NamedTuple):
    """A Bayesian linear model on hashed words, and on all runs of up to five bytes.

    Each of a row's k distinct slots has the input x = 1 / sqrt(k), and each weight a mean and a
    variance s. With v the sum of s x^2 and z = 1 / (1 + h v), a label moves the mean by s x g z,
    and s by -s^2 x^2 h z (Graepel and others, 2010). Output k has the slot k further on.
    """

    classifies: bool
    first: int  # the first output that has weights. Of two classes, only one needs them
    drift: float
    weights: np.ndarray  # by slot: the mean, and the share of the first variance that is gone
    noise: np.ndarray  # the count of a number's errors, and their recent mean square
    slots: Scratch  # the row's
    size: Scratch  # how many
    is_listed: Scratch  # a bit for each slot
    means: Scratch  # by output
    variances: Scratch

    @classmethod
    def build(cls, sizes: Sizes, classifies: bool, forgets: bool) -> TextModel:
        slots = _SLOTS * bool(sizes.texts)
        return cls(
            classifies,
            first=int(classifies and sizes.outputs <= 2),
            drift=_DRIFT * forgets,
            weights=np.zeros((slots, 2), np.float32),
            noise=np.zeros(2),
            slots=np.zeros(sizes.texts * (MAX_TEXT + 2) * (_LONGEST_RUN + 1) + 1, np.uint32),
            size=np.zeros(1, np.int64),
            is_listed=np.zeros(slots // 8, np.uint8),
            means=np.zeros(sizes.outputs),
            variances=np.zeros(sizes.outputs),
        )

    @kernel
    def read(self, row: Row) -> bool:
        """List the slots of a row's text, and tell whether it has any."""
        count = 0
        for index in range(len(row.text_lengths) if len(self.weights) else 0):
            text, recent, word = row.texts[index, : row.text_lengths[index]], 0, 0
            for i in range(-1, len(text) + 1 if len(text) else 0):  # with a space at each end
                byte = _folded(int(text[i])) if 0 <= i < len(text) else _SPACE
                recent = (recent << 8 | byte) & ((1 << 8 * _LONGEST_RUN) - 1)
                for run in range(1, min(i + 2, _LONGEST_RUN) + 1):
                    count = self.add(recent & ((1 << 8 * run) - 1), 8 * index + run, count)
                if byte >= 97 or 48 <= byte < 58:
                    word = (word * 131 + byte) % 1_099_511_627_689
                elif word:
                    count, word = self.add(word, 8 * index, count), 0
        for slot in self.slots[:count]:
            self.is_listed[slot >> 3] = 0
        self.size[0] = count
        return count > 0

    def add(self, token: int, kind: int, count: int) -> int:
        mixed = (token >> 20) * 0x3C6EF373 + (token & 0xFFFFF) * 0x2545F491 + kind * 0x1B873593
        mixed = (mixed ^ mixed >> 29) & 0x7FFFFFFF
        slot = (mixed * 0x9E3779B1 >> 24) & (_SLOTS - 1)
        bits, self.slots[count] = int(self.is_listed[slot >> 3]), slot
        self.is_listed[slot >> 3] = bits | 1 << (slot & 7)
        return count + 1 - (bits >> (slot & 7) & 1)

    @kernel
    def infer(self) -> None:
        """Give each output the mean and variance of its score on the slots that were read."""
        count = self.size[0]
        for output in range(len(self.means)):
            mean = learnt = 0.0
            for slot in self.slots[: count if output >= self.first else 0]:
                weight = self.weights[(slot + output) & (_SLOTS - 1)]
                mean, learnt = mean + float(weight[_MEAN]), learnt + float(weight[_LEARNT])
            self.means[output] = mean / math.sqrt(count)
            self.variances[output] = self.first_variance() * (1 - learnt / count)

    def first_variance(self) -> float:
        return _CLASS_VARIANCE if self.classifies else _NUMBER_VARIANCE

    def predict(self, base: np.ndarray, unit: float, out: np.ndarray) -> None:
        """Add to some scores. An unsure weight counts for less in a class's (MacKay, 1992)."""
        self.infer()
        for k in range(len(out)):
            damping = math.sqrt(1 + math.pi / 8 * self.variances[k]) if self.classifies else 1.0
            out[k] = base[k] + unit * self.means[k] / damping

    @kernel
    def learn(self, base: np.ndarray, unit: float, y: float, w: float) -> None:
        answers = self.means
        self.predict(base, unit, answers)
        if self.classifies:
            softmax(answers)
            for k in range(self.first, len(answers)):
                p = answers[k]
                if k == y or p > _LEAST_PROBABILITY or len(answers) == 2:
                    self.update(k, w * ((k == y) - p), w * max(p * (1 - p), _LEAST_CURVATURE))
        elif unit:
            error = clip((y - answers[0]) / unit, -_MAX_ERROR, _MAX_ERROR)
            self.noise[0] = min(self.noise[0] + 1, _NOISE_MEMORY)
            self.noise[1] += (error * error - self.noise[1]) / self.noise[0]
            precision = w / max(self.noise[1], 1e-4)
            self.update(0, precision * error, precision)

    def update(self, output: int, gradient: float, curvature: float) -> None:
        count, first = self.size[0], self.first_variance()
        brake = 1 / (1 + curvature * self.variances[output])
        step, gain = first * gradient * brake / math.sqrt(count), first * curvature * brake / count
        for slot in self.slots[:count]:
            weight = self.weights[(slot + output) & (_SLOTS - 1)]
            left = 1 - float(weight[_LEARNT])
            weight[_MEAN] += left * step
            weight[_LEARNT] = (1 - left + left * left * gain) * (1 - self.drift)


@inline
def _folded(byte: int) -> int:
    """Give a letter of ASCII in lower case, and a space for a control character."""
    return byte + 32 if 65 <= byte <= 90 else max(byte, _SPACE)
