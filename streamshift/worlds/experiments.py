"""Agents side by side over many runs of one world."""

from __future__ import annotations

import dataclasses
import math
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import check_choice, check_integer, check_number, show
from streamshift.evaluate.curve import Difference
from streamshift.evaluate.loop import task_of
from streamshift.evaluate.metrics import ERRORS, METRIC_NAMES, format_number, format_table
from streamshift.worlds.runs import Design, Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RUNS = 10_000
_POINTS = 100  # of a learning curve
_WORTH_PROCESSES = 3.0  # seconds of work, which is about what starting them takes


class LearningCurve(NamedTuple):
    """An agent's mean score in each stretch of a run, with its 95 % band over the runs."""

    steps: np.ndarray  # the rows or episodes at the end of each stretch
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Experiment:
    """The outcome of `experiment`. Print it for a table and the verdict.

    Attributes
    ----------
    metric
        "accuracy", "log_loss", "mae", "mse", or for agents that act "return".
    scores
        By agent, its mean score in each run, after the burn-in.
    curves
        By agent, the `steps`, `mean`, `low` and `high` of its learning curve.
    probes
        By agent, what `probe` gave at the end of each run.
    runs, burn_in
        The settings that it ran with.

    Examples
    --------
    >>> from streamshift import tracking, worlds
    >>> agents = {"slow": tracking.Constant(0.01), "fast": tracking.Constant(1)}
    >>> agents = {name: tracking.LinearClassifier(step) for name, step in agents.items()}
    >>> study = worlds.experiment(worlds.BlackAndWhite(), agents, runs=5, steps=1000)
    >>> study.winner, study.difference("fast", "slow").is_clear, study.scores["fast"].shape
    ('fast', True, (5,))

    """

    metric: str
    scores: dict[str, np.ndarray]
    curves: dict[str, LearningCurve]
    probes: dict[str, list[Any]]
    runs: int
    burn_in: float

    def difference(self, first: str, second: str) -> Difference:
        """Give one agent's mean score less another's, with its 95 % interval over paired runs."""
        return self._difference(first, second, 1)

    @property
    def winner(self) -> str | None:
        """The agent that is clearly better than all others, if there is one."""
        best, *others = self._ranking()
        return best if others and all(self._lead(best, other).low > 0 for other in others) else None

    @property
    def verdict(self) -> str:
        """The best agent against its closest rival, in a sentence."""
        (best, *others), name = self._ranking(), self._name()
        if not others:
            return f"{best} has a mean {name} of {format_number(self.scores[best].mean())}."
        rival = min(
            others, key=lambda other: np.nan_to_num(self._lead(best, other).low, nan=math.inf)
        )
        if not np.isfinite(self.scores[rival]).all():
            return f"{rival} diverged, so its {name} cannot be compared. Give it a smaller step."
        if self.runs < 2:
            return f"{best} has the best {name}, but one run cannot show that this is no chance."
        mean, low, high = (format_number(each + 0.0) for each in self._lead(best, rival))
        size = f"{mean} in {name} (95% interval {low} to {high}, over {self.runs:,} paired runs)"
        if self.winner:
            return f"{best} beats {rival}{', the next best,' * (len(others) > 1)} by {size}."
        return f"There is no clear difference between {best} and {rival}: {size}."

    @property
    def table(self) -> list[dict[str, Any]]:
        """For each agent: its `mean` score with `low` and `high`, and the runs that it `won`."""
        merits = np.array([self._merits(name) for name in self.scores])
        is_best = merits == merits.max(axis=0)
        wins = (is_best & (is_best.sum(axis=0) == 1)).sum(axis=1).tolist()
        return [
            {
                "agent": name,
                **dict(zip(Difference._fields, map(float, _interval(scores)), strict=True)),
                "won": won,
            }
            for (name, scores), won in zip(self.scores.items(), wins, strict=True)
        ]

    def plot(self) -> Figure:
        """Draw the learning curves with their bands, with no title, for `savefig` to write."""
        from streamshift._plotting import stack
        from streamshift.worlds.plots import experiment_panels

        return stack(experiment_panels(self), width=5.5, titled=False)

    def __repr__(self) -> str:
        return f"{self._settings()}\n{format_table(self._table())}\n\n{self.verdict}"

    def _name(self) -> str:
        return METRIC_NAMES.get(self.metric, self.metric)

    def _unit(self) -> str:
        return "episodes" if self.metric == "return" else "steps"

    def _settings(self) -> str:
        length = next(iter(self.curves.values())).steps[-1]
        scored = f", of which the last {1 - self.burn_in:.0%} are scored" if self.burn_in else ""
        return f"{self.runs:,} run{'s' * (self.runs > 1)} of {length:,} {self._unit()}{scored}"

    def _table(self) -> list[list[str]]:
        rows = [
            [
                agent,
                format_number(mean),
                f"{format_number(low)} to {format_number(high)}",
                f"{won:,}",
            ]
            for agent, mean, low, high, won in map(dict.values, self.table)
        ]
        return [["agent", self._name(), "95% interval", "runs won"], *rows]

    def _merits(self, name: str) -> np.ndarray:
        return -self.scores[name] if self.metric in ERRORS else self.scores[name]

    def _ranking(self) -> list[str]:
        return sorted(self.scores, key=lambda name: -self._merits(name).mean())

    def _lead(self, best: str, other: str) -> Difference:
        """The best was picked after the fact, so the interval allows for all pairs (Bonferroni)."""
        names = (other, best) if self.metric in ERRORS else (best, other)
        return self._difference(*names, math.comb(len(self.scores), 2))

    def _difference(self, first: str, second: str, tests: int) -> Difference:
        with np.errstate(invalid="ignore"):
            differences = self.scores[first] - self.scores[second]
        return Difference(*map(float, _interval(differences, 0.05 / tests)))


def experiment(
    world: Any,
    agents: Mapping[str, Any],
    runs: int = 30,
    *,
    steps: int | None = None,
    episodes: int = 200,
    policy: Callable[[Any], Any] | None = None,
    metric: str | None = None,
    truth: Callable[[Any], float] | None = None,
    burn_in: float = 0.0,
    probe: Callable[[Any], Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Experiment:
    """Let copies of some agents meet the same runs of a world, and compare them run by run.

    Parameters
    ----------
    world
        A function from a seed to a stream, a seeded River data set, or a Gymnasium environment. A
        stream is rows `(x, y)`, rows `(x, reward, done)`, or anything else that
        `evaluate.prequential` takes as an iterable or a pair of arrays.
    agents
        By name: River classifiers, regressors, `TD` models of one discount, or `Sarsa` agents.
        Each run has its own copies, whose seeds are mixed with the run's.
    runs
        How many, up to 10,000. Run i has the seed `10_000 * seed + i`.
    steps
        The rows of a run. By default it is the whole stream, or 10,000 rows of an endless River
        data set. In an environment it is the most steps of one episode.
    episodes
        The episodes of a run in an environment.
    policy
        For agents that only predict in an environment: a function from an observation to an
        action. By default, actions are random.
    metric
        For classifiers "accuracy" or "log_loss", and for regressors "mae" or "mse". By default
        `TD` has the MSE against the discounted return, and `Sarsa` each episode's return.
    truth
        A function from a row's x to its true value, to score against in place of what followed.
    burn_in
        The share of each run that is left out of the scores, though not out of the curves.
    probe
        A function of an agent, which is called at the end of each run.
    seed
        Seeds all runs.
    jobs
        The processes. By default there is one for each core, unless the work is over in seconds.
        They make no difference to the result.
    progress
        Called with the runs done and their total.

    Examples
    --------
    >>> from streamshift import tracking, worlds
    >>> agents = {"tracking": tracking.Autostep(), "converging": tracking.Decaying(4)}
    >>> agents = {name: tracking.LinearClassifier(step) for name, step in agents.items()}
    >>> worlds.experiment(worlds.BlackAndWhite(), agents, runs=5, steps=2000).verdict
    'tracking beats converging by ... in accuracy (95% interval ..., over 5 paired runs).'

    """
    if not isinstance(agents, Mapping) or not agents:
        raise TypeError(f"agents must be a dict from names to agents, not {show(agents)}.")
    for name, function in {
        "policy": policy,
        "truth": truth,
        "probe": probe,
        "progress": progress,
    }.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {show(function)}.")
    metrics = _metrics_for(list(agents.values()))
    if (truth and "mse" not in metrics) or (policy and "return" in metrics):
        raise ValueError(f"{'truth' if truth else 'policy'}= is for agents that predict numbers.")
    if (burn_in := check_number("burn_in", burn_in, high=1.0, closed=True)) == 1:
        raise ValueError("burn_in must be a share below 1.")
    design = Design(
        world,
        {str(name): agent for name, agent in agents.items()},
        metrics[0] if metric is None else check_choice("metric", metric, metrics),
        None if steps is None else check_integer("steps", steps, 1),
        check_integer("episodes", episodes, 1),
        policy,
        truth,
        probe,
        burn_in,
    )
    runs, first = check_integer("runs", runs, 1, MAX_RUNS), MAX_RUNS * check_integer("seed", seed)
    jobs = None if jobs is None else check_integer("jobs", jobs, 1)
    by_run = []
    for trials in _run_all(design, range(first, first + runs), jobs):
        by_run.append(trials)
        if progress:
            progress(len(by_run), runs)
    by_agent = dict(zip(design.agents, zip(*by_run, strict=True), strict=True))
    return Experiment(
        design.metric,
        {name: np.array([trial.score for trial in each]) for name, each in by_agent.items()},
        {name: _curve(each) for name, each in by_agent.items()},
        {name: [trial.probe for trial in each] for name, each in by_agent.items()},
        runs,
        burn_in,
    )


def _metrics_for(agents: list[Any]) -> list[str]:
    """List the metrics that suit some agents, with the default first."""
    if not any(isinstance(agent, base.Estimator) for agent in agents) and all(
        callable(getattr(agent, "act", None)) for agent in agents
    ):
        return ["return"]
    headline = task_of(agents, None, False, 0).headline
    choices = {"accuracy": ["accuracy", "log_loss"], "mae": ["mae", "mse"], "mse": ["mse", "mae"]}
    if headline not in choices:
        raise TypeError("An experiment takes classifiers of one label, regressors or Sarsa agents.")
    return choices[headline]


def _run_all(design: Design, seeds: range, jobs: int | None) -> Iterator[list[Trial]]:
    """The first run compiles what the processes then find on disk, and the second is timed."""
    import joblib

    seconds = 0.0
    for seed in seeds[: 1 if jobs else 2]:
        start = time.perf_counter()
        trials = design.run(seed)
        seconds, seeds = time.perf_counter() - start, seeds[1:]
        yield trials
    jobs = jobs or (-1 if seconds * len(seeds) > _WORTH_PROCESSES else 1)
    parallel = joblib.Parallel(
        1 if _is_importing() else jobs, return_as="generator", max_nbytes=None
    )
    yield from parallel(joblib.delayed(design.run)(seed) for seed in seeds)


def _is_importing() -> bool:
    """Tell whether an import has made this call. Another process would make it again, for ever."""
    return any(
        frame.f_code.co_name == "<module>" and "importlib" in frame.f_back.f_code.co_filename
        for frame, _ in traceback.walk_stack(None)
        if frame.f_back
    )


def _curve(trials: tuple[Trial, ...]) -> LearningCurve:
    """Give the curve as far as the shortest run goes."""
    length = min(trial.steps[-1] for trial in trials)
    edges = np.unique(np.linspace(0, length, _POINTS + 1).astype(int))
    with np.errstate(invalid="ignore"):
        sums, counts = np.diff(
            [
                [np.interp(edges, trial.steps, trial.totals[part]) for trial in trials]
                for part in (0, 1)
            ]
        )
        return LearningCurve(edges[1:], *_interval(sums / np.where(counts > 0, counts, np.nan)))


def _interval(values: np.ndarray, level: float = 0.05) -> tuple[Any, Any, Any]:
    """Give the mean over the runs in which there is a value, and Student's interval around it."""
    from scipy.special import stdtrit

    count = np.sum(~np.isnan(values), axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(values, axis=0) / count
        error = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (count - 1) / count)
        margin = np.where(count > 1, stdtrit(count - 1, 1 - level / 2) * error, np.inf)
        return mean, mean - margin, mean + margin
