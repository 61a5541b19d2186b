"""What a run has done."""

from __future__ import annotations

import dataclasses
import statistics
from collections import deque

_WINDOW = 1000


@dataclasses.dataclass(slots=True)
class Summary:
    """The counts of a state folder, over all of its runs.

    Attributes
    ----------
    lines
        The lines that were read, blank and bad ones too.
    answers
        The events that were answered.
    late_labels
        The labels that were joined to a pending event.
    dead_letters
        The lines that were refused.
    keys
        The keys that have a model.
    pending
        The events that wait for a label.
    expired
        The events that stopped waiting to make room, and were learnt as unlabeled rows.
    dropped_features
        The feature values that `max_features` kept out.
    metric
        What `score` is: "accuracy", or "mae" for a regressor.

    Examples
    --------
    >>> import contextlib, pathlib, tempfile
    >>> from streamshift import live, tracking
    >>> line = '{"id": 1, "key": "pump 4", "x": {"heat": 96}, "y": "trips"}\\n'
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     _ = pathlib.Path("events").write_text(line)
    ...     summary = live.run("events", tracking.LinearClassifier(), state="state", output="out")
    >>> summary.answers, summary.keys, summary.pending
    (1, 1, 0)

    """

    lines: int = 0
    answers: int = 0
    late_labels: int = 0
    dead_letters: int = 0
    keys: int = 0
    pending: int = 0
    expired: int = 0
    dropped_features: int = 0
    metric: str = "accuracy"
    _scores: deque[float] = dataclasses.field(default_factory=deque, repr=False)

    def __post_init__(self) -> None:
        self._scores = deque(self._scores, _WINDOW)

    @property
    def score(self) -> float | None:
        """The metric over the latest 1,000 labels, each against the answer that its event got."""
        return statistics.fmean(self._scores) if self._scores else None
