"""Reads dicts and frames, and grows, compiles and snapshots a learner. It knows no algorithm."""

from streamshift._engine import lanes
from streamshift._engine.estimator import Classifier, Estimator, Regressor, Shell
from streamshift._engine.indices import indices
from streamshift._engine.jit import inline, kernel, state
from streamshift._engine.label_sets import MultiLabelClassifier
from streamshift._engine.layout import Fixed, Note, Scratch, Sizes, within
from streamshift._engine.native import lowest_bit
from streamshift._engine.random import Random
from streamshift._engine.row import SOURCE, TARGET, Row
from streamshift._engine.values import check_choice, check_flag, check_integer, check_number, show
from streamshift._engine.workspace import MAX_FEATURES, MAX_PENDING
from streamshift._engine.wrapper import Wrapper

__all__ = [
    "MAX_FEATURES",
    "MAX_PENDING",
    "SOURCE",
    "TARGET",
    "Classifier",
    "Estimator",
    "Fixed",
    "MultiLabelClassifier",
    "Note",
    "Random",
    "Regressor",
    "Row",
    "Scratch",
    "Shell",
    "Sizes",
    "Wrapper",
    "check_choice",
    "check_flag",
    "check_integer",
    "check_number",
    "indices",
    "inline",
    "kernel",
    "lanes",
    "lowest_bit",
    "show",
    "state",
    "within",
]
