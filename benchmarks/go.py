"""Measure Go: `python benchmarks/go.py speed|wins|random`. See docs/go.md."""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor

from streamshift.worlds import go
from streamshift.worlds.go.rules import PASS, each_move


def speed(options):
    """Self-play from the empty board: episodes a second on one core, and the gain from two."""
    episodes = 2_500_000 // options.size**2
    go.ConvergingAgent(options.size, episodes=1)

    def time_agents(level, count):
        wall, cpu = time.perf_counter(), time.process_time()
        with ThreadPoolExecutor(count) as pool:
            for _ in range(count):
                pool.submit(go.ConvergingAgent, options.size, level, episodes=episodes)
        return time.perf_counter() - wall, time.process_time() - cpu

    for level in options.features:
        wall_one, cpu_one = min(time_agents(level, 1) for _ in range(3))
        wall_two, _ = min(time_agents(level, 2) for _ in range(3))
        print(
            f"features {level}: {episodes / cpu_one:,.0f} episodes a CPU second; "
            f"two threads give {2 * wall_one / wall_two:.2f} times one"
        )


def wins(options):
    """The tracker against the converging agent."""
    settings = {
        name: value for name, value in vars(options).items() if name not in ("job", "features")
    }
    for level in options.features:
        start = time.process_time()
        print(go.match(level, **settings))
        print(f"{time.process_time() - start:.0f} CPU seconds\n", flush=True)


def against_random(options):
    """Five converging agents against a player that picks any candidate."""
    for level in options.features:
        agents = [go.ConvergingAgent(options.size, level, seed=seed) for seed in range(5)]
        chance = random.Random(options.seed)
        won = 0
        for game in range(options.games):
            agent, color, board = (
                agents[game // 2 % 5],
                ("black", "white")[game % 2],
                go.Board(options.size),
            )
            while not board.is_over:
                if board.to_move == color:
                    board.play(agent.choose(board))
                else:
                    board._play(chance.choice(each_move(board._candidates()) or [PASS]))
            won += (board.lead > 0) == (color == "black")
        print(f"features {level}: {won / options.games:.1%} of {options.games} games", flush=True)


if __name__ == "__main__":
    jobs = {"speed": speed, "wins": wins, "random": against_random}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--features", type=int, nargs="+", default=[1, 2, 3])
    for name, default in {"size": 5, "games": 200, "lag": 1, "seed": 0, "threads": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    for name in "quick", "undivided":
        parser.add_argument(f"--{name}", action="store_true")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
