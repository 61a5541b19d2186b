"""The match between tracking and converging agents."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import joblib

from streamshift._engine import check_flag, check_integer, check_number
from streamshift.worlds.go import agents
from streamshift.worlds.go.board import Board, check_size
from streamshift.worlds.go.features import count_features, count_windows
from streamshift.worlds.go.illustration import Contrast, contrast
from streamshift.worlds.go.learning import Training, ValueFunction
from streamshift.worlds.go.results import Game, Illustration, Match
from streamshift.worlds.go.rules import BLACK, COLOR_NAMES, WHITE, Position

Progress = Callable[[int, int], object]
Result = TypeVar("Result")

MAX_GAMES = 100_000
MIN_OPPONENTS = 20  # so that a short match has a standard error that means something
WEIGHTS_IN_MEMORY = 20_000_000
_QUICK = 10


class Plan(NamedTuple):
    """How much each side trains, and how often a converging agent plays each color."""

    converging: Training  # once, from the empty board
    tracking: Training  # before each move
    rounds: int


def match(
    features: int = 1,
    *,
    size: int = 5,
    games: int = 200,
    quick: bool = False,
    converging_episodes: int | None = None,
    tracking_episodes: int | None = None,
    converging_step: float | None = None,
    tracking_step: float | None = None,
    undivided: bool = False,
    lag: int = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Match:
    """Play a tracking agent against a converging one at Go.

    Both learn the same value function by self-play [^1]. The converging agent trains on 250,000
    episodes from the empty board, and then stops learning. The tracker starts each game knowing
    nothing, and trains on 10,000 episodes from the current position before each of its moves.

    Parameters
    ----------
    features
        The side of the largest shapes that the agents see: 1, 2 or 3.
    size
        The side of the board, from 3 to 9.
    games
        An even number up to 100,000. The tracker plays half as Black and half as White.
    quick
        Makes the default episodes a tenth, and the default steps ten times as large.
    converging_episodes, tracking_episodes
        How much each agent trains: the first once, and the second before each move.
    converging_step, tracking_step
        Each agent's step size, which its active features share. The default is 0.1.
    undivided
        Gives each active feature the whole step, which is then 0.0006 by default. Richer features
        then learn faster, and the tracker's wins rise with them, as the paper's do.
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
    features, size = agents.check_features(features), check_size(size)
    games = check_integer("games", games, 2, MAX_GAMES)
    if games % 2:
        raise ValueError(
            "games must be even, because Black has an advantage and the tracker plays both "
            f"colors equally often: use {games - 1} or {games + 1}, not {games}."
        )
    pace = _QUICK if check_flag("quick", quick) else 1
    usual_step = pace * (
        agents.UNDIVIDED_STEP if check_flag("undivided", undivided) else agents.STEP
    )
    episodes = {
        side: usual // pace
        if given is None
        else check_integer(f"{side}_episodes", given, 0, agents.MAX_EPISODES)
        for side, given, usual in [
            ("converging", converging_episodes, agents.CONVERGING_EPISODES),
            ("tracking", tracking_episodes, agents.TRACKING_EPISODES),
        ]
    }
    steps = {
        side: usual_step
        if given is None
        else check_number(f"{side}_step", given, high=agents.MAX_STEP)
        for side, given in [("converging", converging_step), ("tracking", tracking_step)]
    }
    lag, seed = check_integer("lag", lag, 1, agents.MAX_LAG), check_integer("seed", seed, 0, 2**128)
    threads = joblib.cpu_count() if threads is None else check_integer("threads", threads, 1)
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of (done, total), not {progress!r}.")

    sharers = 1 if undivided else count_windows(size, features)
    converging, tracking = (Training(episodes[side], steps[side] / sharers, lag) for side in steps)
    tournament = Tournament(size, features, Plan(converging, tracking, 2 if quick else 5), seed)
    played = tournament.run(games, threads, progress)
    return Match(features, quick, lag, seed, *played, size, episodes, steps, undivided)


@dataclass(frozen=True)
class Tournament:
    """A match in progress. Each agent has a seed of its own, so the order of work is free."""

    size: int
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
        self._compile()
        at_once = WEIGHTS_IN_MEMORY // count_features(self.size, self.level)
        outcomes: list[tuple[Game, Contrast]] = []
        pool = ThreadPoolExecutor(threads)
        try:
            for first in range(0, opponents, at_once):
                batch = range(opponents)[first : first + at_once]
                trained = work(self.converge, ((number,) for number in batch))
                fixtures = (
                    (agent, number, pair, color)
                    for number, agent in zip(batch, trained, strict=True)
                    for pair in range(number, pairs, opponents)
                    for color in (BLACK, WHITE)
                )
                outcomes += work(self.play, fixtures)
        finally:
            self.stopped.set()
            pool.shutdown(cancel_futures=True)

        _, clearest = max(outcomes, key=lambda o: (o[0].winner == o[0].tracker, o[1].clarity))
        return tuple(game for game, _ in outcomes), clearest.illustration

    def converge(self, number: int) -> ValueFunction:
        agent = ValueFunction.untrained(self.size, self.level, (self.seed, 0, number))
        agents.practice(agent, Position.start(self.size), self.plan.converging, self.stopped)
        return agent

    def play(
        self, opponent: ValueFunction, number: int, pair: int, color: int
    ) -> tuple[Game, Contrast]:
        """Play a new tracker as `color`, and give the game with its clearest position."""
        tracker = ValueFunction.untrained(self.size, self.level, (self.seed, color, pair))
        board, contrasts = Board(self.size), []
        while not board.is_over:
            position, candidates = board._position, board._candidates()
            player = tracker if position.mover == color else opponent
            if player is tracker and candidates:
                agents.practice(tracker, position, self.plan.tracking, self.stopped)
                contrasts.append(contrast(tracker, opponent, board, candidates))
            board._play(agents.best_move(player, position, candidates))
        game = Game(board.moves, COLOR_NAMES[color], number, board.lead, self.size)
        return game, max(contrasts, key=lambda contrast: contrast.clarity)

    def _compile(self) -> None:
        """Compile in the calling thread, which Ctrl-C can reach."""
        root = Position.start(self.size)
        ValueFunction.untrained(self.size, 1, (0,)).practice(root, Training(0, 0.0, 1))
