"""Keeps one set of trees answering while the next grows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Row, Scratch, Sizes, Slots, kernel, state, within
from streamshift._parts.numerics import clip, softmax
from streamshift._parts.reservoir import Reservoir
from streamshift._parts.seeds import Draws
from streamshift.tracking.boosting.grower import BIN, SAMPLE, Grower
from streamshift.tracking.boosting.inputs import TreeInputs
from streamshift.tracking.boosting.loss import HUBER
from streamshift.tracking.boosting.oblivious import ObliviousTrees
from streamshift.tracking.boosting.settings import Boosting
from streamshift.tracking.boosting.window import Window

MAX_CLASSES = 32
"""With more, trees are poor value, and there are none."""
_FIRST_ROWS = 64
_USUAL_WIDTH = 48  # inputs. More get a greater budget
_MAX_WEIGHT = 100.0
_ERROR_MEMORY = 500.0
_LEAST_PROBABILITY = 0.01  # the leaves of a less likely class are spared a step
_PAYS = 0.99  # of the loss under half of the trees
_ALL, _HALF = range(2)


@state
class BoostedTrees(NamedTuple):
    """Gives scores: the logarithms of the classes' odds, or the number.

    Each label pays for a little growth. New rows test the growing set before it learns them, and
    it doubles in size for as long as its later half lessens their loss.
    """

    inputs: TreeInputs
    window: Window
    grower: Grower
    answering: ObliviousTrees
    credit: np.ndarray
    losses: np.ndarray  # of new rows, under all of the growing trees and under half of them
    typical_error: np.ndarray
    scores: Scratch
    uses: Scratch  # by input
    found_for: Scratch  # the point whose leaves the answering trees have found
    found: Scratch  # and its scores

    @classmethod
    def build(
        cls,
        sizes: Sizes,
        slots: Slots,
        settings: Boosting,
        classifies: bool,
        forgets: bool,
        seed: int,
    ) -> BoostedTrees:
        outputs = sizes.outputs * (sizes.outputs <= MAX_CLASSES and settings.rows > 0)
        if not outputs:
            sizes = Sizes(outputs=sizes.outputs, lines=sizes.lines)
        inputs = TreeInputs.build(sizes, slots, forgets)
        labels = Reservoir.build(sizes, settings.rows, forgets, Draws.BOOSTING_SAMPLE.random(seed))
        window = Window.build(len(inputs.point), labels)
        count = settings.most_trees(len(labels.values)) * (len(labels.values) > _FIRST_ROWS)
        depth = settings.depth_for(len(labels.values)) * bool(count)
        if outputs > 2:  # each tree costs more, so there are fewer. Those of two classes still fit
            halved = settings._replace(trees=settings.trees // 2, doublings=settings.doublings + 1)
            settings = halved._replace(rate=1.7 * settings.rate)
        growing, answering = (ObliviousTrees.build(count, depth, outputs) for _ in range(2))
        grower = Grower.build(settings, classifies, growing, window, Draws.BOOSTING.random(seed))
        return cls(
            inputs,
            window,
            grower,
            answering,
            credit=np.zeros(1),
            losses=np.zeros(2),
            typical_error=np.zeros(1),
            scores=np.zeros(outputs),
            uses=np.zeros(len(inputs.point)),
            found_for=np.full(len(inputs.point), np.nan, np.float32),
            found=np.zeros(outputs),
        )

    def is_on(self) -> bool:
        return len(self.scores) > 0

    def is_ready(self) -> bool:
        return self.is_on() and self.answering.size[0] > 0

    @kernel
    def predict(self, row: Row, scores: np.ndarray, is_awake: bool) -> None:
        """Leave the scores as they are if it is asleep, or has no trees yet."""
        if self.is_on():
            self.inputs.means.note(row)
        if self.is_ready() and is_awake:
            self.inputs.read(row)
            self.score(scores)

    @kernel
    def score(self, scores: np.ndarray) -> None:
        """Score the point. A label mostly follows its prediction, whose work is then kept."""
        point, trees, is_same = self.inputs.point, self.answering, True
        for place in range(len(point)):
            is_same &= self.found_for[place] == point[place]
            self.found_for[place] = point[place]
        if not is_same:
            trees.find(point)
            trees.score(trees.size[0], self.grower.first, self.found)
        for output in range(len(scores)):
            scores[output] = self.found[output]

    def observe(self, row: Row) -> None:
        if self.is_on():
            self.inputs.observe(row, self.window)

    @kernel
    def learn(self, row: Row, output: int, value: float, w: float, pace: float) -> None:
        """Learn a label, which is `value` at one output, and grow at a share of the full pace."""
        if not self.is_on():
            return
        grower, point, w = self.grower, self.inputs.point, min(w, _MAX_WEIGHT)
        self.inputs.read(row)
        self.inputs.means.learn(row, 1.0 * (output == 1) if self.classifies() else value, w)
        if self.is_ready() and pace:
            self.nudge(output, value, w)
        position = self.window.labels.add(output, value, w)
        if position >= 0:
            self.window.store(position, point, self.inputs.is_taken)
        if grower.stage() >= SAMPLE:
            self.test(position, output, value, w)
        width = self.inputs.width()
        can_grow = len(self.scores) > grower.first and width
        if can_grow and self.window.labels.size() > _FIRST_ROWS:
            self.credit[0] += pace * grower.settings.budget * max(width / _USUAL_WIDTH, 1.0)
            while self.credit[0] > 0:
                self.grow()

    def classifies(self) -> bool:
        return self.grower.derivatives.classifies

    def nudge(self, output: int, value: float, w: float) -> None:
        trees, scores, settings = self.answering, self.scores, self.grower.settings
        self.score(scores)
        self.found_for[0] = math.nan
        if self.classifies():
            softmax(scores)
            for k in range(self.grower.first, len(scores)):
                p = scores[k]
                if k == output or len(scores) == 2 or p > _LEAST_PROBABILITY:
                    trees.nudge(k, w * ((k == output) - p), w * p * (1 - p), settings.rate)
        else:
            error, typical = value - scores[0], self.typical_error
            typical[0] += (abs(error) - typical[0]) / (_ERROR_MEMORY if typical[0] else 1.0)
            limit = HUBER * typical[0]
            trees.nudge(0, w * clip(error, -limit, limit), w, settings.rate)

    def test(self, position: int, output: int, value: float, w: float) -> None:
        """Score a new row under the growing trees."""
        grower, trees, scores = self.grower, self.grower.trees, self.scores
        trees.find(self.inputs.point)
        count = grower.applied(position)
        trees.score(count, grower.first, scores)
        for k in range(len(scores) if position >= 0 else 0):
            grower.scores[k, position] = scores[k]
        goal = self.goal(count)
        if 4 * count > 3 * goal and goal < grower.settings.most_trees(self.window.labels.size()):
            self.losses[_ALL] += w * self.loss(output, value)
            trees.score(goal // 2, grower.first, scores)
            self.losses[_HALF] += w * self.loss(output, value)

    def loss(self, output: int, value: float) -> float:
        if not self.classifies():
            return abs(value - self.scores[0])
        softmax(self.scores)
        return -math.log(max(self.scores[output], 1e-9))

    def goal(self, count: int) -> int:
        """Give the next size at which the growing set takes over."""
        goal = self.grower.settings.trees
        while goal < count:
            goal *= 2
        return goal

    def grow(self) -> None:
        grower, before, rows = self.grower, self.grower.trees.size[0], self.window.labels.size()
        self.credit[0] -= grower.step(self.window, self.inputs.is_taken)
        count = grower.trees.size[0]
        if count > before and count == self.goal(count):
            self.answering.take(grower.trees)
            self.found_for[0] = math.nan
            pays = self.losses[_ALL] < _PAYS * self.losses[_HALF]
            self.losses[_ALL] = self.losses[_HALF] = 0.0
            if not pays or count >= grower.settings.most_trees(rows):
                self.count_uses()
                self.inputs.release(self.uses)
                grower.go_to(BIN)

    def count_uses(self) -> None:
        trees = self.answering
        for place in range(len(self.uses)):
            self.uses[place] = 0
        for level in range(trees.depth[0]):
            for tree in range(trees.size[0]):
                self.uses[trees.inputs[level, tree]] += 1

    def _is_sound(self) -> bool:
        is_placed = within(self.answering.inputs, 0, max(len(self.uses), 1))
        return is_placed and bool(self.credit[0] <= 0)
