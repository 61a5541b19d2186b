"""Measure 5x5 Go: `python benchmarks/go.py speed|wins|random|study`. See docs/go.md."""

import argparse
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

from streamshift.worlds import go
from streamshift.worlds.go.features import LEVELS, features_of
from streamshift.worlds.go.learning import Agent, Training
from streamshift.worlds.go.matches import Plan, Tournament
from streamshift.worlds.go.rules import BLACK, PASS, POINTS, WHITE, GameRecord, Position


def speed(options):
    """Self-play from the empty board: episodes a second on one core, and the gain from two."""
    training = Plan.standard(quick=False, lag=1).converging
    Agent.untrained(1, [0]).practice(Position(), training._replace(episodes=1))

    def time_agents(level, count):
        tournament = Tournament(level, Plan.standard(quick=False, lag=1), options.seed)
        wall, cpu = time.perf_counter(), time.process_time()
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(tournament.converge, [0] * count))
        return time.perf_counter() - wall, time.process_time() - cpu

    for level in options.features:
        wall_one, cpu_one = min(time_agents(level, 1) for _ in range(3))
        wall_two, _ = min(time_agents(level, 2) for _ in range(3))
        print(
            f"features {level}: {training.episodes / cpu_one:,.0f} episodes a CPU second; "
            f"two threads give {2 * wall_one / wall_two:.2f} times one"
        )


def wins(options):
    """The tracker against the converging agent."""
    settings = {
        name: getattr(options, name) for name in ("games", "quick", "lag", "seed", "threads")
    }
    for level in options.features:
        start = time.process_time()
        print(go.match(level, **settings))
        print(f"{time.process_time() - start:.0f} CPU seconds\n", flush=True)


def against_random(options):
    """Five converging agents against a player that picks any candidate."""
    for level in options.features:
        tournament = Tournament(level, Plan.standard(options.quick, options.lag), options.seed)
        agents = [tournament.converge(number) for number in range(5)]
        chance = random.Random(options.seed)
        won = 0
        for game in range(options.games):
            agent, color, record = agents[game // 2 % 5], (BLACK, WHITE)[game % 2], GameRecord()
            while not record.has_ended():
                candidates = record.drop_repeats(record.position.find_candidates())
                if record.position.mover == color:
                    record.play(agent.choose(record.position, candidates))
                else:
                    record.play(chance.choice([p for p in POINTS if candidates >> p & 1] or [PASS]))
            won += (record.position.count_lead() > 0) == (color == BLACK)
        print(f"features {level}: {won / options.games:.1%} of {options.games} games", flush=True)


def vary(plan, level):
    """Name each change to a plan that might bring about the published rise."""

    def scale(training, step=1.0, episodes=1.0):
        return Training(
            round(training.episodes * episodes), training.step_size * step, training.lag
        )

    def both(step):
        return Plan(scale(plan.converging, step), scale(plan.tracking, step), plan.rounds)

    windows = len(features_of(Position(), level).active)
    return {
        "tiny-step": both(0.15),
        "small-step": both(0.3),
        "large-step": both(3.0),
        "tiny-step-per-weight": both(0.15 * windows / 25),
        "small-step-per-weight": both(0.3 * windows / 25),
        "step-per-weight": both(windows / 25),
        "large-tracker-step": plan._replace(tracking=scale(plan.tracking, 3.0)),
        "longer-tracker": plan._replace(tracking=scale(plan.tracking, episodes=3.0)),
    }


def study(options):
    """The match again, with one change at a time."""
    plan = Plan.standard(options.quick, options.lag)
    for name in options.changes:
        cells = []
        for level in options.features:
            tournament = Tournament(level, vary(plan, level)[name], options.seed)
            played = tournament.run(options.games, options.threads)
            result = go.Match(level, options.quick, options.lag, options.seed, *played)
            rates = " / ".join(f"{rate:.1%}" for rate in result.win_rate.values())
            error = math.nan if result.standard_error is None else result.standard_error
            cells.append(f"features {level}: {rates} ± {error:.1%}")
        print(f"{name:<22}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    jobs = {"speed": speed, "wins": wins, "random": against_random, "study": study}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--features", type=int, nargs="+", choices=LEVELS, default=LEVELS)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--lag", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    changes = list(vary(Plan.standard(quick=False, lag=1), level=1))
    parser.add_argument("--changes", nargs="+", choices=changes, default=changes, help="for study")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
