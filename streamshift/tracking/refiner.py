"""Improves the mixer's answer with boosted trees, and then with free text."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Row, Sizes, Slots, kernel, state
from streamshift._parts.numerics import clip
from streamshift.tracking.blend import Blend
from streamshift.tracking.boosting.booster import BoostedTrees
from streamshift.tracking.boosting.settings import Boosting
from streamshift.tracking.text import TextModel

MIXED, BOOSTED, BLENDED, WORDED, REFINED, REPEATED = range(6)
"""The stages of an answer. Only a number has the last two."""

_TEXT_REACH = 2.1  # the text model is modest, so the blend may go beyond it
_TRIAL = 1500  # labels, for which the trees grow at their full pace whatever their say
_SAY_MEMORY = 500.0
_LEAST_SAY, _LEAST_PACE = 0.05, 0.25
_CYCLE, _AWAKE = 2048, 256  # labels: trees with no say wake only for a part of each cycle


@state
class Refiner(NamedTuple):
    """Works on scores: the logarithms of the classes' odds, or the number.

    The trees grow at a pace that follows their say, and mostly sleep while they have none.
    """

    trees: BoostedTrees
    tree_blend: Blend
    text: TextModel
    text_blend: Blend
    say: np.ndarray  # the recent mean of the trees' share
    stages: Note

    @classmethod
    def build(
        cls,
        sizes: Sizes,
        slots: Slots,
        boosting: Boosting,
        classifies: bool,
        forgets: bool,
        seed: int,
    ) -> Refiner:
        return cls(
            BoostedTrees.build(sizes, slots, boosting, classifies, forgets, seed),
            Blend.build(classifies, forgets),
            TextModel.build(sizes, classifies, forgets),
            Blend.build(classifies, forgets, _TEXT_REACH),
            np.zeros(1),
            np.zeros((sizes.lines, 4 if classifies else 6, sizes.outputs)),
        )

    def pace(self) -> float:
        labels, say = self.trees.window.labels.added[0], self.say[0]
        if labels < _TRIAL:
            return 1.0
        is_awake = say > _LEAST_SAY or labels % _CYCLE < _AWAKE
        return clip(1.2 * say, _LEAST_PACE, 1.0) if is_awake else 0.0

    @kernel
    def predict(self, row: Row, unit: float, scores: np.ndarray) -> None:
        """Refine some scores in place. `unit` is the deviation of a number, or else 1."""
        stages = self.stages[row.line()]
        for k in range(len(scores)):
            stages[MIXED, k] = stages[BOOSTED, k] = scores[k]
        self.trees.predict(row, stages[BOOSTED], self.pace() > 0)
        self.tree_blend.mix(stages[MIXED], stages[BOOSTED], scores)
        for k in range(len(scores)):
            stages[BLENDED, k] = stages[WORDED, k] = scores[k]
        if self.text.read(row):
            self.text.predict(stages[BLENDED], unit, stages[WORDED])
            self.text_blend.mix(stages[BLENDED], stages[WORDED], scores)

    @kernel
    def learn(self, row: Row, unit: float, y: float, w: float, judgment: float) -> None:
        """Learn a label, which judges its row's stages with a share of its weight."""
        stages, trees = self.stages[row.line()], self.trees
        if judgment and stages[BOOSTED, 0] != stages[MIXED, 0]:
            self.tree_blend.learn(stages[MIXED], stages[BOOSTED], y, w * judgment)
        if self.text.read(row):
            if judgment:
                self.text_blend.learn(stages[BLENDED], stages[WORDED], y, w * judgment)
            self.text.learn(stages[BLENDED], unit, y, w)
        pace = self.pace()
        self.say[0] += (self.tree_blend.step() - self.say[0]) / _SAY_MEMORY if pace else 0.0
        if trees.classifies():
            trees.learn(row, int(y), 1.0, w, pace)
        else:
            trees.learn(row, 0, y, w, pace)
