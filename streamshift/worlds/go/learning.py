"""Temporal-difference learning of Black's chance to win, by self-play."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamshift._engine import Random, bare_kernel, inline, kernel, lowest_bit, state
from streamshift.worlds.go.features import Features, count_features, features_of
from streamshift.worlds.go.rules import BLACK, EMPTY, PASS, Position, count, is_single

EXPLORATION = 0.1
INITIAL_WEIGHT = 0.001  # random, so it also breaks ties
PLIES_A_POINT = 4  # the cap on an episode, since simple ko allows endless cycles


class Training(NamedTuple):
    """How an agent practices."""

    episodes: int
    step: float  # of each active weight
    lag: int  # a value moves towards the value this many plies later


@state
class ValueFunction(NamedTuple):
    """A logistic value function: the weights of the active features sum to Black's log-odds."""

    size: int
    level: int
    weights: np.ndarray
    random: Random

    @classmethod
    def untrained(cls, size: int, level: int, seed: Sequence[int]) -> ValueFunction:
        draws = np.random.default_rng(seed).uniform(-1, 1, count_features(size, level))
        return cls(size, level, (INITIAL_WEIGHT * draws).astype(np.float32), Random.seeded(seed))

    def practice(self, root: Position, training: Training) -> None:
        """Play episodes against itself from `root`, and learn at the end of each."""
        features, most_plies = features_of(root, self.level), PLIES_A_POINT * root.size**2
        visited = np.empty((most_plies, len(features.active)), np.uint32)
        # Two agents' generators may share a cache line, for which their threads would then fight.
        random = Random(np.repeat(self.random.word, 16)[8:])
        buffers = visited, np.empty(most_plies + 1)
        _self_play(self.weights, features, random, root._for_kernel(), training, *buffers)
        self.random.word[0] = random.word[0]

    @kernel
    def choose(self, position: Position, candidates: int) -> int:
        """Give the greedy move among a set of points, or `PASS` if it is empty."""
        features = features_of(position, self.level)
        return _best_move(
            self.weights, features, features.weigh(self.weights), position, candidates
        )

    def estimate_chance(self, position: Position, color: int) -> float:
        """Give the chance that `color` wins."""
        logit = features_of(position, self.level).weigh(self.weights)
        return _sigmoid(_sign(color) * logit)

    def map_worth(self, color: int) -> np.ndarray:
        """Give what the 1x1 weights add to the log-odds of `color` for its stone at each point."""
        weights = self.weights[: 3 * self.size**2].reshape(self.size, self.size, 3).astype(float)
        return _sign(color) * (weights[..., color] - weights[..., EMPTY])


@bare_kernel
def _self_play(
    weights: np.ndarray,
    features: Features,
    random: Random,
    root: Position,
    training: Training,
    visited: np.ndarray,
    values: np.ndarray,
) -> None:
    """Play ε-greedy episodes. Each weight active at ply t then moves by step * (V[t + lag] - V[t]).

    With a lag of 1 that is TD(0), as Sutton, Koop and Silver (2007) use it.
    """
    for _ in range(training.episodes):
        position, plies = root, 0
        features.read(root)
        while plies < len(visited) and not position.has_ended():
            for window in range(len(features.active)):
                visited[plies, window] = features.active[window]
            logit = features.weigh(weights)
            values[plies] = _sigmoid(logit)

            candidates = position.find_candidates()
            if candidates and random.uniform() < EXPLORATION:
                candidates = _nth_point(candidates, random.below(count(candidates)))
            move = _best_move(weights, features, logit, position, candidates)
            features.follow(position, move, 1)
            position = position.play(move)
            plies += 1
        values[plies] = position.count_lead() > 0
        _learn(weights, visited, values, plies, training)


@inline
def _best_move(
    weights: np.ndarray, features: Features, logit: np.float32, position: Position, candidates: int
) -> int:
    if is_single(candidates):
        return lowest_bit(candidates)
    capturing = position.find_capturing()
    best_move, best_gain = PASS, -math.inf
    while candidates:
        move, captures = lowest_bit(candidates), capturing & candidates & -candidates
        candidates &= candidates - 1
        if captures:
            features.follow(position, move, 1)
            change = features.weigh(weights) - logit
            features.follow(position, move, -1)
        else:
            change = features.weigh_stone(weights, move, position.mover)
        gain = _sign(position.mover) * float(change)
        if gain > best_gain:
            best_move, best_gain = move, gain
    return best_move


@inline
def _learn(
    weights: np.ndarray, visited: np.ndarray, values: np.ndarray, plies: int, training: Training
) -> None:
    """Move each visited position's value towards a later one. `values[plies]` is the outcome."""
    windows = visited.shape[1]
    for ply in range(plies):
        error = values[min(ply + training.lag, plies)] - values[ply]
        change = np.float32(training.step * error)
        for window in range(windows):
            weights[visited[ply, window]] += change


@inline
def _sigmoid(logit: np.float32) -> float:
    return 1 / (1 + math.exp(-logit))


@inline
def _sign(color: int) -> int:
    return 1 if color == BLACK else -1


@inline
def _nth_point(points: int, n: int) -> int:
    for _ in range(n):
        points &= points - 1
    return points & -points
