"""Learning when one class is rare."""

from streamshift.imbalance.alerts import AlertBudget
from streamshift.imbalance.balanced import Balanced

__all__ = ["AlertBudget", "Balanced"]
