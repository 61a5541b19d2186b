"""Scores models on a stream: each row is predicted first, and learnt afterwards."""

from streamshift.evaluate.comparison import Comparison, compare
from streamshift.evaluate.loop import prequential
from streamshift.evaluate.result import Result

__all__ = ["Comparison", "Result", "compare", "prequential"]
