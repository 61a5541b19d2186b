"""The arguments and the readable state that the four default learners share."""

from __future__ import annotations

from typing import ClassVar

from streamshift._engine import MAX_FEATURES, MAX_PENDING, Estimator, check_integer


class Mixture(Estimator):
    _forgets: ClassVar[bool]

    def __init__(
        self, *, max_features: int = MAX_FEATURES, max_pending: int = MAX_PENDING, seed: int = 0
    ) -> None:
        self.seed = check_integer("seed", seed)
        super().__init__(max_features, max_pending)  # type: ignore[call-arg]

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's present share of the say. A name starts with the expert's family.

        A classifier may count an expert against a class. The share is then that weight's size.
        """
        names = self._session.state._names()
        sizes = abs(self._session.state.mixer.weights[: len(names)])
        return dict(zip(names, (sizes / sizes.sum()).tolist(), strict=True))
