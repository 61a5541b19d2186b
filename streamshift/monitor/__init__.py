"""Knowing, with labels or without, whether a model has gone stale."""

from streamshift.monitor.accuracy import AccuracyEstimator
from streamshift.monitor.changes import Change
from streamshift.monitor.detector import Alarm, ShiftDetector
from streamshift.monitor.errors import ErrorAlarm, ErrorMonitor, Segment

__all__ = [
    "AccuracyEstimator",
    "Alarm",
    "Change",
    "ErrorAlarm",
    "ErrorMonitor",
    "Segment",
    "ShiftDetector",
]
