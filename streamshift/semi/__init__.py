"""For when most rows have no label."""

from streamshift.semi.self_training import SelfTraining

__all__ = ["SelfTraining"]
