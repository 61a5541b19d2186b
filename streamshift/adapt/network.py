"""A small network whose hidden features are made alike in both domains."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    SOURCE,
    TARGET,
    Classifier,
    Row,
    Scratch,
    Sizes,
    Traits,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    kernel,
    layer,
    state,
    within,
)
from streamshift._parts.moments import Moments
from streamshift._parts.numerics import clear, clip, softmax
from streamshift._parts.row_moments import is_flag
from streamshift._parts.sample import MAX_WIDTH, Sample, check_memory, width_of
from streamshift._parts.seeds import Draws
from streamshift.adapt import migrations
from streamshift.adapt._network.generators import Generators
from streamshift.adapt._network.layers import DenseLayer
from streamshift.adapt._network.penalties import Critic, RecentFeatures
from streamshift.adapt._rows.replay import Replay

_ALIGNMENTS = ("reversal", "adda", "mmd", "coral", "confusion", "cogan")
_REVERSAL, _ADDA, _MMD, _CORAL, _CONFUSION, _COGAN = range(6)
_TARGET_ROWS = 2000
_FEWEST_TARGET_ROWS = 30
_RATE = 0.01
_MAX_WEIGHT = 10.0
_PAIR_WEIGHT = 0.1
_CONFUSION_WEIGHT = 0.3  # with more, the features shrink until the critic sees nothing


class AlignedNetwork(Classifier):
    """A classifier with one hidden layer, which is trained to look the same in both domains.

    It keeps up to 2,000 rows of each domain and learns by replay, so either may come first. Rows
    with a label are source and the others target, unless `domain` says otherwise. It needs
    thousands of rows, and the same mix of classes in both domains. More than 1,024 features are
    refused.

    Parameters
    ----------
    alignment
        "reversal" turns a domain critic's gradient round (DANN). "adda" leaves the source's
        features alone, and trains a correction for the target's to fool the critic. "mmd" and
        "coral" penalize the distance between the features' kernel means, or their covariances.
        "confusion" pushes the features to where the critic says one half. "cogan" trains coupled
        generators to make up one row in both domains, and gives both versions the same features.
    strength
        The weight of the alignment beside the labels. With 0 it learns from the source only.
    hidden
        The number of hidden units.
    replay
        The steps to take for each row learnt. A step is one labeled row and one target row.
    ramp
        The steps over which the alignment rises from 0, and the rate falls from 0.01 to 0.0017.
    scale
        Whether to standardize the features, both domains alike. Pixels from 0 to 1 need none.
    memory
        How many of the latest target rows to keep. None keeps a uniform sample of all.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.
    seed
        Seeds the first weights and the samples of rows.

    Examples
    --------
    The second feature tells only the domain.

    >>> import numpy as np
    >>> from streamshift import adapt
    >>> random = np.random.default_rng(0)
    >>> source, target = random.normal(size=(2, 1000, 2))
    >>> model = adapt.AlignedNetwork()
    >>> model.learn_many(source, source[:, 0] > 0)
    >>> model.learn_many(target + [0, 3])
    >>> model.predict_one({0: -1.5, 1: 3}), model.predict_one({0: 1.5, 1: 3})
    (False, True)

    References
    ----------
    [^1]: Ganin and Lempitsky, 2015. Unsupervised domain adaptation by backpropagation.
    [^2]: Tzeng, Hoffman, Saenko and Darrell, 2017. Adversarial discriminative domain adaptation.
    [^3]: Long, Cao, Wang and Jordan, 2015. Learning transferable features with deep adaptation
        networks.
    [^4]: Sun and Saenko, 2016. Deep CORAL: correlation alignment for deep domain adaptation.
    [^5]: Tzeng, Hoffman, Darrell and Saenko, 2015. Simultaneous deep transfer across domains and
        tasks.
    [^6]: Liu and Tuzel, 2016. Coupled generative adversarial networks.

    """

    _mutable = ("strength", "replay")
    _traits = Traits(width=MAX_WIDTH)
    _upgrades = migrations.ALIGNED_NETWORK

    def __init__(
        self,
        alignment: str = "reversal",
        *,
        strength: float = 1.0,
        hidden: int = 64,
        replay: int = 8,
        ramp: int = 30_000,
        scale: bool = True,
        memory: int | None = None,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
        seed: int = 0,
    ) -> None:
        self.alignment = check_choice("alignment", alignment, _ALIGNMENTS)
        self.strength = check_number("strength", strength, high=1e3, closed=True)
        self.hidden = check_integer("hidden", hidden, 1, 4096)
        self.replay = check_integer("replay", replay, 1, 1000)
        self.ramp, self.seed = check_integer("ramp", ramp, 1), check_integer("seed", seed)
        self.scale, self.memory = check_flag("scale", scale), check_memory(memory)
        super().__init__(max_features, max_pending)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({"replay": 2}, {"alignment": "mmd", "replay": 2, "scale": False})

    def _build(self, sizes: Sizes) -> Network:
        width, hidden = width_of(sizes), self.hidden
        first, last, critic, shared = Draws.NETWORK.generator(self.seed).spawn(4)
        generates, corrects = self.alignment == "cogan", self.alignment in ("adda", "cogan")
        encoder = Encoder(
            self.scale,
            corrects,
            Moments.build(width, math.inf),
            DenseLayer.build(first.normal(size=(width, hidden))),
            DenseLayer.build(np.zeros((width * corrects, hidden))),
            used=np.zeros(1, np.int64),
            inputs=np.zeros(width),
        )
        rows = min(self.memory or _TARGET_ROWS, _TARGET_ROWS)
        return Network(
            _ALIGNMENTS.index(self.alignment),
            self.strength,
            self.ramp,
            encoder,
            DenseLayer.build(last.normal(0, hidden**-0.5, (sizes.outputs, hidden)).T.copy()),
            Critic.build(hidden, critic),
            RecentFeatures.build(hidden),
            Generators.build(width * generates, hidden, shared, Draws.GENERATORS.random(self.seed)),
            Replay.build(sizes, self.replay, True, self.seed),
            Sample.build(
                sizes, rows, self.memory is not None, Draws.NETWORK_SAMPLE.random(self.seed)
            ),
            steps=np.zeros(1),
        )


@state
class Encoder(NamedTuple):
    """The hidden layer. For ADDA and CoGAN, target rows also get a correction to its sums."""

    scales: bool
    corrects: bool
    moments: Moments
    features: DenseLayer
    correction: DenseLayer
    used: np.ndarray
    inputs: Scratch

    @kernel
    def observe(self, row: Row) -> None:
        """Add a row to the moments, and scale the first weights of its new features."""
        known = self.used[0]
        for run in row.runs():
            for slot in row.slots(run):
                if slot < len(self.inputs):
                    self.moments.add(slot, row.values[slot])
                    self.used[0] = max(self.used[0], slot + 1)
        for slot in range(known, self.used[0]):  # only now is the number of inputs known
            for k in range(len(self.features.biases)):
                self.features.weights[slot, k] /= math.sqrt(self.used[0])

    def input(self, slot: int, value: float) -> float:
        if self.scales and not is_flag(self.moments, slot):
            return self.moments.standardize(slot, value, 3.0) / 2
        return clip(value, -1e6, 1e6)

    @kernel
    def encode(self, row: Row) -> None:
        """Compute the hidden features: the rectified sums of the standardized inputs."""
        clear(self.inputs)
        for run in row.runs():
            for slot in row.slots(run):
                if slot < self.used[0]:
                    self.inputs[slot] = self.input(slot, row.values[slot])
        self.forward(self.corrects and row.domain() == TARGET)

    @kernel
    def forward(self, is_corrected: bool) -> None:
        """Compute the hidden features of `inputs`."""
        self.features.forward(self.inputs, self.used[0])
        if is_corrected:
            self.correction.forward(self.inputs, self.used[0])
            for k in range(len(self.features.outputs)):
                self.features.outputs[k] += self.correction.outputs[k]
        self.features.rectify()

    @kernel
    def descend(self, domain: int, rate: float) -> None:
        """Step against the gradient at the hidden features, in the layer of this domain."""
        self.features.gate()
        layer = self.correction if self.corrects and domain == TARGET else self.features
        for k in range(len(layer.errors)):
            layer.errors[k] = self.features.errors[k]
        layer.descend(self.inputs, self.used[0], rate)

    def _is_sound(self) -> bool:
        return within(self.used, 0, len(self.inputs) + 1)


@layer
class Network(NamedTuple):
    """An encoder, a softmax head, and the stored rows of both domains that train them."""

    alignment: int
    strength: float
    ramp: int
    encoder: Encoder
    head: DenseLayer
    critic: Critic
    recent: RecentFeatures
    generators: Generators
    replay: Replay
    targets: Sample
    steps: np.ndarray  # those that had both domains

    @kernel
    def predict(self, row: Row, out: np.ndarray) -> None:
        """Write softmax(head(encoder(row)))."""
        self.encoder.encode(row)
        self.head.forward(self.encoder.features.outputs, len(self.head.weights))
        for k in range(len(out)):
            out[k] = self.head.outputs[k]
        softmax(out)

    def observe(self, row: Row) -> None:
        self.encoder.observe(row)
        if row.domain() == TARGET:
            self.targets.add(row, 0.0, 1.0)
            self.train()

    def learn(self, row: Row, y: float, w: float) -> None:
        self.replay.add(row, y, w)
        self.train()

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.encoder.observe(row)
        if row.domain() == TARGET:
            self.targets.add(row, 0.0, w)
        self.train()

    @kernel
    def train(self) -> None:
        """Replay pairs of a labeled row and a target row.

        At the progress t from 0 to 1, the rate is 0.01 (1 + 10 t)^-0.75 and the weight of the
        alignment is tanh(5 t), as in Ganin and Lempitsky (2015).
        """
        row, aligns = self.replay.row, self.targets.size() >= _FEWEST_TARGET_ROWS
        for _ in self.replay.turns():
            self.steps[0] += aligns
            progress = min(self.steps[0] / self.ramp, 1.0)
            rate = _RATE * (1 + 10 * progress) ** -0.75
            push = self.strength * math.tanh(5 * progress)
            y, w = self.replay.draw()
            self.classify(row, y, min(w, _MAX_WEIGHT), rate)
            self.align(row.domain(), push if row.domain() == SOURCE else 0.0, rate)
            if push:
                position = self.targets.draw()
                self.targets.recall(position, row, TARGET)
                self.encoder.encode(row)
                self.align(
                    row.domain(), push, rate * min(self.targets.weights[position], _MAX_WEIGHT)
                )
                if self.alignment == _COGAN:
                    self.generate(push, rate)

    def classify(self, row: Row, y: float, w: float, rate: float) -> None:
        """Learn a label in the head, and leave its gradient at the features."""
        head, features, p = self.head, self.encoder.features, self.replay.out
        self.predict(row, p)
        for k in range(len(p)):
            head.errors[k] = w * (p[k] - (k == y))
        head.backward(1.0, features)
        head.descend(features.outputs, len(features.outputs), rate)

    @kernel
    def align(self, domain: int, push: float, rate: float) -> None:
        """Add the alignment's gradient at the features of the present row, and descend."""
        features = self.encoder.features
        if push and self.alignment == _MMD:
            self.recent.match_embeddings(features, domain, push)
        elif push and self.alignment == _CORAL:
            self.recent.match_covariances(features, domain, push)
        elif push and self.alignment == _COGAN:
            self.generators.see(domain, self.encoder.inputs)
            error = self.critic.judge(features) - 1
            self.critic.learn(features, push * error, rate * error)
        elif push:
            p = self.critic.judge(features)
            error = p - (domain == TARGET)
            slope = -error  # up the critic's loss
            if self.alignment == _ADDA:  # down its loss for the wrong domain
                slope = p if domain == TARGET else 0.0
            elif self.alignment == _CONFUSION:  # down the mean of its losses for both
                slope = _CONFUSION_WEIGHT * (p - 0.5)
            self.critic.learn(features, push * slope, rate * error)
        self.encoder.descend(domain, rate)

    @kernel
    def generate(self, push: float, rate: float) -> None:
        """Make up a row in both domains, and pull the target's features to the source's.

        The critic and the encoder learn to doubt such rows, and the generators to fool them.
        """
        generators, encoder, features = self.generators, self.encoder, self.encoder.features
        generators.draw()
        for turn in range(2):
            domain = TARGET if turn else SOURCE
            generators.generate(domain, encoder.inputs)
            encoder.forward(domain == TARGET)
            p = self.critic.judge(features)
            self.critic.learn(features, 1.0, rate * p)
            features.gate()
            generators.feel(p - 1, features, encoder.used[0])
            if domain == TARGET:
                for k in range(len(features.errors)):
                    encoder.correction.errors[k] = features.errors[k]
                generators.feel(p - 1, encoder.correction, encoder.used[0])
            generators.descend(domain, rate)
            for k in range(len(features.errors)):
                gap = (features.outputs[k] - generators.features[k]) * turn
                features.errors[k] = push * (p * features.errors[k] + _PAIR_WEIGHT * gap)
                generators.features[k] = features.outputs[k]
            encoder.descend(domain, rate)
        generators.descend_shared(rate)
