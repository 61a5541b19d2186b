"""How the loss has gone lately, over all keys and for the worst of them."""

from __future__ import annotations

import dataclasses
import statistics
from typing import Any

from streamshift.live.events import Key

BLOCK = 100  # labels, whose mean loss is one point
KEY_LABELS = 100  # the span of a key's own loss
_POINTS = 200
_LEAST_POINTS, _USUAL_POINTS = 20, 50
_DEVIATIONS = 5
_LEAST_LABELS = 20
_WORST_KEYS = 100
_LENGTH = 200  # of a key or a label, as it is shown


@dataclasses.dataclass(slots=True)
class Losses:
    """Its fields are saved with the checkpoint.

    Attributes
    ----------
    points
        The mean loss of each of the latest blocks of labels.
    alarms
        How often a block's loss has risen far above that of the blocks before it.
    worst
        The keys that had the highest loss over their own latest labels.

    """

    labels: int = 0
    total: float = 0.0  # of the block that is under way
    points: list[float] = dataclasses.field(default_factory=list)
    alarms: int = 0
    is_high: bool = False
    worst: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict, compare=False)

    def end_block(self, least_deviation: float) -> None:
        point, usual = self.total / BLOCK, self.points[-_USUAL_POINTS:]
        was_high, self.is_high = self.is_high, False
        if len(usual) >= _LEAST_POINTS:
            mean = statistics.fmean(usual)
            variance = sum((each - mean) ** 2 for each in usual) / (len(usual) - 1)
            self.is_high = point > mean + _DEVIATIONS * max(variance**0.5, least_deviation)
        self.alarms += self.is_high and not was_high
        self.points, self.total = [*self.points[1 - _POINTS :], point], 0.0

    def note_key(self, key: Key, loss: float, labels: int, label: Any) -> None:
        if labels >= _LEAST_LABELS:
            key, label = _brief(key), _brief(label)
            self.worst[repr(key)] = {
                "key": key,
                "loss": loss,
                "labels": labels,
                "last_label": label,
            }
            if len(self.worst) > 2 * _WORST_KEYS:
                self.worst = {repr(each["key"]): each for each in self.worst_keys(_WORST_KEYS)}

    def forget_key(self, key: Key) -> None:
        self.worst.pop(repr(_brief(key)), None)

    def worst_keys(self, count: int) -> list[dict[str, Any]]:
        """Any thread may ask."""
        return sorted(self.worst.copy().values(), key=lambda each: -each["loss"])[:count]


def _brief(value: Any) -> Any:
    return value if value is None or isinstance(value, int | float) else str(value)[:_LENGTH]
