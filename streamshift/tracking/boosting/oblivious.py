"""A sum of oblivious trees, in each of which all nodes of a level share one split."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Scratch, kernel, state, within

UNSEEN = -10.0
"""The score of a class that came after the prior was taken."""
VALUE, MASS = 0, 1


@state
class ObliviousTrees(NamedTuple):
    """Level l sets bit l of the leaf's number if `low` < input <= `high`. A NaN is no bound.

    A leaf holds a score for each output, and the curvature of the loss that stands behind it.
    """

    size: np.ndarray  # the number of trees
    depth: np.ndarray
    prior: np.ndarray  # by output
    inputs: np.ndarray  # by level and tree
    lows: np.ndarray
    highs: np.ndarray
    leaves: np.ndarray  # by tree, leaf, output, and VALUE or MASS
    found: Scratch  # by tree: the leaf of the last point
    values: Scratch
    steps: Scratch

    @classmethod
    def build(cls, trees: int, depth: int, outputs: int) -> ObliviousTrees:
        return cls(
            size=np.zeros(1, np.int64),
            depth=np.zeros(1, np.int64),
            prior=np.full(outputs, UNSEEN),
            inputs=np.zeros((depth, trees), np.uint16),
            lows=np.full((depth, trees), math.inf, np.float32),
            highs=np.zeros((depth, trees), np.float32),
            leaves=np.zeros((trees, 2**depth, outputs, 2)),
            found=np.zeros(trees, np.uint32),
            values=np.zeros(trees, np.float32),
            steps=np.zeros(trees),
        )

    @kernel
    def find(self, point: np.ndarray) -> None:
        found, values = self.found[: self.size[0]], self.values
        for tree in range(len(found)):
            found[tree] = 0
        for level in range(self.depth[0]):
            inputs, lows, highs = self.inputs[level], self.lows[level], self.highs[level]
            bit, none = np.uint32(1 << level), np.uint32(0)
            for tree in range(len(found)):
                values[tree] = point[inputs[tree]]
            for tree in range(len(found)):  # apart from the lookups, this vectorizes
                is_inside = (not values[tree] <= lows[tree]) & (values[tree] <= highs[tree])
                found[tree] |= bit if is_inside else none

    @kernel
    def score(self, trees: int, first: int, scores: np.ndarray) -> None:
        """Sum the leaves that were found in some trees. Outputs before `first` keep the prior."""
        for output in range(len(scores)):
            total = self.prior[output]
            for tree in range(trees if output >= first else 0):
                total += self.leaves[tree, self.found[tree], output, VALUE]
            scores[output] = total

    @kernel
    def nudge(self, output: int, gradient: float, curvature: float, rate: float) -> None:
        """Take a Newton step with the leaves that were found, and let it overshoot no label.

        With v the sum of rate / mass over them, each moves by rate / mass * g / (1 + h v).
        """
        steps, leaves, found, reach = self.steps[: self.size[0]], self.leaves, self.found, 0.0
        for tree in range(len(steps)):
            steps[tree] = leaves[tree, found[tree], output, MASS]
            leaves[tree, found[tree], output, MASS] += curvature
        for tree in range(len(steps)):
            steps[tree] = rate / (steps[tree] if steps[tree] > 1.0 else 1.0)
        for tree in range(len(steps)):
            reach += steps[tree]
        gradient /= 1 + curvature * reach
        for tree in range(len(steps)):
            leaves[tree, found[tree], output, VALUE] += steps[tree] * gradient

    @kernel
    def take(self, other: ObliviousTrees) -> None:
        """Become a copy of other trees."""
        self.size[0], self.depth[0] = other.size[0], other.depth[0]
        for output in range(len(self.prior)):
            self.prior[output] = other.prior[output]
        for tree in range(self.size[0]):
            for level in range(self.depth[0]):
                self.inputs[level, tree] = other.inputs[level, tree]
                self.lows[level, tree] = other.lows[level, tree]
                self.highs[level, tree] = other.highs[level, tree]
            for leaf in range(1 << self.depth[0]):
                for output in range(len(self.prior)):
                    for part in VALUE, MASS:
                        self.leaves[tree, leaf, output, part] = other.leaves[
                            tree, leaf, output, part
                        ]

    def _is_sound(self) -> bool:
        depth, trees = self.inputs.shape
        return within(self.size, 0, trees + 1) and within(self.depth, 0, depth + 1)
