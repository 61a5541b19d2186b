"""Worlds in which tracking can be set against converging: ours, or your own."""

from streamshift.worlds import go
from streamshift.worlds.black_and_white import BlackAndWhite
from streamshift.worlds.drift import (
    AbruptDrift,
    ClassMixShift,
    CovariateShift,
    GradualDrift,
    RecurringDrift,
)
from streamshift.worlds.experiments import Experiment, experiment
from streamshift.worlds.sweeps import Sweep, sweep

__all__ = [
    "AbruptDrift",
    "BlackAndWhite",
    "ClassMixShift",
    "CovariateShift",
    "Experiment",
    "GradualDrift",
    "RecurringDrift",
    "Sweep",
    "experiment",
    "go",
    "sweep",
]
