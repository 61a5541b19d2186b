"""For when labels cost money: which rows, and which features, are worth paying for."""

from streamshift.active.buyer import FeatureBuyer
from streamshift.active.pool import select
from streamshift.active.sampler import BudgetSampler
from streamshift.active.threshold import ThresholdLearner

__all__ = ["BudgetSampler", "FeatureBuyer", "ThresholdLearner", "select"]
