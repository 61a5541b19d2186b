"""One run of an experiment: a world from a seed, and each agent's score at each of its steps."""

from __future__ import annotations

import copy
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from river import base, compose
from river.datasets.base import SyntheticDataset

from streamshift import evaluate
from streamshift._engine import is_ours, show
from streamshift._parts.seeds import Draws
from streamshift.worlds import environments

MAX_ROWS = 1_000_000
ENDLESS_ROWS = 10_000
_KNOTS = 1000  # of a running total
_LEAST_PROBABILITY = 1e-15


class Trial(NamedTuple):
    """One agent's run."""

    score: float
    steps: np.ndarray  # some numbers of steps, the last of which is all
    totals: np.ndarray  # the sum of the scores up to each of those, and how many there were
    probe: Any


class Design(NamedTuple):
    """All that a run depends on, but for its seed."""

    world: Any
    agents: Mapping[str, Any]
    metric: str
    steps: int | None
    episodes: int
    policy: Callable[[Any], Any] | None
    truth: Callable[[Any], float] | None
    probe: Callable[[Any], Any] | None
    burn_in: float

    def run(self, seed: int) -> list[Trial]:
        world = make_world(self.world, seed)
        agents = [reseeded(agent, seed) for agent in self.agents.values()]
        if self.metric == "return":
            if not environments.is_environment(world):
                raise TypeError("An agent that acts needs a Gymnasium environment, not a stream.")
            envs = itertools.chain([world], (make_world(self.world, seed) for _ in agents[1:]))
            scores: Iterable[np.ndarray] = (
                environments.returns(env, agent, seed, self.episodes, self.steps)
                for env, agent in zip(envs, agents, strict=True)
            )
        else:
            if environments.is_environment(world):
                data = list(environments.rows(world, self.policy, seed, self.episodes, self.steps))
            else:
                data = read_stream(world, self.steps)
            truths = self._truths(data)
            scores = (self._scores(agent, data, truths) for agent in agents)
        return [self._trial(*each) for each in zip(agents, scores, strict=True)]

    def _truths(self, data: Any) -> np.ndarray | None:
        if self.truth is None:
            return None
        rows = np.asarray(data[0]) if isinstance(data, tuple) else (row[0] for row in data)
        return np.array(list(map(self.truth, rows)), float)

    def _scores(self, agent: Any, data: Any, truths: np.ndarray | None) -> np.ndarray:
        """Give each row's score, or NaN."""
        result: Any = evaluate.prequential(data, agent)
        labels = result.labels if truths is None else truths
        if self.metric in ("mae", "mse"):
            with np.errstate(over="ignore"):
                return np.abs(result.predictions - labels) ** (1 + (self.metric == "mse"))
        is_unlabeled = (
            np.equal(labels, np.array(None)) if labels.dtype == object else labels != labels
        )
        if self.metric == "accuracy":
            return np.where(is_unlabeled, np.nan, result.predictions == labels)
        chances, total = np.zeros((2, len(labels)))
        for label, column in (result.probabilities or {}).items():
            chances, total = chances + column * (labels == label), total + column
        losses = -np.log(np.maximum(chances, _LEAST_PROBABILITY))
        return np.where(is_unlabeled | (total == 0), np.nan, losses)

    def _trial(self, agent: Any, scores: np.ndarray) -> Trial:
        is_scored = ~np.isnan(scores)
        start = int(self.burn_in * len(scores))
        if not is_scored[start:].any():
            raise ValueError("A run has nothing to score. Make it longer, or burn_in smaller.")
        steps = np.unique(np.linspace(0, len(scores), _KNOTS + 1).astype(int))
        totals = [np.r_[0, np.nancumsum(each)][steps] for each in (scores, is_scored)]
        probe = self.probe(agent) if self.probe else None
        return Trial(float(np.nanmean(scores[start:])), steps, np.array(totals), probe)


def make_world(world: Any, seed: int) -> Any:
    if isinstance(world, SyntheticDataset) and "seed" in (arguments := world._get_params()):
        return type(world)(**arguments | {"seed": seed})
    if environments.is_environment(world):
        return environments.fresh(world)
    if not callable(world):
        raise TypeError(
            "world must be a function from a seed to a stream, or a Gymnasium environment, not "
            f"{show(world)}. To score models on one fixed stream, use evaluate.compare."
        )
    return world(seed=seed) if "seed" in inspect.signature(world).parameters else world(seed)


def read_stream(stream: Any, steps: int | None) -> Any:
    """Give a stream's first rows in a form that can be read again: arrays, or a list."""
    if isinstance(stream, tuple) and len(stream) == 2 and not isinstance(stream[0], tuple | list):
        return stream[0][:steps], stream[1][:steps]
    if not isinstance(stream, Iterable) or isinstance(stream, str | Mapping):
        raise TypeError(f"A world must give rows (x, y) or a pair of arrays, not {show(stream)}.")
    if isinstance(stream, SyntheticDataset):
        steps = steps or stream.n_samples or ENDLESS_ROWS
    rows = list(itertools.islice(_copies(stream), steps or MAX_ROWS + 1))
    if steps is None and len(rows) > MAX_ROWS:
        raise ValueError(
            f"The world goes on past {MAX_ROWS:,} rows. Give a run's length in steps=."
        )
    return rows


def _copies(rows: Iterable[Any]) -> Iterator[Any]:
    """Copy dicts, since a generator may fill the same one again. A lone flag is `done`."""
    for row in rows:
        if isinstance(row, tuple | list):
            row = [dict(each) if isinstance(each, Mapping) else each for each in row]
            if len(row) == 3 and isinstance(row[2], bool | np.bool_):
                row[2] = {"done": row[2]}
        yield row


def reseeded(agent: Any, run: int) -> Any:
    """Copy an agent for a run, with each seed mixed with the run's.

    Or else the luck of one seed would be the same in all runs, and would pass for merit.
    """
    if issubclass(type(agent), compose.Pipeline):
        return compose.Pipeline(
            *((name, reseeded(step, run)) for name, step in agent.steps.items())
        )
    is_trained = is_ours(agent) and agent._space.updates[0]
    if is_trained or not isinstance(agent, base.Base):
        return copy.deepcopy(agent)
    changes = {}
    for name in agent._get_params():
        value = getattr(agent, name, None)
        if name == "seed":
            changes[name] = int(Draws.EXPERIMENT.generator(value or 0, run).integers(2**31))
        elif isinstance(value, base.Estimator):
            changes[name] = reseeded(value, run)
    return agent.clone(changes) if changes else copy.deepcopy(agent)
