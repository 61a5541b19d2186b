"""How much better the learning models have answered than the frozen template, on all rows."""

from __future__ import annotations

import dataclasses
import math

_Z = 1.96


@dataclasses.dataclass(slots=True)
class Difference:
    """Estimates the mean gain over all rows from those whose labels came. Its fields are saved.

    A row's gap is how far its two answers are apart, which is 0 or 1 for classes. It needs no
    label, and bounds the row's gain. So labels only have to tell which share of the gaps was
    gained, from -1 to 1. Each counts 1 / q times, for a row that had the chance q of being asked
    for (Hájek, 1971), and the interval is Wilson's for as many labels as those chances are worth.
    """

    rows: int = 0
    gaps: float = 0.0
    squares: float = 0.0  # of the gaps
    covered: float = 0.0  # the gaps of the rows that had a chance
    spread: float = 0.0  # their squares, over q
    # Sums over q: the gaps that were asked for, those whose labels came, and their gains.
    asked: float = 0.0
    labeled: float = 0.0
    gains: float = 0.0

    def add_row(self, gap: float, chance: float, is_asked: bool) -> None:
        self.rows += 1
        self.gaps += gap
        self.squares += gap * gap
        if chance:
            self.covered += gap
            self.spread += gap * gap / chance
            self.asked += is_asked * gap / chance

    def add_label(self, gap: float, chance: float, gain: float) -> None:
        self.labeled += gap / chance
        self.gains += gain / chance

    def estimate(self) -> tuple[float, float, float] | None:
        """Give the mean gain, and the ends of its 95 % interval."""
        if not self.labeled:
            return (0.0, 0.0, 0.0) if self.rows and not self.gaps else None
        share = min(max(self.gains / self.labeled, -1.0), 1.0)
        # Labels that have not come, and rows that had no chance, thin the sample out.
        thinning = self.asked / self.labeled * (self.gaps / self.covered) ** 2
        k = _Z**2 * max(self.spread * thinning - self.squares, 0.0) / self.gaps / self.gaps
        reach, gap = math.sqrt(k * (1 - share**2) + k * k), self.gaps / self.rows
        return gap * share, gap * (share - reach) / (1 + k), gap * (share + reach) / (1 + k)
