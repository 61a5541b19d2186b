"""Step-size rules side by side in one world."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from river import base

from streamshift import evaluate, tracking
from streamshift._engine import check_integer, last_step
from streamshift._parts.seeds import Draws
from streamshift.evaluate.comparison import infer_task
from streamshift.evaluate.scoring.values import discount_of
from streamshift.worlds.black_and_white import BlackAndWhite
from streamshift.worlds.experiments import Experiment, experiment
from streamshift.worlds.runs import make_world, read_stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _steps(powers: range) -> dict[str, float]:
    return {f"step {2**n}" if n >= 0 else f"step 1/{2**-n}": 2.0**n for n in powers}


FIXED_STEPS, _SMALLER_STEPS = _steps(range(-4, 7)), _steps(range(-10, 1))
CONVERGING = "converging"
MAX_LOOKS, _RING_LOOKS = 10_000_000, 200_000
_STRETCH = 200  # looks
_CONTROL_RUNS = 2


class Score(NamedTuple):
    """One learner's means over the runs of a sweep.

    Attributes
    ----------
    loss
        The log loss or the squared error over the second half of a run.
    standard_error
        Of the loss, or NaN if there was only one run.
    shuffled_loss
        The loss on the same rows in random order, over the first two runs; NaN for `TD`.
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
        By learner: fixed steps such as "step 1/16", "IDBD" and "Autostep" or "Swift", and
        "converging".
    colors, predictions
        In the Black and White world, the 200 looks that follow the first run, and each learner's
        probabilities of black for them.
    study
        The `Experiment` behind it, with the learning curves.

    Examples
    --------
    >>> from streamshift import worlds
    >>> sweep = worlds.sweep(looks=4000, runs=1)
    >>> sweep.scores[sweep.best].loss < sweep.scores["converging"].loss
    True

    """

    world: Any
    looks: int
    runs: int
    scores: dict[str, Score]
    colors: np.ndarray | None
    predictions: dict[str, np.ndarray]
    study: Experiment | None = None

    @property
    def best(self) -> str:
        """The name of the fixed step with the least loss."""
        return min(self._fixed_steps(), key=lambda name: self.scores[name].loss)

    @property
    def verdict(self) -> str:
        """The best fixed step against the converging learner, in a sentence."""
        best, converging = (
            self._format(self.scores[name].loss) for name in (self.best, CONVERGING)
        )
        loss = "a log loss" if self._loss_name() == "log loss" else "an MSE"
        if best == converging or self.scores[self.best].loss > self.scores[CONVERGING].loss:
            return (
                f"Tracking gains nothing here: the converging learner has {loss} of {converging}, "
                f"and the best fixed step {best}."
            )
        return (
            f"Tracking at {self.best} has {loss} of {best}, "
            f"where the converging learner has {converging}."
        )

    def __repr__(self) -> str:
        lines = [f"{name:<12}{a:>9}{b:>11}{c:>11}" for name, a, b, c in self._table()]
        title = "A sweep" if self.colors is None else "Black and White"
        return "\n".join([f"{title}: {self._settings()}", *lines, "", self.verdict])

    def plot(self) -> Figure:
        """Draw the loss against the step size, and a stretch of predictions over the colors."""
        from streamshift._plotting import stack
        from streamshift.worlds.plots import panels

        return stack(panels(self))

    def _fixed_steps(self) -> dict[str, float]:
        return _SMALLER_STEPS if self.colors is None else FIXED_STEPS

    def _loss_name(self) -> str:
        return self.study._name() if self.study else "log loss"

    def _format(self, loss: float) -> str:
        if math.isnan(loss):
            return ""
        return f"{loss:.3f}" if self._loss_name() == "log loss" else f"{loss:.4g}"

    def _settings(self) -> str:
        runs = f"{self.runs:,} run{'s' * (self.runs > 1)} of {self.looks:,}"
        if self.colors is None:
            return f"{runs} steps"
        ring = f"{self.world.size:,} places, look probability {self.world.look_probability:g}"
        return f"{ring}, {runs} looks, seed {self.world.seed}"

    def _table(self) -> list[list[str]]:
        rows = [
            [
                name,
                self._format(score.loss),
                self._format(score.shuffled_loss),
                f"{score.last_step:.3g}",
            ]
            for name, score in self.scores.items()
        ]
        return [["learner", self._loss_name(), "shuffled", "last step"], *rows]


def sweep(
    world: Any = None,
    learner: Callable[[Any], Any] | None = None,
    *,
    looks: int | None = None,
    runs: int = 10,
    progress: Callable[[int, int], object] | None = None,
) -> Sweep:
    """Run an `experiment` on one learner with fixed steps, learnt ones and one that decays.

    As a control the learners also see the rows shuffled, which leaves nothing to track. The second
    half of each run is scored.

    Parameters
    ----------
    world
        As for `experiment`, but no environment. By default it is `BlackAndWhite()`, whose own seed
        gives every run.
    learner
        A function from a step to a model. By default it is `LinearClassifier`, `LinearRegressor`
        or, if rows are marked `done`, `TD`, with the steps 1/1024 to 1. In the Black and White
        world it has one weight, and the steps 1/16 to 64.
    looks
        The length of a run, from 2 to 10,000,000. It is 200,000 in the Black and White world, and
        elsewhere the default of `experiment`.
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
    world = BlackAndWhite() if world is None else world
    is_ring = isinstance(world, BlackAndWhite) and learner is None
    looks = _RING_LOOKS if looks is None and is_ring else looks
    looks = None if looks is None else check_integer("looks", looks, 2, MAX_LOOKS)
    if is_ring:
        learner = functools.partial(tracking.LinearClassifier, scale=False, intercept=False)
        stream = functools.partial(_ring, world, looks)
    else:
        stream = functools.partial(_stream, world, looks)
        learner = learner or _usual_learner(stream(0))
    agents = _agents(learner, FIXED_STEPS if is_ring else _SMALLER_STEPS)
    metric = "log_loss" if isinstance(agents[CONVERGING], base.Classifier) else "mse"
    run = functools.partial(experiment, agents=agents, metric=metric, burn_in=0.5)
    study = run(stream, runs=runs, probe=_last_step, progress=progress)
    control = None  # shuffled rows have no returns
    if discount_of(agents[CONVERGING]) is None:
        control = run(functools.partial(_shuffled, stream), runs=min(runs, _CONTROL_RUNS))
    scores = {
        name: Score(
            loss=float(losses.mean()),
            standard_error=float(losses.std(ddof=1)) / math.sqrt(runs) if runs > 1 else math.nan,
            shuffled_loss=float(control.scores[name].mean()) if control else math.nan,
            last_step=float(np.mean(study.probes[name])),
        )
        for name, losses in study.scores.items()
    }
    looks = int(study.curves[CONVERGING].steps[-1])
    colors, predictions = _watch(world, agents, looks) if is_ring else (None, {})
    return Sweep(world, looks, runs, scores, colors, predictions, study)


def _agents(learner: Callable[[Any], Any], sizes: dict[str, float]) -> dict[str, Any]:
    agents = {name: learner(tracking.Constant(size)) for name, size in sizes.items()}
    if discount_of(next(iter(agents.values()))) is not None:
        return agents | {
            "Swift": learner(tracking.Swift()),
            CONVERGING: learner(tracking.Decaying()),
        }
    rules = {"IDBD": tracking.IDBD(), "Autostep": tracking.Autostep()}
    agents |= {name: learner(rule) for name, rule in rules.items()}
    classifies = isinstance(agents["IDBD"], base.Classifier)
    return agents | {CONVERGING: learner(tracking.Decaying(4.0 if classifies else 1.0))}


def _usual_learner(data: Any) -> Any:
    rows = [] if isinstance(data, tuple) else data
    if any(len(row) > 2 and row[2].get("done") for row in rows):
        return tracking.TD
    labels = np.fromiter((row[1] for row in rows) if rows else data[1], object)
    classifies = infer_task([labels]) == "classification"
    return tracking.LinearClassifier if classifies else tracking.LinearRegressor


def _ring(world: BlackAndWhite, looks: Any, run: int) -> tuple[np.ndarray, np.ndarray]:
    return np.ones((looks, 1)), world._colors(looks, run)


def _stream(world: Any, looks: int | None, run: int) -> Any:
    return read_stream(make_world(world, run), looks)


def _shuffled(stream: Callable[[int], Any], run: int) -> Any:
    data, random = stream(run), Draws.SWEEP.generator(run)
    if isinstance(data, tuple):
        order = random.permutation(len(data[1]))
        return np.asarray(data[0])[order], np.asarray(data[1])[order]
    return [data[row] for row in random.permutation(len(data))]


def _last_step(model: Any) -> float:
    """Give the mean step size of the weights, of all classes if there are several."""
    sizes = list(getattr(last_step(model), "step_sizes", {}).values())
    sizes = [n for each in sizes for n in (each.values() if isinstance(each, dict) else [each])]
    return float(np.mean(sizes)) if sizes else math.nan


def _watch(
    world: BlackAndWhite, agents: dict[str, Any], looks: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Give the colors that follow the first run, and each learner's probabilities for them."""
    X, colors = _ring(world, looks + _STRETCH, 0)
    predictions = {}
    for name, agent in agents.items():
        (model := agent.clone()).learn_many(X[:looks], colors[:looks])
        chances = evaluate.prequential((X[looks:], colors[looks:]), model).probabilities or {}
        predictions[name] = chances.get(True, np.zeros(_STRETCH))
    return colors[looks:], predictions
