"""Step-size rules side by side in the Black and White world."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamshift import evaluate, tracking
from streamshift._engine import check_integer, show
from streamshift._parts.linear import Step
from streamshift.worlds.black_and_white import BlackAndWhite

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIXED_STEPS = {
    f"step {size:g}" if size >= 1 else f"step 1/{1 / size:g}": size
    for size in (2.0**power for power in range(-4, 7))
}
CONVERGING = "converging"
MAX_LOOKS, MAX_RUNS = 10_000_000, 10_000
_STEPS: dict[str, Step] = {
    **{name: tracking.Constant(size) for name, size in FIXED_STEPS.items()},
    "IDBD": tracking.IDBD(),
    "Autostep": tracking.Autostep(),
    CONVERGING: tracking.Decaying(4.0),
}
_STRETCH = 200  # looks
_CONTROL_RUNS = 2


class Score(NamedTuple):
    """One learner's means over the runs of a sweep.

    Attributes
    ----------
    loss
        The log loss over the second half of a run.
    standard_error
        Of the loss, or NaN if there was only one run.
    shuffled_loss
        The loss on the same colors in random order, over the first two runs.
    last_step
        The step size at the end of a run.

    """

    loss: float
    standard_error: float
    shuffled_loss: float
    last_step: float


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """The outcome of `sweep`. Print it for a table.

    Attributes
    ----------
    world, looks, runs
        The settings that it ran with.
    scores
        By learner: "step 1/16" to "step 64", "IDBD", "Autostep" and "converging".
    colors, predictions
        The 200 looks that follow the first run, and each learner's probabilities of black for them.

    Examples
    --------
    >>> from streamshift import worlds
    >>> sweep = worlds.sweep(looks=4000, runs=1)
    >>> sweep.scores[sweep.best].loss < sweep.scores["converging"].loss
    True

    """

    world: BlackAndWhite
    looks: int
    runs: int
    scores: dict[str, Score]
    colors: np.ndarray
    predictions: dict[str, np.ndarray]

    @property
    def best(self) -> str:
        """The name of the fixed step with the least loss."""
        return min(FIXED_STEPS, key=lambda name: self.scores[name].loss)

    @property
    def verdict(self) -> str:
        """The best fixed step against the converging learner, in a sentence."""
        best, converging = self.scores[self.best].loss, self.scores[CONVERGING].loss
        if round(best, 3) >= round(converging, 3):
            return (
                f"Tracking gains nothing here: the converging learner has a log loss of "
                f"{converging:.3f}, and the best fixed step {best:.3f}."
            )
        return (
            f"Tracking at {self.best} has a log loss of {best:.3f}, "
            f"where the converging learner has {converging:.3f}."
        )

    def __repr__(self) -> str:
        lines = [f"{name:<12}{a:>9}{b:>11}{c:>11}" for name, a, b, c in self._table()]
        return "\n".join([f"Black and White: {self._settings()}", *lines, "", self.verdict])

    def plot(self) -> Figure:
        """Draw the loss against the step size, and a stretch of predictions over the colors."""
        from streamshift._plotting import stack
        from streamshift.worlds.plots import panels

        return stack(panels(self))

    def _settings(self) -> str:
        return (
            f"{self.world.size:,} places, look probability {self.world.look_probability:g}, "
            f"{self.runs:,} run{'s' * (self.runs > 1)} of {self.looks:,} looks, "
            f"seed {self.world.seed}"
        )

    def _table(self) -> list[list[str]]:
        rows = [
            [name, f"{score.loss:.3f}", f"{score.shuffled_loss:.3f}", f"{score.last_step:.3g}"]
            for name, score in self.scores.items()
        ]
        return [["learner", "log loss", "shuffled", "last step"], *rows]


def sweep(
    world: BlackAndWhite | None = None,
    *,
    looks: int = 200_000,
    runs: int = 10,
    progress: Callable[[int, int], object] | None = None,
) -> Sweep:
    """Score `LinearClassifier` with fixed steps, IDBD, Autostep and a step that decays as 4 / t.

    All learners see the same runs. As a control they also see the colors shuffled, which leaves
    nothing to track.

    Parameters
    ----------
    world
        By default, `BlackAndWhite()`. Its seed gives every run.
    looks
        The length of a run, from 2 to 10,000,000. Only its second half is scored.
    runs
        How many runs to average, up to 10,000.
    progress
        Called with the runs done and their total.

    Examples
    --------
    >>> from streamshift import worlds
    >>> worlds.sweep(looks=20_000, runs=2).best
    'step 4'

    """
    if not isinstance(world, BlackAndWhite | None):
        raise TypeError(f"world must be a BlackAndWhite, not {show(world)}.")
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of (done, total), not {show(progress)}.")
    world = world or BlackAndWhite()
    looks, runs = check_integer("looks", looks, 2), check_integer("runs", runs, 1)
    if looks > MAX_LOOKS or runs > MAX_RUNS:
        raise ValueError(f"A sweep has at most {MAX_RUNS:,} runs of {MAX_LOOKS:,} looks.")

    random = np.random.default_rng(world.seed)
    trials: dict[str, list[_Trial]] = {name: [] for name in _STEPS}
    controls: dict[str, list[_Trial]] = {name: [] for name in _STEPS}
    stretch = world._colors(looks + _STRETCH)[looks:]
    for run in range(runs):
        colors = world._colors(looks, run)
        shuffled = random.permutation(colors)
        for name, step in _STEPS.items():
            trials[name].append(_run(step, colors, [] if run else stretch.tolist()))
            if run < _CONTROL_RUNS:
                controls[name].append(_run(step, shuffled, []))
        if progress:
            progress(run + 1, runs)
    scores = {name: _score(trials[name], controls[name]) for name in _STEPS}
    predictions = {name: np.array(trials[name][0].predictions) for name in _STEPS}
    return Sweep(world, looks, runs, scores, stretch, predictions)


class _Trial(NamedTuple):
    loss: float
    last_step: float
    predictions: list[float]


def _run(step: Step, colors: np.ndarray, stretch: list[bool]) -> _Trial:
    """Score a new learner on the second half of some colors, and then watch it for a stretch."""
    model = tracking.LinearClassifier(step, scale=False, intercept=False)
    ones, half = np.ones((len(colors), 1)), len(colors) // 2
    model.learn_many(ones[:half], colors[:half])
    result = evaluate.prequential((ones[half:], colors[half:]), model, keep_predictions=False)
    trial = _Trial(result.metrics["log_loss"], model.step_sizes[0], [])
    for is_black in stretch:
        trial.predictions.append(model.predict_proba_one({0: 1.0})[True])
        model.learn_one({0: 1.0}, is_black)
    return trial


def _score(trials: list[_Trial], controls: list[_Trial]) -> Score:
    losses = np.array([trial.loss for trial in trials])
    return Score(
        loss=float(losses.mean()),
        standard_error=math.sqrt(losses.var() / (len(losses) - 1)) if trials[1:] else math.nan,
        shuffled_loss=float(np.mean([control.loss for control in controls])),
        last_step=float(np.mean([trial.last_step for trial in trials])),
    )
