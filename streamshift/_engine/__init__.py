"""Reads dicts and frames, and grows, compiles and snapshots a learner. It knows no algorithm."""

from streamshift._engine.jit import inline, kernel, state

__all__ = ["inline", "kernel", "state"]
