"""The match between tracking and converging agents."""

from __future__ import annotations

import math
import numbers
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from streamshift.worlds.go.features import LEVELS
from streamshift.worlds.go.illustration import Contrast, contrast
from streamshift.worlds.go.learning import MAX_PLIES, Agent, Training
from streamshift.worlds.go.results import Game, Illustration, Match
from streamshift.worlds.go.rules import BLACK, COLOR_NAMES, WHITE, GameRecord, Position, to_point

Progress = Callable[[int, int], object]
Result = TypeVar("Result")

MAX_GAMES = 100_000
MIN_OPPONENTS = 20  # so that a short match has a standard error that means something
OPPONENTS_IN_MEMORY = 100
EPISODES_BETWEEN_STOPS = 10_000  # compiled code cannot be interrupted


class Plan(NamedTuple):
    """How much each side trains, and how often a converging agent plays each color."""

    converging: Training  # once, from the empty board
    tracking: Training  # before each move
    rounds: int

    @classmethod
    def standard(cls, quick: bool, lag: int) -> Plan:
        if quick:
            return cls(Training(25_000, 1.0, lag), Training(1_000, 1.0, lag), rounds=2)
        return cls(Training(250_000, 0.1, lag), Training(10_000, 0.1, lag), rounds=5)


def match(
    features: int = 1,
    *,
    games: int = 200,
    quick: bool = False,
    lag: int = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Match:
    """Play a tracking agent against a converging one at 5x5 Go.

    Both learn the same value function by self-play [^1]. The converging agent trains on 250,000
    episodes from the empty board, and then stops learning. The tracker starts each game knowing
    nothing, and trains on 10,000 episodes from the current position before each of its moves.

    Parameters
    ----------
    features
        The side of the largest shapes that the agents see: 1, 2 or 3.
    games
        An even number up to 100,000. The tracker plays half as Black and half as White.
    quick
        Train on a tenth of the episodes, with ten times the step size.
    lag
        Each value is moved towards the value this many plies later, from 1 to 100.
    seed
        Equal seeds give equal games, whatever the number of threads.
    threads
        By default, one for each core.
    progress
        Called as `progress(done, total)` from the calling thread: at the start, and then after
        each converging agent and each game.

    Examples
    --------
    >>> from streamshift.worlds import go
    >>> result = go.match(games=4, quick=True)
    >>> [game.tracker for game in result.games]
    ['black', 'white', 'black', 'white']

    References
    ----------
    [^1]: Sutton, Koop and Silver (2007). On the role of tracking in stationary environments. ICML.
    """
    features = _whole_number("features", features, LEVELS[0], LEVELS[-1])
    games = _whole_number("games", games, 2, MAX_GAMES)
    if games % 2:
        raise ValueError(
            "games must be even, because Black has an advantage and the tracker plays both "
            f"colors equally often: use {games - 1} or {games + 1}, not {games}."
        )
    if not isinstance(quick, bool):
        raise TypeError(f"quick must be True or False, not {quick!r}.")
    lag = _whole_number("lag", lag, 1, MAX_PLIES)
    seed = _whole_number("seed", seed, 0)
    threads = _count_cores() if threads is None else _whole_number("threads", threads, 1)
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of (done, total), not {progress!r}.")

    tournament = Tournament(features, Plan.standard(quick, lag), seed)
    return Match(features, quick, lag, seed, *tournament.run(games, threads, progress))


@dataclass(frozen=True)
class Tournament:
    """A match in progress. Each agent has a seed of its own, so the order of work is free."""

    level: int
    plan: Plan
    seed: int
    stopped: threading.Event = field(default_factory=threading.Event)

    def run(
        self, games: int, threads: int, progress: Progress | None = None
    ) -> tuple[tuple[Game, ...], Illustration]:
        pairs = games // 2
        opponents = max(math.ceil(pairs / self.plan.rounds), min(pairs, MIN_OPPONENTS))
        done = 0

        def report() -> None:
            if progress is not None:
                progress(done, opponents + games)

        def work(job: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> list[Result]:
            nonlocal done
            futures = [pool.submit(job, *arguments) for arguments in calls]
            running = set(futures)
            while running:  # an endless wait could sleep through Ctrl-C
                finished, running = wait(running, 0.1, FIRST_COMPLETED)
                for future in finished:
                    future.result()
                    done += 1
                    report()
            return [future.result() for future in futures]

        report()
        _compile()
        outcomes: list[tuple[Game, Contrast]] = []
        pool = ThreadPoolExecutor(threads)
        try:
            for first in range(0, opponents, OPPONENTS_IN_MEMORY):
                batch = range(opponents)[first : first + OPPONENTS_IN_MEMORY]
                agents = work(self.converge, ((number,) for number in batch))
                fixtures = (
                    (agent, number, pair, color)
                    for number, agent in zip(batch, agents, strict=True)
                    for pair in range(number, pairs, opponents)
                    for color in (BLACK, WHITE)
                )
                outcomes += work(self.play, fixtures)
        finally:
            self.stopped.set()
            pool.shutdown(cancel_futures=True)

        _, clearest = max(outcomes, key=lambda o: (o[0].winner == o[0].tracker, o[1].clarity))
        return tuple(game for game, _ in outcomes), clearest.illustration

    def converge(self, number: int) -> Agent:
        agent = Agent.untrained(self.level, (self.seed, 0, number))
        self._practice(agent, Position(), self.plan.converging)
        return agent

    def play(self, opponent: Agent, number: int, pair: int, color: int) -> tuple[Game, Contrast]:
        """Play a new tracker as `color`, and give the game with its clearest position."""
        tracker = Agent.untrained(self.level, (self.seed, color, pair))
        record, contrasts = GameRecord(), []
        while not record.has_ended():
            position = record.position
            candidates = record.drop_repeats(position.find_candidates())
            player = tracker if position.mover == color else opponent
            if player is tracker and candidates:
                self._practice(tracker, position, self.plan.tracking)
                contrasts.append(contrast(tracker, opponent, position, candidates))
            record.play(player.choose(position, candidates))
        moves = tuple(map(to_point, record.moves))
        game = Game(moves, COLOR_NAMES[color], number, record.position.count_lead())
        return game, max(contrasts, key=lambda contrast: contrast.clarity)

    def _practice(self, agent: Agent, root: Position, training: Training) -> None:
        for left in range(training.episodes, 0, -EPISODES_BETWEEN_STOPS):
            if self.stopped.is_set():
                raise CancelledError
            agent.practice(root, training._replace(episodes=min(left, EPISODES_BETWEEN_STOPS)))


def _compile() -> None:
    """Compile in the calling thread, which Ctrl-C can reach."""
    Agent.untrained(1, (0,)).practice(Position(), Training(0, 0.0, 1))


def _count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    span = f"{low} or more" if high == math.inf else f"from {low} to {high:,}"
    message = f"{name} must be a whole number, {span}, not {value!r}."
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(message)
    if not low <= int(value) <= high:
        raise ValueError(message)
    return int(value)
