"""Turns what labels are worth into requests, within a hard budget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, kernel, state
from streamshift._parts.numerics import clip
from streamshift._parts.seeds import Draws

_WINDOW = 128
_RESERVE = 4.0  # labels that only random requests may use, so that these are hardly ever refused
_SLACK = 1.5  # spare labels beyond those, at which requests just keep pace with the budget


@state
class BudgetManager(NamedTuple):
    """Earns `budget` labels with each row, and never asks for one that it has not earned.

    A row's chance depends on its rank among the recent ones, so the scale of the utility does not
    matter. The more labels are to spare, the further down the ranks it asks. So it spends what it
    is given, and spreads its requests evenly.
    """

    budget: float
    burst: float
    exploration: float  # the share of the budget that goes to all rows alike
    rows: np.ndarray
    asked: np.ndarray
    credit: np.ndarray  # what earlier budgets earned beyond what this one would have
    recent: np.ndarray  # the utilities of the last rows
    random: Random

    @classmethod
    def build(cls, budget: float, burst: int, exploration: float, seed: int) -> BudgetManager:
        rows, asked, recent = np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros(_WINDOW)
        return cls(
            budget,
            float(burst),
            exploration,
            rows,
            asked,
            np.zeros(1),
            recent,
            Draws.BUDGET.random(seed),
        )

    def spare(self) -> float:
        """Count the labels that may be asked for at the coming row."""
        return self.burst + self.budget * (self.rows[0] + 1) + self.credit[0] - self.asked[0]

    def is_in_burst(self) -> bool:
        return self.asked[0] < max(self.burst, 1.0)

    def is_periodic_turn(self) -> bool:
        return math.floor(self.budget * (self.rows[0] + 1)) > math.floor(self.budget * self.rows[0])

    @kernel
    def chance(self, utility: float) -> float:
        """Give the probability of asking for the coming row.

        It is floor + (1 - floor) * (1 - rank / reach), where the reach grows with the spare labels.
        The floor is the random part that Zliobaite and others (2014) show drift to need.
        """
        if self.exploration == 1:
            return min(self.budget * max(self.spare() / (_RESERVE + _SLACK), 0.2), 1.0)
        count, above, level = min(self.rows[0], _WINDOW), 0, 1
        for i in range(count):
            above += self.recent[i] > utility
            level += self.recent[i] == utility
        self.recent[self.rows[0] % _WINDOW] = utility
        # The chance falls from 1 at the top rank to 0 at `reach`, and rows that tie share it.
        floor = self.budget * self.exploration
        reach = 2 * (self.budget - floor) * max(self.spare() - _RESERVE, 0.0) / _SLACK
        wanted = (reach - above / (count + 1)) / (reach + level / (count + 1))
        return floor + (1 - floor) * clip(wanted, 0.0, 1.0)

    def draw(self, chance: float) -> bool:
        """Decide on the coming row."""
        asks = self.random.uniform() < chance
        self.rows[0] += 1
        self.asked[0] += asks
        return asks
