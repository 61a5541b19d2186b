"""Pairs new rows with old ones for the test by betting, and raises the alarm."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Sizes, layer, within
from streamshift._parts.numerics import clear
from streamshift.monitor.changes import History
from streamshift.monitor.evidence import FeatureEvidence
from streamshift.monitor.martingale import BettingMartingale
from streamshift.monitor.reference import ASPECTS, REFERENCE_ROWS, ReferenceWindow

_QUEUE, _SHORTEST_QUEUE = 500, 40
QUIET_ROWS = REFERENCE_ROWS + _QUEUE // 2
"""No two alarms are closer than this."""


@layer
class SequentialTest(NamedTuple):
    """Tests blocks of rows against older ones, and raises the alarm at a wealth of 1 / rate.

    Blocks first fill a queue. Then one is tested against the oldest, and the next takes that one's
    place. So no block is used twice, which the bound needs.
    """

    false_alarm_rate: float
    given_block: int  # 0 to choose it by the reference
    reference: ReferenceWindow
    martingale: BettingMartingale
    features: FeatureEvidence
    block: np.ndarray
    watched: np.ndarray  # the rows since the reference was complete
    vector: np.ndarray  # the aspects of the present block
    queue: np.ndarray
    rows: np.ndarray
    alarm: np.ndarray  # the rows up to and with the last alarm
    evidence: np.ndarray  # by slot, at the last alarm
    history: History

    @classmethod
    def build(cls, sizes: Sizes, false_alarm_rate: float, block: int) -> SequentialTest:
        width = ASPECTS * sizes.features
        watched, rows, alarm = (np.zeros(1, np.int64) for _ in range(3))
        return cls(
            false_alarm_rate,
            block,
            ReferenceWindow.build(sizes),
            BettingMartingale.build(width),
            FeatureEvidence.build(width),
            np.ones(1, np.int64),
            watched,
            np.zeros(width),
            np.zeros((_QUEUE, width)),
            rows,
            alarm,
            np.zeros(sizes.features),
            History.build(sizes.features),
        )

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.rows[0] += 1
        self.history.add(row, self.block[0])
        if not self.reference.is_ready():
            self.reference.add(row)
            if self.reference.is_ready():
                self.block[0] = self.given_block if self.given_block else self.reference.block()
            return
        block = self.block[0]
        self.reference.describe(row, 1 / block, self.vector)
        self.watched[0] += 1
        if self.watched[0] % block == 0:
            self.take(self.watched[0] // block - 1)
            clear(self.vector)

    def alerts(self) -> bool:
        return self.alarm[0] == self.rows[0]

    def take(self, number: int) -> None:
        """Queue the block of that number, or test it."""
        vector, length = self.vector, max(_QUEUE // self.block[0], _SHORTEST_QUEUE)
        turn = number - length
        old = self.queue[number if turn < 0 else turn // 2 % length]
        if turn < 0 or turn % 2:
            for j in range(len(vector)):
                old[j] = vector[j]
            return
        scale = np.sqrt(self.block[0])  # which gives a mean of independent rows the spread of one
        for j in range(len(vector)):
            vector[j] = scale * (vector[j] - old[j])
        self.martingale.bet(vector)
        self.features.add(vector)
        if self.martingale.mean_wealth() >= self.threshold():
            self.raise_alarm()

    def threshold(self) -> float:
        """Give the wealth that raises the alarm. A bet is made once in two blocks."""
        return 1 / (2 * self.block[0] * self.false_alarm_rate)

    def raise_alarm(self) -> None:
        """Note which features moved, and start afresh."""
        self.alarm[0], self.watched[0] = self.rows[0], 0
        clear(self.evidence)
        span = self.features.clearest_span()
        for j in range(len(self.vector)):
            slot = j // ASPECTS
            self.evidence[slot] = max(self.evidence[slot], self.features.evidence(span, j))
        self.reference.reset()
        self.martingale.reset()
        self.features.reset()

    def _is_sound(self) -> bool:
        return (
            within(self.block, 1, 2**62)
            and within(self.watched, 0, 2**62)
            and within(self.reference.rows, 0, REFERENCE_ROWS + 1)
        )
