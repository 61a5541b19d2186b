"""Tile coding: a few numbers as sparse binary features."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Features,
    Fixed,
    PinnedState,
    Saved,
    as_number,
    brief_kernel,
    check_integer,
    clean,
    show,
    state,
)
from streamshift._parts.numerics import clip
from streamshift._parts.read_only import ReadOnlyDict

_PRIME = 2**31 - 1
_SCRAMBLER = 950_706_376


class TileCoder(Saved, base.Transformer):
    """Lays several shifted grids over some numbers, and gives the tile of each that holds a row.

    A linear model on those tiles can learn any smooth function of the numbers. One that is out of
    range counts as the nearest that is not, and a missing one has tiles of its own.

    Parameters
    ----------
    low, high
        The range of each number: two dicts by feature name, or two sequences such as those of a
        Gymnasium `Box`, whose features are then named 0, 1 and so on. A row that has only other
        names is then refused.
    tilings
        How many grids there are, and so how many features are active.
    tiles
        How many tiles of a grid span each range.
    max_tiles
        The most features. If the grids have more tiles, some share a feature.

    Examples
    --------
    >>> from streamshift import tracking
    >>> coder = tracking.TileCoder({"hour": 0}, {"hour": 24}, tilings=2, tiles=4)
    >>> coder.transform_one({"hour": 10, "day": "Monday"})
    {'day': 'Monday', 'tile 1': 1.0, 'tile 8': 1.0}
    >>> coder.indices([10]).tolist(), coder.size
    ([1, 8], 12)

    References
    ----------
    [^1]: Sutton and Barto, 2018. Reinforcement learning: an introduction, section 9.5.4.

    """

    def __init__(
        self, low: Any, high: Any, tilings: int = 8, tiles: int = 8, max_tiles: int = 65_536
    ) -> None:
        self.low, self.high = _bounds("low", low), _bounds("high", high)
        if self.low.keys() != self.high.keys():
            raise ValueError("low and high must be about the same features.")
        for name in (name for name in self.low if not self.high[name] - self.low[name] > 1e-300):
            raise ValueError(f"high must be above low, and for the feature {show(name)} it is not.")
        self.tilings = check_integer("tilings", tilings, 1, 1024)
        self.tiles = check_integer("tiles", tiles, 1, 2**20)
        self.max_tiles = check_integer("max_tiles", max_tiles, self.tilings, 2**30)
        self._pinned = PinnedState(Tilings.build(self))

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"low": {"https": 0, "is_popular": 0}, "high": {"https": 1, "is_popular": 1}}

    @property
    def size(self) -> int:
        """How many features there are. Each index is below this."""
        return self.tilings * self._pinned.state.block

    def transform_one(self, x: Features) -> dict[Any, Any]:
        """Put the active tiles in the place of the numbers. Other features pass through."""
        tiles = {f"tile {index}": 1.0 for index in self.indices(x).tolist()}
        return {name: value for name, value in x.items() if name not in self.low} | tiles

    def indices(self, observation: Any) -> np.ndarray:
        """Give the active tiles of a dict, or of the numbers in the order of `low`."""
        indices = np.empty(self.tilings, np.int64)
        _find(self._pinned.address, self._point(observation), indices)
        return indices

    def _point(self, observation: Any) -> np.ndarray:
        if isinstance(observation, Mapping):
            self._check_names(observation)
            values = [observation.get(name) for name in self.low]
        elif len(values := np.ravel(np.array(observation, object)).tolist()) != len(self.low):
            raise ValueError(
                f"The tiles are over {len(self.low)} numbers, not {show(observation)}."
            )
        point = list(map(clean, self.low, values))
        for name, value in zip(self.low, point, strict=True):
            if isinstance(value, str):
                raise TypeError(
                    f"Feature {show(name)} is tiled, so give a number, not {show(value)}."
                )
        return np.array(point, float)

    def _check_names(self, x: Mapping[Any, Any]) -> None:
        """Named features may all be missing. Numbered ones are more likely under other names."""
        if x and self.low.keys().isdisjoint(x) and [*self.low] == [*range(len(self.low))]:
            raise ValueError(
                f"The tiles are over the features {show(list(self.low))}, but the row has "
                f"{show(list(x))}. To tile features by name, give low and high as dicts."
            )


def _bounds(side: str, bounds: Any) -> dict[Hashable, float]:
    items = bounds.items() if isinstance(bounds, Mapping) else enumerate(np.ravel(bounds).tolist())
    numbers = {name: as_number(value) for name, value in items}
    # Gymnasium marks an open range by infinity, or by the greatest float32.
    if not numbers or not all(n is not None and abs(n) < 3.4e38 for n in numbers.values()):
        raise ValueError(
            f"{side} must hold a finite number for each feature, not {show(bounds)}. For an open "
            "range, give the part of it that matters."
        )
    return ReadOnlyDict(numbers)


@state
class Tilings(NamedTuple):
    """Grid t is shifted by t (2 j + 1) / tilings of a tile along number j.

    Unequal shifts keep generalization from favoring the diagonal (Sutton and Barto, 2018).
    """

    tiles: int
    block: int  # the features of one grid
    hashes: bool
    lows: Fixed
    scales: Fixed  # tiles for each unit
    shifts: Fixed  # by number and grid

    @classmethod
    def build(cls, coder: TileCoder | None) -> Tilings:
        if coder is None:
            return cls(0, 0, False, np.zeros(0), np.zeros(0), np.zeros((0, 0)))
        lows, highs = np.array([[coder.low[name], coder.high[name]] for name in coder.low]).T.copy()
        cells, room = (coder.tiles + 2) ** len(lows), coder.max_tiles // coder.tilings
        shifts = np.outer(2 * np.arange(len(lows)) + 1, range(coder.tilings)) / coder.tilings % 1
        return cls(
            coder.tiles, min(cells, room), cells > room, lows, coder.tiles / (highs - lows), shifts
        )

    def find(self, point: np.ndarray, indices: np.ndarray) -> None:
        """Write the index of each grid's tile. The cell past its end is for a missing value."""
        grids = self.shifts.shape[1]
        for grid in range(grids):
            indices[grid] = 0
        for j in range(len(self.lows)):
            place = clip((point[j] - self.lows[j]) * self.scales[j], 0.0, self.tiles)
            for grid in range(grids):
                cell = self.tiles + 1 if math.isnan(place) else int(place + self.shifts[j, grid])
                index = indices[grid] * (self.tiles + 2) + cell
                indices[grid] = (
                    (index % _PRIME + grid) * _SCRAMBLER % _PRIME if self.hashes else index
                )
        for grid in range(grids):
            indices[grid] = grid * self.block + (
                indices[grid] % self.block if self.hashes else indices[grid]
            )


_open = PinnedState.opener(Tilings.build(None))


@brief_kernel
def _find(address: int, point: np.ndarray, indices: np.ndarray) -> None:
    _open(address).find(point, indices)
