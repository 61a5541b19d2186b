"""Grows a set of boosted trees on the window, one short step at a time."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, Scratch, kernel, lanes, state, within
from streamshift._parts.numerics import clear, clip
from streamshift.tracking.boosting.loss import HUBER, Derivatives, stretch_of
from streamshift.tracking.boosting.oblivious import MASS, UNSEEN, VALUE, ObliviousTrees
from streamshift.tracking.boosting.settings import Boosting
from streamshift.tracking.boosting.splits import WIDTH, SplitFinder, pack
from streamshift.tracking.boosting.window import BINS, Window

# A set begins with BIN and PRIOR. Each tree then takes SAMPLE, SPLIT and FILL.
BIN, PRIOR, SAMPLE, SPLIT, FILL = range(5)
_STAGE, _CURSOR, _COLUMN = range(3)
_ERROR, _CURVATURE = range(2)
_RIDGE = 3.0  # in rows of curvature 1
_DRAWN_SHARE, _MERIT_FADE = 0.5, 0.99
_MAX_STEP = 4.0  # in log odds: a class that was thought impossible has next to no curvature


@state
class Grower(NamedTuple):
    """Gradient boosting with Newton's leaves (Friedman, 2001), on rows sampled by their errors.

    With several classes a leaf holds a vector, and splits are chosen on a random projection of
    the gradients (Iosipoi and Vakhrushev, 2022). Each step gives its cost, in about nanoseconds.
    """

    settings: Boosting
    first: int  # the first output that has trees. Of two classes, only one needs them
    stretch: int
    random: Random
    trees: ObliviousTrees
    finder: SplitFinder
    derivatives: Derivatives
    progress: np.ndarray  # the stage; the row, input or level within it; the last split's column
    scores: np.ndarray  # by output and position. Rows from the cursor of SAMPLE lack the last tree
    totals: np.ndarray  # over the window: the errors, and the curvatures
    tally: np.ndarray  # the same, as far as FILL has come; or the remainder of SAMPLE
    signs: np.ndarray  # by output
    drawn: np.ndarray  # the inputs of the present tree
    ranges: np.ndarray  # by level of the last tree: the least and the greatest bin that set its bit
    merits: np.ndarray  # by input: its recent gains, as shares of their trees'
    leaves: Scratch  # by row of a stretch
    taken: Scratch
    keys: Scratch  # by input

    @classmethod
    def build(
        cls,
        settings: Boosting,
        classifies: bool,
        trees: ObliviousTrees,
        window: Window,
        random: Random,
    ) -> Grower:
        (inputs, rows), outputs, depth = window.bins.shape, len(trees.prior), len(trees.inputs)
        derivatives = Derivatives.build(classifies, outputs, rows)
        return cls(
            settings,
            first=int(classifies and outputs <= 2),
            stretch=stretch_of(outputs),
            random=random,
            trees=trees,
            finder=SplitFinder.build(min(rows, settings.sample * 5 // 4), depth),
            derivatives=derivatives,
            progress=np.zeros(3, np.int64),
            scores=lanes.filled(UNSEEN, outputs, rows),
            totals=np.zeros(2),
            tally=np.zeros(2),
            signs=np.zeros(outputs),
            drawn=np.zeros(WIDTH, np.int64),
            ranges=np.zeros((depth, 2), np.int64),
            merits=np.zeros(inputs),
            leaves=np.zeros(len(derivatives.errors), np.uint8),
            taken=np.zeros(len(derivatives.errors) + 1, np.uint32),
            keys=np.zeros(inputs),
        )

    def go_to(self, stage: int) -> None:
        self.progress[_STAGE], self.progress[_CURSOR] = stage, 0

    def stage(self) -> int:
        return self.progress[_STAGE]

    def is_between_trees(self) -> bool:
        return self.stage() == SAMPLE and self.progress[_CURSOR] == 0

    def applied(self, position: int) -> int:
        """Count the trees that are in the score of a position."""
        is_behind = self.stage() == SAMPLE and position >= self.progress[_CURSOR]
        return max(self.trees.size[0] - is_behind, 0)

    def limit(self) -> float:
        return HUBER * self.totals[_ERROR] / max(self.totals[_CURVATURE], 1e-300)

    def step(self, window: Window, is_taken: np.ndarray) -> float:
        stage = self.stage()
        if stage == BIN:
            return self.rebin(window, is_taken)
        if stage == PRIOR:
            return self.begin(window)
        if stage == SAMPLE:
            if self.is_between_trees():
                self.draw(window, is_taken)
            return self.sample(window)
        return self.split(window) if stage == SPLIT else self.fill(window)

    def rebin(self, window: Window, is_taken: np.ndarray) -> float:
        self.trees.size[0] = 0
        for place in range(self.progress[_CURSOR], len(is_taken)):
            if is_taken[place] and window.is_stale(place):
                window.rebin(place)
                self.progress[_CURSOR] = place + 1
                return 4.0 * window.labels.size() + 25.0 * min(window.labels.size(), 1024)
        self.go_to(PRIOR)
        return 100.0

    @kernel
    def begin(self, window: Window) -> float:
        """Start a set from the mean label, or from the logarithms of the classes' shares."""
        labels, prior, rows = window.labels, self.trees.prior, window.labels.size()
        clear(prior)
        mass = error = 0.0
        for i in range(rows):
            prior[labels.outputs[i]] += labels.weights[i] * labels.values[i]
            mass += labels.weights[i]
        if self.derivatives.classifies:
            for output in range(len(prior)):
                share = (prior[output] + 0.5) / (mass + 0.5 * len(prior))
                prior[output], error = math.log(share), error + mass * share * (1 - share)
        else:
            prior[0] /= mass
            for i in range(rows):
                error += labels.weights[i] * abs(labels.values[i] - prior[0])
        self.totals[_ERROR] = error
        self.totals[_CURVATURE] = error if self.derivatives.classifies else mass
        for output in range(len(prior)):
            for i in range(rows):
                self.scores[output, i] = prior[output]
        self.trees.depth[0] = self.settings.depth_for(rows)
        self.go_to(SAMPLE)
        return rows * (2.0 + 0.3 * len(prior))

    @kernel
    def draw(self, window: Window, is_taken: np.ndarray) -> None:
        """Draw a tree's inputs, with those that have paid more likely, and its projection."""
        count, total = 0, 1e-300
        for place in range(len(is_taken)):
            count, total = count + is_taken[place], total + self.merits[place] * is_taken[place]
        for place in range(len(is_taken)):
            self.merits[place] *= _MERIT_FADE
            self.keys[place] = math.inf
            if is_taken[place]:
                chance = self.merits[place] / total + 1 / count
                self.keys[place] = -math.log1p(-self.random.uniform()) / chance
        for column in range(WIDTH):
            best = self.drawn[0]
            if column < max(_DRAWN_SHARE * count, min(count, 3)):
                for place in range(len(is_taken)):
                    best = place if self.keys[place] < self.keys[best] else best
                self.keys[best] = math.inf
            self.drawn[column], self.finder.is_category[column] = best, window.is_category[best]
        outputs = len(self.signs)
        for output in range(outputs):
            self.signs[output] = 1.0 if outputs <= 2 or self.random.uniform() < 0.5 else -1.0
        if outputs > 2:  # equal signs would cancel all gradients
            one = self.random.below(outputs)
            self.signs[(one + 1 + self.random.below(outputs - 1)) % outputs] = -self.signs[one]
        self.finder.size[0], self.tally[0] = 0, self.random.uniform()

    @kernel
    def route(self, window: Window, tree: int, start: int, stop: int) -> None:
        """Find the leaves of a stretch of rows in the last tree."""
        leaves = self.leaves[: stop - start]
        for i in range(len(leaves)):
            leaves[i] = 0
        for level in range(self.trees.depth[0]):
            bins = window.bins[self.trees.inputs[level, tree], start:stop]
            low, high = np.uint8(self.ranges[level, 0]), np.uint8(self.ranges[level, 1])
            bit, none = np.uint8(1 << level), np.uint8(0)
            for i in range(len(leaves)):
                leaves[i] |= bit if (low <= bins[i]) & (bins[i] <= high) else none

    @kernel
    def sample(self, window: Window) -> float:
        """Add the last tree to the scores of a stretch, and take rows in proportion to error."""
        finder, derivatives, rows = self.finder, self.derivatives, window.labels.size()
        start, outputs, last = self.progress[_CURSOR], len(self.scores), self.trees.size[0] - 1
        stop = min(start + self.stretch, rows)
        if last >= 0:
            self.route(window, last, start, stop)
            for output in range(self.first, outputs):
                scores, leaves = self.scores[output, start:stop], self.trees.leaves[last]
                for i in range(len(scores)):
                    scores[i] += leaves[self.leaves[i], output, VALUE]
        derivatives.compute(window.labels, self.scores, start, stop, self.limit())
        error, wanted = max(self.totals[_ERROR], 1e-200), min(self.settings.sample, rows // 2 + 32)
        floor, scale = 0.5 * error / rows, wanted / (1.5 * error)
        reached, count = self.tally[0], np.uint64(0)
        for i in range(stop - start):
            before = np.int64(reached)
            reached += min((derivatives.errors[i] + floor) * scale, 1.0)
            self.taken[count] = i
            count += np.uint64(np.int64(reached) > before)
        size, curvature = finder.size[0], max(self.totals[_CURVATURE], 1e-200)
        taken = self.taken[: min(np.int64(count), min(rows, len(finder.packed)) - size)]
        for j in range(len(taken)):
            g = h = 0.0
            for output in range(self.first, outputs):
                g += self.signs[output] * derivatives.gradients[output, taken[j]]
                h += derivatives.curvatures[output, taken[j]]
            weight = 1 / min((derivatives.errors[taken[j]] + floor) * scale, 1.0)
            finder.packed[size + j] = pack(g * weight / error, h * weight / curvature)
        for column in range(WIDTH):
            bins, sampled = window.bins[self.drawn[column], start:stop], finder.bins[size:]
            for j in range(len(taken)):
                sampled[j, column] = bins[taken[j]]
        finder.size[0], self.tally[0], self.progress[_CURSOR] = size + len(taken), reached, stop
        if stop == rows:
            self.go_to(SPLIT)
        return 1000 + (stop - start) * (2.0 + 2.0 * (outputs - self.first)) + 6.0 * len(taken)

    @kernel
    def split(self, window: Window) -> float:
        finder, trees, level = self.finder, self.trees, self.progress[_CURSOR]
        tree, column, size = trees.size[0], self.progress[_COLUMN], finder.size[0]
        if level:
            low, high = self.ranges[level - 1, 0], self.ranges[level - 1, 1]
            rows = finder.divide(level - 1, column, low, high)
        else:
            rows = finder.start()
        thinning = math.sqrt(window.labels.size() / max(size, 1))
        ridge = _RIDGE * thinning / max(self.totals[_CURVATURE], 1e-200)
        column, cut, gain = finder.best(level, min(ridge, 1e6))
        place = trees.inputs[level, tree] = self.drawn[column]
        low, high = (cut, cut) if window.is_category[place] else (0, cut)
        self.ranges[level, 0], self.ranges[level, 1] = low, high
        trees.lows[level, tree] = window.edges[place, low - 1] if low else math.nan
        trees.highs[level, tree] = window.edges[place, high]
        self.merits[place] += math.sqrt(gain) if gain < math.inf else 0.0
        self.progress[_CURSOR], self.progress[_COLUMN] = level + 1, column
        if level + 1 == trees.depth[0]:
            self.go_to(FILL)
        return 1000 + 1.5 * size + 4.0 * rows + (250 << level)

    @kernel
    def fill(self, window: Window) -> float:
        """Sum a stretch into the leaves. At the end, give each rate * G / (H + ridge)."""
        derivatives, rows, start = self.derivatives, window.labels.size(), self.progress[_CURSOR]
        stop, tree, outputs = min(start + self.stretch, rows), self.trees.size[0], len(self.scores)
        leaves = self.trees.leaves[tree, : 1 << self.trees.depth[0]]
        for leaf in range(0 if start else len(leaves)):
            for output in range(outputs):
                leaves[leaf, output, VALUE] = leaves[leaf, output, MASS] = 0.0
        if not start:
            clear(self.tally)
        self.route(window, tree, start, stop)
        derivatives.compute(window.labels, self.scores, start, stop, self.limit())
        for output in range(self.first, outputs):
            gradients, curvatures = derivatives.gradients[output], derivatives.curvatures[output]
            for i in range(stop - start):
                leaves[self.leaves[i], output, VALUE] += gradients[i]
                leaves[self.leaves[i], output, MASS] += curvatures[i]
        error = 0.0
        for i in range(stop - start):
            error += derivatives.errors[i]
        self.tally[_ERROR], self.progress[_CURSOR] = self.tally[_ERROR] + error, stop
        if stop == rows:
            limit = _MAX_STEP if derivatives.classifies else math.inf
            for leaf in range(len(leaves)):
                for output in range(self.first, outputs):
                    self.tally[_CURVATURE] += leaves[leaf, output, MASS]
                    leaves[leaf, output, MASS] += _RIDGE
                    step = leaves[leaf, output, VALUE] / leaves[leaf, output, MASS]
                    leaves[leaf, output, VALUE] = self.settings.rate * clip(step, -limit, limit)
            self.totals[_ERROR], self.totals[_CURVATURE] = self.tally[0], self.tally[1]
            self.trees.size[0] += 1
            self.go_to(SAMPLE)
        return 500 + (stop - start) * (0.5 + 2.5 * (outputs - self.first))

    def _is_sound(self) -> bool:
        (stage, cursor, column), trees = self.progress, self.trees
        inputs, limits = len(self.merits), [len(self.merits), 0, *[self.scores.shape[1]] * 3]
        limits[SPLIT] = trees.depth[0] - 1
        return bool(
            BIN <= stage <= FILL
            and 0 <= cursor <= limits[stage]
            and 0 <= column < WIDTH
            and (stage < SAMPLE or trees.size[0] < trees.inputs.shape[1])
            and within(self.drawn, 0, max(inputs, 1))
            and within(trees.inputs, 0, max(inputs, 1))
            and within(self.ranges, 0, BINS)
        )
