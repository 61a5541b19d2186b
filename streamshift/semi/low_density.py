"""A linear classifier whose boundary moves to where few rows lie."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    Classifier,
    Random,
    Row,
    Scratch,
    Sizes,
    argmax,
    check_flag,
    check_integer,
    check_number,
    kernel,
    layer,
    show,
    state,
)
from streamshift._parts.inputs import VALUE, Inputs, input_shape
from streamshift._parts.labeled_rows import LabeledRows
from streamshift._parts.numerics import clip, softmax
from streamshift._parts.scaler import Scaler
from streamshift._parts.seeds import Draws
from streamshift.semi import losses, migrations
from streamshift.semi.fisher import FisherScaling

_MAX_STEP = 32.0
_MIX_RATE = 0.01
_WAIT = 0.2  # before the ramp, as a share of its length


class LowDensityClassifier(Classifier):
    """Softmax regression that unlabeled rows push away from themselves.

    It suits a handful of labels, in a stream that holds still and has gaps between its classes.
    After each unlabeled row it learns one of its latest 500 labeled rows again.

    Parameters
    ----------
    loss
        The loss on an unlabeled row: "pseudo_label" takes the best class for the label, "entropy"
        is that of the prediction, and "hat" is the transductive SVM's. None leaves only replay.
    strength
        The weight of that loss. At 0, unlabeled rows are ignored.
    balance
        The weight of a term that keeps the predicted mix of classes at that of the labels, so
        that no class swallows the rest. Give 0 if the labels' mix is not the stream's.
    ramp
        The unlabeled rows over which the loss rises to its strength, after a fifth as many.
    scale
        Whether to standardize the features. Give False if they share a unit, as pixels do.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.
    seed
        Seeds the replay.

    Examples
    --------
    Two labels put the boundary at 2, and the unlabeled rows move it into the gap around 0.

    >>> import numpy as np
    >>> from streamshift import semi
    >>> model = semi.LowDensityClassifier()
    >>> model.learn_many(np.array([[-2.0], [6.0]]), ["low", "high"])
    >>> random = np.random.default_rng(0)
    >>> model.learn_many(random.normal(random.choice([-3, 3], (2000, 1))))
    >>> model.predict_one({0: 1.5})
    'high'

    References
    ----------
    [^1]: Lee, 2013. Pseudo-label: the simple and efficient semi-supervised learning method for
        deep neural networks.
    [^2]: Grandvalet and Bengio, 2004. Semi-supervised learning by entropy minimization.
    [^3]: Joachims, 1999. Transductive inference for text classification using support vector
        machines.

    """

    _mutable = ("strength", "balance")
    _upgrades = migrations.LOW_DENSITY

    def __init__(
        self,
        loss: str | None = "entropy",
        *,
        strength: float = 1.0,
        balance: float = 2.0,
        ramp: int = 500,
        scale: bool = True,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
        seed: int = 0,
    ) -> None:
        if not isinstance(loss, str | None) or loss not in losses.LOSSES:
            raise ValueError(
                f'loss must be "pseudo_label", "entropy", "hat" or None, not {show(loss)}.'
            )
        self.loss = loss
        self.strength = check_number("strength", strength, closed=True)
        self.balance = check_number("balance", balance, high=100.0, closed=True)
        self.ramp = check_integer("ramp", ramp)
        self.scale = check_flag("scale", scale)
        self.seed = check_integer("seed", seed)
        super().__init__(max_features, max_pending)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({"ramp": 5}, {"loss": "hat", "ramp": 0, "scale": False})

    def _build(self, sizes: Sizes) -> LowDensity:
        return LowDensity(
            loss=losses.LOSSES.index(self.loss),
            strength=self.strength,
            balance=self.balance,
            ramp=self.ramp,
            model=Softmax.build(sizes, self.scale),
            labeled=LabeledRows.build(sizes),
            random=Draws.LOW_DENSITY.random(self.seed),
            counts=np.zeros(sizes.outputs),
            mix=np.zeros(sizes.outputs),
            unlabeled=np.zeros(1),
        )


@state
class Softmax(NamedTuple):
    """Softmax regression with the step size 1 / |inputs|^2, for any loss."""

    scales: bool
    scaler: Scaler
    fisher: FisherScaling
    inputs: Inputs
    weights: np.ndarray
    p: Scratch
    gradient: Scratch

    @classmethod
    def build(cls, sizes: Sizes, scales: bool) -> Softmax:
        scaler, inputs = Scaler.build(sizes.features * scales), Inputs.build(sizes.features)
        weights = np.zeros((sizes.outputs, *input_shape(sizes.features)))
        p, gradient = np.zeros(sizes.outputs), np.zeros(sizes.outputs)
        return cls(scales, scaler, FisherScaling.build(sizes), inputs, weights, p, gradient)

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the statistics of the features."""
        if self.scales:
            self.scaler.observe(row)

    @kernel
    def infer(self, row: Row) -> None:
        """Read a row into `inputs`, and write softmax(weights inputs) to `p`."""
        if self.scales:
            self.scaler.transform(row, self.inputs, True)
            for run in row.runs():
                for slot in row.slots(run):
                    factor = self.fisher.factor(slot, self.scaler.moments.variance[slot])
                    self.inputs.values[VALUE, slot + 1] *= factor
        else:
            self.inputs.copy(row, True)
        for k in range(len(self.p)):
            self.p[k] = self.inputs.dot(self.weights[k])
        softmax(self.p)

    @kernel
    def descend(self, w: float) -> None:
        """Take weights -= w * outer(gradient, x) / |x|^2, at the row x that was last inferred."""
        inputs = self.inputs
        step = min(w, _MAX_STEP) / inputs.dot(inputs.values)
        for k in range(len(self.p)):
            gain = step * self.gradient[k]
            for run in inputs.runs():
                plane, columns = inputs.run(run)
                for j in columns:
                    self.weights[k, plane, j] -= gain * inputs.values[plane, j]

    def learn(self, row: Row, label: int, w: float) -> None:
        self.infer(row)
        losses.cross_entropy(self.p, label, self.gradient)
        self.descend(w)


@layer
class LowDensity(NamedTuple):
    """Descends the log loss on labeled rows, and one of `losses` on the others."""

    loss: int
    strength: float
    balance: float
    ramp: int
    model: Softmax
    labeled: LabeledRows
    random: Random
    counts: np.ndarray  # the weight of each class's labels
    mix: np.ndarray  # the recent mean of the probabilities on unlabeled rows
    unlabeled: np.ndarray  # the rows since there were two classes

    def predict(self, row: Row, out: np.ndarray) -> None:
        self.model.infer(row)
        for k in range(len(out)):
            out[k] = self.model.p[k]

    def observe(self, row: Row) -> None:
        self.model.observe(row)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.model.fisher.learn(row, int(y))
        self.model.learn(row, int(y), w)
        self.labeled.add(row, int(y), w)
        self.counts[int(y)] += w

    def learn_unlabeled(self, row: Row, w: float) -> None:
        if not self.strength:
            return
        self.model.observe(row)
        if not self.knows_two_classes():
            return
        if self.loss != losses.NO_LOSS:
            self.push(row, w)
        labeled, position = self.labeled, self.random.below(self.labeled.ring.size())
        labeled.recall(position)
        self.model.learn(labeled.row, labeled.labels[position], labeled.weights[position])

    def knows_two_classes(self) -> bool:
        known = 0
        for k in range(len(self.counts)):
            known += self.counts[k] > 0
        return known > 1

    def push(self, row: Row, w: float) -> None:
        """Take a step on the unlabeled loss."""
        p, gradient = self.model.p, self.model.gradient
        self.model.infer(row)
        self.unlabeled[0] = rows = self.unlabeled[0] + 1
        for k in range(len(p)):
            self.mix[k] += max(1 / rows, _MIX_RATE) * (p[k] - self.mix[k])
        if self.loss == losses.PSEUDO_LABEL:
            losses.cross_entropy(p, argmax(p), gradient)
        elif self.loss == losses.ENTROPY:
            losses.entropy(p, gradient)
        else:
            losses.hat(p, gradient)
        losses.add_balance(p, self.mix, self.counts, self.balance, gradient)
        rise = clip(rows / self.ramp - _WAIT, 0.0, 1.0) if self.ramp else 1.0
        self.model.descend(rise * self.strength * w)
