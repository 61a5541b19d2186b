"""Small worlds in which tracking can be watched at work."""

from streamshift.worlds import go
from streamshift.worlds.black_and_white import BlackAndWhite
from streamshift.worlds.drift import (
    AbruptDrift,
    ClassMixShift,
    CovariateShift,
    GradualDrift,
    RecurringDrift,
)
from streamshift.worlds.sweeps import Sweep, sweep

__all__ = [
    "AbruptDrift",
    "BlackAndWhite",
    "ClassMixShift",
    "CovariateShift",
    "GradualDrift",
    "RecurringDrift",
    "Sweep",
    "go",
    "sweep",
]
