"""What `AutoAdapt` does to each row and each answer."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, Sizes, kernel, renew, state
from streamshift._parts.numerics import bounded, clip, normalize
from streamshift._parts.tables import FARTHEST, Spread, are_flags
from streamshift.adapt._alignment.mapping import finish_like
from streamshift.adapt._review.ridge import fit_ridge

_LEAST_KEPT = 0.3  # of a probability, since a line takes small ones below 0


@state
class Rescaling(NamedTuple):
    """Puts target rows in the source's units."""

    is_on: np.ndarray
    gains: np.ndarray
    offsets: np.ndarray

    @classmethod
    def build(cls, features: int) -> Rescaling:
        return cls(np.zeros(1, np.int8), np.ones(features), np.zeros(features))

    @kernel
    def transform(self, row: Row, mapped: Row) -> None:
        """Write value * gain + offset for each feature."""
        for run in row.runs():
            for slot in row.slots(run):
                mapped.put(slot, bounded(row.values[slot] * self.gains[slot] + self.offsets[slot]))
        finish_like(mapped, row)

    def _changed(self) -> np.ndarray:
        return (self.gains != 1) | (self.offsets != 0)

    def _forget(self, fresh: Rescaling, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "gains", "offsets")


@state
class LinearCorrection(NamedTuple):
    """Adds to an answer its error, as a linear function of the row and of the answer itself."""

    classifies: bool
    is_on: np.ndarray
    centers: np.ndarray
    inverses: np.ndarray
    weights: np.ndarray  # by output and slot
    confusions: np.ndarray  # by output, of each class's probability
    intercepts: np.ndarray
    errors: Scratch

    @classmethod
    def build(cls, sizes: Sizes, classifies: bool) -> LinearCorrection:
        outputs, features = sizes.outputs, sizes.features
        shapes: tuple[Any, ...]
        shapes = features, features, (outputs, features), (outputs, outputs), outputs, outputs
        return cls(classifies, np.zeros(1, np.int8), *(np.zeros(each) for each in shapes))

    @kernel
    def apply(self, row: Row, out: np.ndarray) -> None:
        """Correct an answer in place."""
        if not self.is_on[0]:
            return
        for k in range(len(out)):
            error = self.intercepts[k]
            for other in range(len(out)):
                error += self.confusions[k, other] * out[other]
            for run in row.runs():
                for slot in row.slots(run):
                    z = (row.values[slot] - self.centers[slot]) * self.inverses[slot]
                    error += self.weights[k, slot] * clip(z, -FARTHEST, FARTHEST)
            self.errors[k] = error
        for k in range(len(out)):
            corrected = out[k] + self.errors[k]
            out[k] = max(corrected, _LEAST_KEPT * out[k]) if self.classifies else corrected
        if self.classifies:
            normalize(out)

    def _fit(
        self,
        slots: np.ndarray,
        rows: np.ndarray,
        answers: np.ndarray,
        errors: np.ndarray,
        weights: np.ndarray,
        sure: float,
    ) -> None:
        """Fit the errors on some rows, whose columns are `slots`. `answers` may be all zeros.

        The fit is used only if it gains `sure` standard errors on rows that it has not seen.
        """
        spread, is_flag = Spread.of(rows), are_flags(rows)
        centers, inverses = np.where(is_flag, 0, spread.mean), np.where(is_flag, 1, spread.inverse)
        points = np.nan_to_num(np.clip((rows - centers) * inverses, -FARTHEST, FARTHEST))
        unit = 1 / math.sqrt(max((points**2).sum(axis=1).mean(), 1.0))
        fit = fit_ridge(np.c_[np.ones(len(rows)), answers, unit * points], errors, weights)
        intercepts, confusions, slopes = np.split(fit.coefficients, [1, 1 + errors.shape[1]])
        self.weights[:] = 0
        self.centers[slots], self.inverses[slots] = centers, inverses
        self.intercepts[:], self.confusions[:] = intercepts[0], confusions.T
        self.weights[:, slots] = unit * slopes.T
        gains = weights / weights.mean() * (errors**2).sum(axis=1) - fit.losses
        gains /= max(abs(gains).max(), 1e-300)
        self.is_on[0] = gains.mean() > sure * gains.std() / math.sqrt(len(gains))

    def _forget(self, fresh: LinearCorrection, slots: np.ndarray) -> None:
        renew(self, fresh, slots, "weights")
