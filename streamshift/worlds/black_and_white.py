"""The Black and White world."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from river.datasets import base

from streamshift._engine import check_integer, check_number

_BLOCK = 4096  # looks that are drawn at once


class BlackAndWhite(base.SyntheticDataset):
    """A random walk on a ring that is half black and half white, seen only by its colors.

    At each time step the walker either looks at the ground or moves left or right. Each look is a
    row: the feature is always 1, and the label is True for black. The world never changes, and
    the best fixed answer is one half. Yet a learner that keeps adapting does far better, because
    one look is much like the last [^1].

    Parameters
    ----------
    size
        The number of places on the ring, which is even.
    look_probability
        The chance that a time step is a look. The lower it is, the less one look tells of the next.
    seed
        Each iteration gives the same endless stream.

    Examples
    --------
    >>> from streamshift import evaluate, tracking, worlds
    >>> model = tracking.LinearClassifier(tracking.Constant(4), scale=False, intercept=False)
    >>> result = evaluate.prequential(worlds.BlackAndWhite().take(20_000), model)
    >>> result.metrics["log_loss"] < 0.3
    True

    References
    ----------
    [^1]: Sutton, Koop and Silver, 2007. On the role of tracking in stationary environments.

    """

    def __init__(self, size: int = 20, look_probability: float = 0.5, *, seed: int = 0) -> None:
        super().__init__(task=base.BINARY_CLF, n_features=1, n_classes=2, n_outputs=1)
        self.size = check_integer("size", size, 2)
        if self.size % 2:
            raise ValueError(f"size must be even, so that half of the ring is black, not {size}.")
        self.look_probability = check_number(
            "look_probability", look_probability, 1e-6, 1.0, closed=True
        )
        self.seed = check_integer("seed", seed)

    def __iter__(self) -> Iterator[tuple[dict[str, float], bool]]:
        for block in self._blocks():
            for is_black in block.tolist():
                yield {"x": 1.0}, is_black

    def _colors(self, looks: int, run: int = 0) -> np.ndarray:
        """Give the first labels of a run. Run 0 is the stream that iteration gives."""
        return np.concatenate([*itertools.islice(self._blocks(run), looks // _BLOCK + 1)])[:looks]

    def _blocks(self, run: int = 0) -> Iterator[np.ndarray]:
        random = np.random.default_rng([run, self.seed])
        place = random.integers(self.size)
        while True:
            moves = random.geometric(self.look_probability, _BLOCK) - 1  # before each look
            places = (place + (2 * random.binomial(moves, 0.5) - moves).cumsum()) % self.size
            yield places < self.size // 2
            place = places[-1]
