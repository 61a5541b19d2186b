"""Knowing, without labels, whether a model has gone stale."""

from streamshift.monitor.accuracy import AccuracyEstimator
from streamshift.monitor.detector import Alarm, ShiftDetector

__all__ = ["AccuracyEstimator", "Alarm", "ShiftDetector"]
