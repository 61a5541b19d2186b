"""Learners for a concept that moves, and their twins that converge."""

from streamshift.tracking.autostep import Autostep
from streamshift.tracking.classifier import ConvergingClassifier, TrackingClassifier
from streamshift.tracking.idbd import IDBD
from streamshift.tracking.linear import LinearClassifier, LinearRegressor
from streamshift.tracking.regressor import ConvergingRegressor, TrackingRegressor
from streamshift.tracking.sarsa import Sarsa
from streamshift.tracking.steps import Constant, Decaying
from streamshift.tracking.swift import Swift
from streamshift.tracking.td import TD
from streamshift.tracking.tiles import TileCoder

__all__ = [
    "IDBD",
    "TD",
    "Autostep",
    "Constant",
    "ConvergingClassifier",
    "ConvergingRegressor",
    "Decaying",
    "LinearClassifier",
    "LinearRegressor",
    "Sarsa",
    "Swift",
    "TileCoder",
    "TrackingClassifier",
    "TrackingRegressor",
]
