"""Reads dicts and frames, and grows, compiles and snapshots a learner. It knows no algorithm."""

from streamshift._engine.jit import inline, kernel, state
from streamshift._engine.native import lowest_bit
from streamshift._engine.random import Random

__all__ = ["Random", "inline", "kernel", "lowest_bit", "state"]
