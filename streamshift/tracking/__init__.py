"""Learners for a concept that moves, and their twins that converge."""

from streamshift.tracking.autostep import Autostep
from streamshift.tracking.classifier import ConvergingClassifier, TrackingClassifier
from streamshift.tracking.idbd import IDBD
from streamshift.tracking.linear import LinearClassifier, LinearRegressor
from streamshift.tracking.regressor import ConvergingRegressor, TrackingRegressor
from streamshift.tracking.steps import Constant, Decaying

__all__ = [
    "IDBD",
    "Autostep",
    "Constant",
    "ConvergingClassifier",
    "ConvergingRegressor",
    "Decaying",
    "LinearClassifier",
    "LinearRegressor",
    "TrackingClassifier",
    "TrackingRegressor",
]
