"""For when most rows have no label."""

from streamshift.semi.clusters import ClusterThenLabel
from streamshift.semi.low_density import LowDensityClassifier
from streamshift.semi.self_training import SelfTraining
from streamshift.semi.transduction import transduce

__all__ = ["ClusterThenLabel", "LowDensityClassifier", "SelfTraining", "transduce"]
