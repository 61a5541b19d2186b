"""Gives each part that draws at random a sequence of its own from the user's one seed."""

from __future__ import annotations

import enum

import numpy as np

from streamshift._engine import Random


@enum.unique
class Draws(enum.Enum):
    """What follows the seed. NumPy pays no heed to zeros at the end, so no key ends in one."""

    FOREST_SAMPLE = ()
    FOREST_SPLITS = 0, 1
    FOREST_STAGGER = 0, 2
    NEIGHBORS = 0, 3
    BOOSTING = 0, 4
    BOOSTING_SAMPLE = 0, 5
    REPEATS = (1,)  # the engine's, for a River model that takes no weight
    HIDDEN_LABELS = (2,)
    SOURCE_INPUTS = 2, 1
    TARGET_INPUTS = 2, 2
    BUDGET = (3,)
    SOURCE_REPLAY = 3, 1
    TARGET_REPLAY = 3, 2
    POOL = 3, 3
    RATIO_FEATURES = (4,)
    FEATURE_BUYER = 4, 1
    NETWORK = (5,)
    NETWORK_SAMPLE = 5, 1
    GENERATORS = 5, 2
    BALANCE = (6,)
    POSITIVE_UNLABELED = (7,)
    SINGLE_POSITIVE = (8,)
    LABEL_SHIFT = (9,)
    SOURCE_FREE = (10,)
    DISCRIMINANT_SOURCE = 11, 1
    DISCRIMINANT_TARGET = 11, 2
    LOW_DENSITY = (12,)
    STUDY_ORDER = (13,)
    ROW_ORDER = 13, 1
    SARSA = (31,)
    EXPERIMENT = (32,)
    SWEEP = (33,)

    def random(self, seed: int) -> Random:
        """Make a generator for a state."""
        return Random.seeded([seed, *self.value])

    def generator(self, seed: int, *rounds: int) -> np.random.Generator:
        """Make one for Python. Each round has another sequence."""
        return np.random.default_rng(np.random.SeedSequence([seed, *self.value], spawn_key=rounds))
