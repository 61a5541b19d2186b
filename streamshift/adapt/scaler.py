"""Standardizing each domain by its own statistics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from streamshift._engine import (
    Row,
    Sizes,
    check_flag,
)
from streamshift._parts.sample import check_memory
from streamshift.adapt._alignment.mapping import DomainScores, MappedModel, Transforming
from streamshift.tracking import LinearClassifier


class DomainScaler(Transforming):
    """Gives a model each domain's z-scores by that domain's own statistics. For both tasks.

    It undoes a change of offset or gain, as when a sensor ages, and is the first thing to try.
    It does harm when the mean moved because the classes did. Categories pass through. Rows with
    a label are source and the others target, unless `domain` says otherwise. Predicting teaches
    nothing, so give it target rows with `learn_one(x)`.

    Parameters
    ----------
    model
        A classifier or regressor, ours or River's.
    scale
        Whether to divide by the deviation, or only to center, as suits pixels.
    memory
        About how many rows the target's statistics cover. None means all.
    seed
        Seeds the repeats of a weighted row, for a River model that takes no weights.

    Examples
    --------
    >>> from streamshift import adapt, tracking
    >>> model = adapt.DomainScaler(tracking.LinearClassifier())
    >>> for hour in range(500):
    ...     celsius = hour * 7 % 30
    ...     model.learn_one({"temperature": celsius}, "warm" if celsius > 15 else "cold")
    ...     model.learn_one({"temperature": 32 + 1.8 * celsius})
    >>> model.predict_one({"temperature": 41})
    'cold'

    """

    def __init__(
        self, model: Any, *, scale: bool = True, memory: int | None = None, seed: int = 0
    ) -> None:
        self.scale, self.memory = check_flag("scale", scale), check_memory(memory)
        super().__init__(model, seed)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LinearClassifier()}

    def _build(self, sizes: Sizes) -> MappedModel:
        scores = DomainScores.build(sizes, self.scale, self.memory)
        return MappedModel(self._base(), scores, Row.build(sizes.features, sizes.texts))
