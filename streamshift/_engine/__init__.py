"""Reads dicts and frames, and grows, compiles and snapshots a learner. It knows no algorithm.

Other packages import these names, and none of its modules.
"""

from streamshift._engine import dates
from streamshift._engine.adapter import Teacher, asks, class_probabilities, last_step
from streamshift._engine.archive import from_archive, to_archive
from streamshift._engine.bulk import Calls
from streamshift._engine.cells import clean, clean_row
from streamshift._engine.compiler import blas, cache, lanes, processors, wide
from streamshift._engine.compiler.indices import indices
from streamshift._engine.compiler.jit import (
    PinnedState,
    bare_kernel,
    brief_kernel,
    inline,
    kernel,
    on_first_compile,
    state,
)
from streamshift._engine.compiler.lanes import Lanes
from streamshift._engine.compiler.native import lowest_bit
from streamshift._engine.estimator import Classifier, Estimator, Features, Regressor, Shell, is_ours
from streamshift._engine.explanation import Explainable
from streamshift._engine.features import Cells, FeatureSlots, Slots
from streamshift._engine.greatest import argmax
from streamshift._engine.label_sets import (
    FAILS,
    HOLDS,
    SEVERAL,
    UNOBSERVED,
    LabelSets,
    MultiLabelClassifier,
    as_label_sets,
    clean_label_set,
    pairs_of,
)
from streamshift._engine.layout import Fixed, Note, Scratch, Sizes, Unsaved, renew, within
from streamshift._engine.migrations import snapshot_from_format_1
from streamshift._engine.overflow import EventPacker
from streamshift._engine.pending import PendingEvent, PendingEvents
from streamshift._engine.per_row import clean_each
from streamshift._engine.protocol import Base, Traits, layer
from streamshift._engine.random import Random
from streamshift._engine.row import MAX_TEXT, SOURCE, TARGET, UNKNOWN, Row, fill
from streamshift._engine.saved import (
    NewerVersionError,
    Saved,
    Snapshot,
    Upgrade,
    added,
    arguments_of,
    describe,
    public_class,
    public_name,
    rebuild,
    refill,
    renamed,
    restore,
)
from streamshift._engine.session import Session
from streamshift._engine.table import (
    SparseTable,
    Table,
    as_column,
    as_columns,
    categorical_columns,
    frame_like,
    series_like,
)
from streamshift._engine.targets import (
    MAX_CLASSES,
    Classes,
    Numbers,
    as_numbers,
    factorize,
    label_array,
)
from streamshift._engine.values import (
    MAX_MAGNITUDE,
    UNSET,
    as_category,
    as_number,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    clean_class,
    clean_domain,
    clean_time,
    clean_weight,
    is_missing,
    show,
    without_missing,
)
from streamshift._engine.workspace import MAX_FEATURES, MAX_PENDING
from streamshift._engine.wrapper import OuterLayer, Wrapper

__all__ = [
    "FAILS",
    "HOLDS",
    "MAX_CLASSES",
    "MAX_FEATURES",
    "MAX_MAGNITUDE",
    "MAX_PENDING",
    "MAX_TEXT",
    "SEVERAL",
    "SOURCE",
    "TARGET",
    "UNKNOWN",
    "UNOBSERVED",
    "UNSET",
    "Base",
    "Calls",
    "Cells",
    "Classes",
    "Classifier",
    "Estimator",
    "EventPacker",
    "Explainable",
    "FeatureSlots",
    "Features",
    "Fixed",
    "LabelSets",
    "Lanes",
    "MultiLabelClassifier",
    "NewerVersionError",
    "Note",
    "Numbers",
    "OuterLayer",
    "PendingEvent",
    "PendingEvents",
    "PinnedState",
    "Random",
    "Regressor",
    "Row",
    "Saved",
    "Scratch",
    "Session",
    "Shell",
    "Sizes",
    "Slots",
    "Snapshot",
    "SparseTable",
    "Table",
    "Teacher",
    "Traits",
    "Unsaved",
    "Upgrade",
    "Wrapper",
    "added",
    "argmax",
    "arguments_of",
    "as_category",
    "as_column",
    "as_columns",
    "as_label_sets",
    "as_number",
    "as_numbers",
    "asks",
    "bare_kernel",
    "blas",
    "brief_kernel",
    "cache",
    "categorical_columns",
    "check_choice",
    "check_flag",
    "check_integer",
    "check_number",
    "class_probabilities",
    "clean",
    "clean_class",
    "clean_domain",
    "clean_each",
    "clean_label_set",
    "clean_row",
    "clean_time",
    "clean_weight",
    "dates",
    "describe",
    "factorize",
    "fill",
    "frame_like",
    "from_archive",
    "indices",
    "inline",
    "is_missing",
    "is_ours",
    "kernel",
    "label_array",
    "lanes",
    "last_step",
    "layer",
    "lowest_bit",
    "on_first_compile",
    "pairs_of",
    "processors",
    "public_class",
    "public_name",
    "rebuild",
    "refill",
    "renamed",
    "renew",
    "restore",
    "series_like",
    "show",
    "snapshot_from_format_1",
    "state",
    "to_archive",
    "wide",
    "within",
    "without_missing",
]
