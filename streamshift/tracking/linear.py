"""Linear learners with a choice of step-size rule."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    Cells,
    Classifier,
    Explainable,
    Features,
    Regressor,
    Sizes,
    Traits,
    check_flag,
    show,
)
from streamshift._parts.inputs import PRESENCE, VALUE
from streamshift._parts.linear import LeastSquares, Linear, Logistic, Step
from streamshift._parts.moments import Moments
from streamshift._parts.scaler import MEMORY
from streamshift._parts.typical_rows import rows_like, rows_like_scaled
from streamshift.tracking.autostep import Autostep
from streamshift.tracking.idbd import IDBD
from streamshift.tracking.steps import Constant, Decaying


class _LinearModel(Explainable):
    """The arguments of both linear learners, and their weights in the user's units."""

    _mutable: ClassVar[tuple[str, ...]] = ("step",)

    def __init__(
        self,
        step: Step | None = None,
        *,
        scale: bool = True,
        intercept: bool = True,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
    ) -> None:
        if not isinstance(step, Step | None):
            raise TypeError(
                f"step must be Constant(size), Decaying(size), IDBD() or Autostep() from "
                f"streamshift.tracking, not {show(step)}."
            )
        self.step = step or Autostep()
        self._traits = Traits(fixed_steps=isinstance(step, Constant | Decaying))
        self.scale = check_flag("scale", scale)
        vars(self)["intercept"] = check_flag("intercept", intercept)
        super().__init__(max_features, max_pending)  # type: ignore[call-arg]

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({}, {"step": IDBD()}, {"step": Constant(0.01), "scale": False})

    @property
    def intercept(self) -> Any:
        """The learnt intercept, as River names it. It is the same as `bias`."""
        return self.bias  # type: ignore[attr-defined]

    def _get_params(self) -> dict[str, Any]:
        return super()._get_params() | {"intercept": vars(self)["intercept"]}

    def debug_one(self, x: Features, decimals: int = 5) -> str:
        """Give a table of what each feature adds to the answer, or to its log odds.

        With over two classes, it is about the score of the class that is predicted.
        """
        from streamshift.tracking.debugging import contributions_table

        with self._visit(x) as row:
            return contributions_table(row, self._space.features, *self._terms(x), decimals)

    def _terms(self, x: Features) -> tuple[dict[Hashable, float], float, float]:
        """Give the weights, the bias and the score of the row that is being visited."""
        return self.weights, self.bias, float(self._outputs(x)[0])  # type: ignore[attr-defined]

    def _typical_rows(self) -> Iterator[Cells]:
        features = self._space.features
        if self.scale:
            return rows_like_scaled(features, self._state.linear.scaler)
        # It measures nothing, so it takes its numbers to be standardized already.
        moments = Moments.build(len(features.keys), MEMORY)
        moments.variance[:] = moments.inverse[:] = 1
        counts = [len(features.categories.get(name, [name])) for name, _ in features.keys]
        return rows_like(features, moments, 1 / np.array(counts))

    def _rows_seen(self) -> int:
        return int(self._state.linear.scaler.rows[0]) or super()._rows_seen()

    def _score(self, output: int) -> float:
        self._state.linear.read(self._space.row)
        return float(self._state.linear.score(output))

    def _linear(self, sizes: Sizes, outputs: int) -> Linear:
        return Linear.build(sizes.features, outputs, self.step, self.scale, vars(self)["intercept"])

    def _by_name(self, values: Any) -> dict[Hashable, float]:
        names = self._space.features.names()
        return dict(zip(names, map(float, values), strict=False))

    def _line(self, output: int) -> tuple[np.ndarray, float]:
        """Give the slopes and offset of a score, over features as the user gives them."""
        linear = self._state.linear
        weights, scaler = linear.weights[output], linear.scaler
        if not self.scale:
            return weights[VALUE, 1:], weights[VALUE, 0]
        mean, varies = scaler.moments.mean, scaler.moments.inverse > 0
        presence = weights[PRESENCE, 1:] * scaler.presence
        slopes = weights[VALUE, 1:] * scaler.moments.inverse * scaler.value_weight
        offset = weights[VALUE, 0] + (presence - slopes * mean)[varies].sum()
        # A feature with only one value, such as a category, acts through its presence.
        np.divide(presence, mean, out=slopes, where=~varies & (mean != 0))
        return slopes, offset

    def _step_sizes(self, output: int) -> dict[Hashable, float]:
        linear = self._state.linear
        constant = linear.scaler.moments.inverse == 0
        return self._by_name(
            linear.rule.step(output, PRESENCE if self.scale and constant[slot] else VALUE, slot + 1)
            for slot in range(self._space.sizes.features)
        )


class LinearClassifier(_LinearModel, Classifier):
    """Logistic regression, or softmax regression once there are more than two classes.

    With `scale=False`, `intercept=False` and `Constant(a)`, it is plain logistic SGD on two
    classes: w += a (y - p) x.

    Parameters
    ----------
    step
        The step-size rule: `Constant`, `Decaying`, `IDBD` or, by default, `Autostep`.
    scale
        Whether to standardize the features with running statistics.
    intercept
        Whether to add a constant input.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.

    Examples
    --------
    >>> from river import datasets
    >>> from streamshift import evaluate, tracking
    >>> model = tracking.LinearClassifier()
    >>> result = evaluate.prequential(datasets.Phishing(), model)
    >>> round(result.metrics["accuracy"], 2)
    0.9
    >>> model.weights["https"] < 0  # it speaks against phishing
    True

    """

    def _build(self, sizes: Sizes) -> Logistic:
        outputs = max(sizes.outputs, 2)
        return Logistic(self._linear(sizes, outputs), np.zeros(outputs))

    @property
    def weights(self) -> dict[Any, Any]:
        """Each feature's weight in its own units. A category's key is `(feature, value)`.

        With two classes they give the log odds of the greater label. With more, there is a dict
        of weights for each class.
        """
        return self._by_class(lambda output, sign: self._by_name(sign * self._line(output)[0]))

    @property
    def bias(self) -> Any:
        """What is added to the weighted features of a full row, by class if there are over two."""
        return self._by_class(lambda output, sign: float(sign * self._line(output)[1]))

    @property
    def step_sizes(self) -> dict[Any, Any]:
        """The present step size of each weight."""
        return self._by_class(lambda output, sign: self._step_sizes(output))

    def _terms(self, x: Features) -> tuple[dict[Hashable, float], float, float]:
        terms = self.weights, self.bias, self._by_class(lambda k, sign: sign * self._score(k))
        if len(self.classes) > 2:
            label = max(self.classes, key=terms[2].get)
            terms = terms[0][label], terms[1][label], terms[2][label]
        return terms

    def _by_class(self, read: Callable[[int, int], Any]) -> Any:
        labels = self._space.targets.labels
        if len(labels) > 2:
            return {label: read(labels.index(label), 1) for label in self.classes}
        if len(labels) == 2:
            return read(1, 1 if labels[1] == self.classes[1] else -1)
        return read(1, 1 if labels in ([0], [-1]) else -1)


class LinearRegressor(_LinearModel, Regressor):
    """Linear regression on the squared error.

    Parameters
    ----------
    step
        The step-size rule: `Constant`, `Decaying`, `IDBD` or, by default, `Autostep`.
    scale
        Whether to standardize the features and the label with running statistics.
    intercept
        Whether to add a constant input. Scaling centers the data even without one.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.LinearRegressor()
    >>> for minute in range(5000):
    ...     km = minute % 17
    ...     model.learn_one({"km": km}, 2.5 * km + 4)
    >>> round(model.weights["km"], 2), round(model.bias, 2)
    (2.5, 4.0)

    """

    def _build(self, sizes: Sizes) -> LeastSquares:
        return LeastSquares(self._linear(sizes, 1), Moments.build(1, MEMORY))

    @property
    def weights(self) -> dict[Hashable, float]:
        """Each feature's weight in its own units. A category's key is `(feature, value)`."""
        return self._by_name(self._label_line()[0] * self._line(0)[0])

    @property
    def bias(self) -> float:
        """What is added to the weighted features of a full row."""
        unit, origin = self._label_line()
        return float(origin + unit * self._line(0)[1])

    @property
    def step_sizes(self) -> dict[Hashable, float]:
        """The present step size of each weight."""
        return self._step_sizes(0)

    def _label_line(self) -> tuple[float, float]:
        label = self._state.label
        return (label.deviation(0), label.mean[0]) if self.scale else (1.0, 0.0)
