"""The default regressor, and its twin that does not forget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streamshift._engine import Note, Regressor, Row, Sizes, layer
from streamshift._parts.moments import WILD, Moments
from streamshift._parts.numerics import clip
from streamshift._parts.typical_rows import RecentRows
from streamshift.tracking import migrations
from streamshift.tracking.boosting.settings import Boosting
from streamshift.tracking.breaks import BreakDetector
from streamshift.tracking.experts import Experts, Place, Recipe
from streamshift.tracking.forest import TreeRecipe
from streamshift.tracking.label_range import LabelRange
from streamshift.tracking.lateness import Lateness
from streamshift.tracking.mixer import MAX_ROW_WEIGHT, Mixer
from streamshift.tracking.mixture import MixtureOfExperts
from streamshift.tracking.persistence import Persistence, RepeatShare
from streamshift.tracking.refiner import REFINED, REPEATED, Refiner

_BALANCED = Recipe(
    softmax=False,
    steps=(0.001, 0.004, 0.016, 0.06, 0.12, 0.25, 0.5, 1.0),
    process_noises=(1e-7, 1e-5, 1e-3),
    filter_inputs=200,
    neighbor_window=1000,
    neighbor_rows=1000,
    neighbor_smoothing=0.0,
    forest=TreeRecipe(smallest_split=5, sample=128, tries=4, leaf_memory=8.0, lifetime=1.0),
    boosting=Boosting(32_000, trees=100, doublings=2, depth=6, rate=0.25, sample=4096, budget=15e3),
)
_RECIPES = {
    "fast": _BALANCED._replace(
        process_noises=(1e-5,),
        filter_inputs=32,
        neighbor_window=64,
        neighbor_rows=64,
        forest=_BALANCED.forest._replace(is_on=False),
        boosting=_BALANCED.boosting._replace(rows=0),
    ),
    "balanced": _BALANCED,
    "best": _BALANCED._replace(
        boosting=Boosting(64_000, 200, 2, depth=7, rate=0.2, sample=16_384, budget=1e5),
    ),
}
_MIXING_RATE = 0.1
_ERROR_MEMORY = 200.0
_MAX_LOSS = 10.0
_USUAL = 6.0  # deviations


class _MixtureRegressor(MixtureOfExperts, Regressor):
    _recipes = _RECIPES

    def _build(self, sizes: Sizes) -> NumberMixture:
        forgets, features = self._forgets, sizes.features + 1
        recipe, slots = _RECIPES[self.effort], self._space.features.slots
        experts = Experts.build(sizes._replace(features=features), recipe, forgets, self.seed)
        names = experts._names() + ["last label"] * forgets
        refiner = Refiner.build(sizes, slots, recipe.boosting, False, forgets, self.seed)
        return NumberMixture(
            forgets,
            Row.build(features),
            experts,
            Place.of("last label", names),
            Mixer.build(len(names), sizes, _MIXING_RATE, forgets),
            label=Moments.build(1, experts.scaler.moments.memory),
            persistence=Persistence.build(),
            last=np.zeros(1),
            last_at_arrival=np.zeros(sizes.lines),
            typical_error=np.zeros(1),
            refiner=refiner,
            repeat=RepeatShare.build(),
            lateness=Lateness.build(sizes, len(names) + refiner.stages.shape[1]),
            bounds=LabelRange.build(),
            breaks=BreakDetector.build(),
            recent_rows=RecentRows.build(sizes),
        )

    def _check(self) -> None:
        """Begin anew after a break: what was learnt on the old scale would mislead for long."""
        if self._state.alerts():
            patience = self._state.breaks.patience[0]
            self._restart()
            self._state.breaks.patience[0] = 2 * patience


class TrackingRegressor(_MixtureRegressor):
    """The default regressor for data that drifts. It needs no scaler and no rate.

    Eight linear models, three Kalman filters, three nearest-neighbor rules, three rolling forests
    and the last label forget at different speeds, and a mixer follows whichever have the least
    absolute error at present. The last label is also an input. Boosted trees then take as much
    of the say as they earn, and a model of free text adds to it.

    Parameters
    ----------
    effort
        "fast" takes a few microseconds an event, and makes small models. "best" may cost five
        times as much as "balanced".
    max_features
        How many numeric features and categories to keep. Then the least recently used give way.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.
    seed
        Seeds the trees.

    Examples
    --------
    >>> import random
    >>> from streamshift import tracking
    >>> chance, model = random.Random(0), tracking.TrackingRegressor()
    >>> for trip in range(1000):
    ...     km, fare_per_km = chance.uniform(1, 20), 2 if trip < 800 else 3
    ...     model.learn_one({"km": km}, fare_per_km * km)
    >>> round(model.predict_one({"km": 10}))
    30

    """

    _forgets = True
    _upgrades = migrations.TRACKING_REGRESSOR


class ConvergingRegressor(_MixtureRegressor):
    """`TrackingRegressor` with forgetting switched off, and with the same arguments.

    Its steps decay, its filter has no process noise, its neighbors and trees use a uniform sample
    of the whole past, and it pays no heed to the last label. Where the order of the rows means
    nothing, it is the better of the two.

    Examples
    --------
    >>> from streamshift import tracking
    >>> model = tracking.ConvergingRegressor()
    >>> for trip in range(1000):
    ...     model.learn_one({"km": trip % 20}, 2 * (trip % 20))
    >>> round(model.predict_one({"km": 10}))
    20

    """

    _forgets = False
    _upgrades = migrations.CONVERGING_REGRESSOR


@layer
class NumberMixture(NamedTuple):
    """Linear experts learn the label's z-score, and trees its change from a baseline.

    The baseline lies between the mean and the last label, as labels have proved to persist.
    All wait until the label has varied: only then is there a scale to tell a wild one by.
    """

    forgets: bool
    row: Row  # the last label in slot 0, then the features
    experts: Experts
    last_label_place: Place
    mixer: Mixer
    label: Moments
    persistence: Persistence
    last: np.ndarray
    last_at_arrival: Note
    typical_error: np.ndarray
    refiner: Refiner
    repeat: RepeatShare
    lateness: Lateness
    bounds: LabelRange
    breaks: BreakDetector
    recent_rows: RecentRows

    def _names(self) -> list[str]:
        return self.experts._names() + ["last label"] * self.forgets

    def extend(self, row: Row) -> float:
        """Copy a row behind the last label that it had, and give the trees' baseline."""
        last, baseline = self.last_at_arrival[row.line()], self.label.mean[0]
        if not math.isnan(last):
            self.row.put(0, last)
            baseline += self.persistence.share() * (last - baseline)
        for run in row.runs():
            for slot in row.slots(run):
                self.row.put(slot + 1, row.values[slot])
        self.row.seal()
        return baseline

    def predict(self, row: Row, out: np.ndarray) -> None:
        places, answers = self.experts.places, self.mixer.answers[row.line()]
        has_last = self.forgets and self.label.counts[0] > 0
        self.last_at_arrival[row.line()] = self.last[0] if has_last else math.nan
        baseline = self.extend(row)
        self.experts.predict(self.row, answers)
        for expert in range(len(answers)):
            answer = answers[expert, 0]
            if self.last_label_place.holds(expert) or not self.label.inverse[0]:
                answer = self.last[0] if has_last else baseline
            elif places.linear.holds(expert) or places.kalman.holds(expert):
                answer = self.label.mean[0] + self.label.deviation(0) * answer
            elif places.forest.holds(expert):
                answer += baseline
            answers[expert, 0] = self.tame(answer)
        self.mixer.blend(answers, out)
        self.refiner.predict(row, self.label.deviation(0), out)
        stages = self.refiner.stages[row.line()]
        stages[REFINED, 0] = self.bounds.clip(out[0])
        stages[REPEATED, 0] = self.untamed() if has_last else stages[REFINED, 0]
        out[0] = self.repeat.mix(stages[REFINED, 0], stages[REPEATED, 0])
        self.lateness.note(row, answers, stages)

    def observe(self, row: Row) -> None:
        self.extend(row)
        self.lateness.observe(row)
        self.experts.observe(self.row)
        self.refiner.trees.observe(row)
        self.recent_rows.observe(row)

    def alerts(self) -> bool:
        return self.forgets and self.breaks.has_broken()

    def learn(self, row: Row, y: float, w: float) -> None:
        answers, stages = self.mixer.answers[row.line()], self.refiner.stages[row.line()]
        judgment = self.lateness.recall(row, answers, stages)
        self.bounds.learn(y)
        self.breaks.learn(y, self.label)
        self.label.add(0, y)
        y = self.tame(y)
        if judgment:
            self.judge(answers, y, w * judgment)
        self.last[0] = y
        if self.label.inverse[0]:
            change, score = self.gap(y, self.extend(row)), self.label.standardize(0, y, WILD)
            self.experts.learn(self.row, 0, y, score, change, w)
            self.refiner.learn(row, self.label.deviation(0), y, w, judgment)
            if judgment and self.forgets:
                answer, repeated = (
                    self.near(stages[REFINED, 0], y),
                    self.near(stages[REPEATED, 0], y),
                )
                self.repeat.learn(answer, repeated, y, min(w * judgment, MAX_ROW_WEIGHT))
            last = self.last_at_arrival[row.line()]
            if not math.isnan(last):
                before = self.label.standardize(0, last, _USUAL)
                self.persistence.learn(before, clip(score, -_USUAL, _USUAL))

    def tame(self, y: float) -> float:
        """Pull a wild value in. The last label widens the range, so a lasting jump is followed."""
        mean, reach = self.label.mean[0], self.label.reach(0)
        return clip(y, min(mean, self.last[0]) - reach, max(mean, self.last[0]) + reach)

    def untamed(self) -> float:
        """Give the last label nearly as it came: on a series that persists, a jump is real."""
        reach = WILD * self.label.reach(0)
        return clip(self.breaks.last[0], self.last[0] - reach, self.last[0] + reach)

    def gap(self, y: float, guess: float) -> float:
        """Give a bounded difference: a guess may stem from a label too early to be tamed."""
        return clip(y - guess, -self.label.reach(0), self.label.reach(0))

    def near(self, guess: float, y: float) -> float:
        return y - self.gap(y, guess)

    def judge(self, answers: np.ndarray, y: float, w: float) -> None:
        blend = 0.0
        for expert in range(len(answers)):
            blend += self.mixer.weights[expert] * answers[expert, 0]
        typical = self.typical_error[0]
        if self.label.inverse[0]:
            rate = 1 / min(self.experts.neighbors.memory.added[0] + 1, _ERROR_MEMORY)
            self.typical_error[0] = typical = typical + rate * (abs(self.gap(y, blend)) - typical)
        for expert in range(len(answers)):
            error = abs(answers[expert, 0] - y)
            self.mixer.losses[expert] = min(error / max(typical, 1e-300), _MAX_LOSS)
        self.mixer.learn(w)
