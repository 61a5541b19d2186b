"""Gymnasium environments, as worlds to act in or to predict."""

from __future__ import annotations

import copy
import numbers
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from streamshift.tracking import Sarsa

LONGEST_EPISODE = 10_000


def is_environment(world: Any) -> bool:
    """Whoever has an environment has imported Gymnasium, so we need not."""
    return "gymnasium" in sys.modules and isinstance(world, sys.modules["gymnasium"].Env)


def fresh(env: Any) -> Any:
    """Copy an environment, since `reset` undoes neither its drift nor its wrappers' statistics."""
    from gymnasium.utils import EzPickle

    # A copy of one of those is built anew, without what the user has changed in it.
    shared = {id(env.unwrapped): env.unwrapped} if isinstance(env.unwrapped, EzPickle) else {}
    try:
        return copy.deepcopy(env, shared)
    except TypeError as error:
        raise TypeError(
            f"The environment cannot be copied ({error}). Give a function from a seed to it."
        ) from None


def returns(env: Any, agent: Any, seed: int, episodes: int, steps: int | None) -> np.ndarray:
    """Let an agent act and learn, and give the sum of each episode's rewards."""
    totals = np.zeros(episodes)
    for episode, observation, reward, done in _play(env, _actor(env, agent), seed, episodes, steps):
        if reward is None:
            agent.cut(observation)
        else:
            agent.learn(reward, done)
            totals[episode] += reward
    return totals


def rows(
    env: Any, policy: Callable[[Any], Any] | None, seed: int, episodes: int, steps: int | None
) -> Iterator[tuple[dict[Hashable, Any], float | None, dict[str, bool]]]:
    """Follow a policy, or else act at random, and yield what a `TD` model is to learn."""
    env.action_space.seed(seed)
    choose = policy or (lambda observation: env.action_space.sample())
    for _, observation, reward, done in _play(env, choose, seed, episodes, steps):
        yield _features(observation), reward, {"done": done}


def _actor(env: Any, agent: Any) -> Callable[[Any], Any]:
    """Sarsa numbers its actions from 0, and a `Discrete` space from its `start`."""
    from gymnasium.spaces import Discrete

    if not isinstance(agent, Sarsa):
        return agent.act
    space = env.action_space
    if not isinstance(space, Discrete) or agent.actions > space.n:
        raise ValueError(
            f"Sarsa chooses among {agent.actions} actions, but the environment's are {space}. It "
            "needs a Discrete space, and actions=env.action_space.n."
        )
    start = int(space.start)
    return (lambda observation: start + agent.act(observation)) if start else agent.act


def _play(
    env: Any, choose: Callable[[Any], Any], seed: int, episodes: int, steps: int | None
) -> Iterator[tuple[int, Any, float | None, bool]]:
    """Yield each observation with its reward. One with None ends an episode that was cut short.

    Each episode has its own seed, so all agents meet the same starts, however they act.
    """
    starts = np.random.SeedSequence(seed).generate_state(episodes).tolist()
    for episode, start in enumerate(starts):
        observation = env.reset(seed=start)[0]
        for _ in range(steps or LONGEST_EPISODE):
            # An environment may fill the same array or dict again.
            is_array = isinstance(observation, np.ndarray)
            seen = observation.copy() if is_array else copy.deepcopy(observation)
            observation, reward, done, is_cut, _ = env.step(choose(observation))
            yield episode, seen, float(reward), bool(done)
            if done or is_cut:
                break
        if not done:
            yield episode, observation, None, False


def _features(observation: Any, name: str = "") -> dict[Hashable, Any]:
    """Name an array's numbers 0, 1 and so on. A discrete observation is a category."""
    if isinstance(observation, numbers.Integral):
        return {name or "state": f"state {int(observation)}"}
    if isinstance(observation, Mapping | tuple):
        parts = observation.items() if isinstance(observation, Mapping) else enumerate(observation)
        each = (_features(part, f"{name}.{key}" if name else str(key)) for key, part in parts)
        return {key: value for features in each for key, value in features.items()}
    values = enumerate(np.ravel(observation).tolist())
    return {f"{name}.{place}" if name else place: value for place, value in values}
