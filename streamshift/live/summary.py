"""What a run has done."""

from __future__ import annotations

import dataclasses
import math
import statistics
from collections import deque
from typing import Any

from streamshift._engine import Numbers
from streamshift.live.difference import Difference
from streamshift.live.losses import BLOCK, Losses

_PARTS = {"_losses": Losses, "_difference": Difference}
_WINDOW = 1000
_LEAST_DEVIATION = 0.01  # of the error of a block, so that a few mistakes are no alarm


def metric_of(model: Any) -> str:
    is_regressor = isinstance(model._space.targets, Numbers)
    return "" if model._traits.episodic else "mae" if is_regressor else "accuracy"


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
        The events that stopped waiting to make room.
    dropped_features
        The feature values that `max_features` kept out.
    metric
        What `score` is: "accuracy", or "mae" for a regressor. It is empty for `TD`, which has none.
    duplicates
        The events that came again while they waited. They were answered, and not learnt again.
    early_labels
        The labels that wait for their event.
    asked
        The labels that a sampler has asked for.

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
    duplicates: int = 0
    early_labels: int = 0
    asked: int = 0
    _scores: deque[float] = dataclasses.field(default_factory=deque, repr=False)
    _is_sampled: bool = dataclasses.field(
        default=False, repr=False
    )  # so the scores are no fair sample
    # Over all keys: the samplers' rows, their estimated total loss, and its variance.
    _estimate: list[float] = dataclasses.field(
        default_factory=lambda: [0.0] * 3, repr=False, compare=False
    )
    # The keys that know their overlap, and its sum; those that train themselves, and that guess.
    _signs: list[float] = dataclasses.field(
        default_factory=lambda: [0.0] * 4, repr=False, compare=False
    )
    _losses: Losses = dataclasses.field(default_factory=Losses, repr=False)
    _difference: Difference = dataclasses.field(default_factory=Difference, repr=False)

    def __post_init__(self) -> None:
        self._scores = deque(self._scores, _WINDOW)

    @classmethod
    def _restored(cls, saved: dict[str, Any], metric: str) -> Summary:
        parts = {name: kind(**saved.get(name, {})) for name, kind in _PARTS.items()}
        saved = saved | parts | {"metric": metric}
        return cls(**saved)

    def _saved(self) -> dict[str, Any]:
        fields = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        parts = {name: dataclasses.asdict(fields[name]) for name in _PARTS}
        return fields | parts | {"_scores": list(self._scores)}

    def _add(self, score: float) -> float:
        """Count the score of one label, and give it as a loss."""
        self._scores.append(score)
        losses, is_error = self._losses, self.metric == "mae"
        losses.total += (loss := score if is_error else 1 - score)
        losses.labels += 1
        if not losses.labels % BLOCK:
            losses.end_block(0.0 if is_error else _LEAST_DEVIATION)
        return loss

    @property
    def score(self) -> float | None:
        """The metric over the latest 1,000 labels, each against the answer that its event got.

        A sampler asks for the hard rows. Once it has left a label out, this is its corrected
        estimate over all rows so far, or None under a strategy that has none.
        """
        if not self._is_sampled:
            return statistics.fmean(self._scores.copy()) if self._scores else None
        rows, loss, _ = self._estimate
        return self._as_metric(loss / rows) if rows else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95 % interval of a `score` that is an estimate, and else None."""
        rows, loss, variance = self._estimate
        if not (self._is_sampled and rows):
            return None
        reach = 1.96 * math.sqrt(max(variance, 0.0))
        low, high = sorted(self._as_metric((loss + side * reach) / rows) for side in (-1, 1))
        return low, high

    @property
    def difference(self) -> float | None:
        """The models' metric less that of the frozen template, over all rows so far.

        It is None if the template is untrained, until a label can tell the two apart, and under a
        sampler's strategy that gives some rows no chance.
        """
        return estimate[0] if (estimate := self._difference_in_metric()) else None

    @property
    def difference_interval(self) -> tuple[float, float] | None:
        """Its 95 % interval, which allows for labels that were not asked for, or are to come."""
        estimate = self._difference_in_metric()
        return (min(estimate[1:]), max(estimate[1:])) if estimate else None

    @property
    def overlap(self) -> float | None:
        """What the feed has in common with the source, from 0 to 1, if a layer measures that.

        It is the mean over the keys.
        """
        keys, total, *_ = self._signs
        return total / keys if keys else None

    @property
    def guessing_keys(self) -> int | None:
        """The keys whose answers `SelfTraining`'s guesses sway now, or None with no such layer."""
        return round(self._signs[3]) if self._signs[2] else None

    def _difference_in_metric(self) -> list[float]:
        is_fair = not self._is_sampled or self._estimate[0]
        gains = (is_fair and self._difference.estimate()) or ()
        return [0.0 - gain if self.metric == "mae" else gain for gain in gains]

    def _as_metric(self, error: float) -> float:
        return max(error, 0.0) if self.metric == "mae" else min(max(1 - error, 0.0), 1.0)
