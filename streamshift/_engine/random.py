"""Random draws whose whole state is one word, so that it is saved with the model."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamshift._engine.compiler.jit import state


@state
class Random(NamedTuple):
    """Marsaglia's xorshift generator. It gives the same draws compiled and in Python."""

    word: np.ndarray

    @classmethod
    def seeded(cls, seed: int | Sequence[int]) -> Random:
        return cls(_first_word(seed if isinstance(seed, int) else tuple(seed)).copy())

    def uniform(self) -> float:
        """Draw from [0, 1)."""
        word = self.word[0]
        word ^= word << np.uint64(13)
        word ^= word >> np.uint64(7)
        word ^= word << np.uint64(17)
        self.word[0] = word
        return np.int64(word >> np.uint64(11)) * 2.0**-53

    def below(self, n: int) -> int:
        """Draw from 0, ..., n - 1."""
        return int(self.uniform() * n)

    def normal(self) -> float:
        """Draw from the standard normal distribution, by the method of Box and Muller."""
        radius = math.sqrt(-2 * math.log1p(-self.uniform()))
        return radius * math.cos(2 * math.pi * self.uniform())

    def poisson(self, mean: float) -> int:
        """Draw a count, in time proportional to its mean."""
        count = -1
        while mean >= 0:
            mean += math.log1p(-self.uniform())
            count += 1
        return count


@functools.lru_cache(256)  # a state is built anew each time that it grows
def _first_word(seed: int | tuple[int, ...]) -> np.ndarray:
    word = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return word | np.uint64(1)  # zero would stay zero
