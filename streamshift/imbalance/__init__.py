"""Learning when one class is rare."""

from streamshift.imbalance.balanced import Balanced

__all__ = ["Balanced"]
