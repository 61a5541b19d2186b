"""Learning when only positives are reported."""

from streamshift.positive.single import SinglePositive
from streamshift.positive.unlabeled import PositiveUnlabeled

__all__ = ["PositiveUnlabeled", "SinglePositive"]
