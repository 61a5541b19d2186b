import itertools
import os
import random

import numpy as np
import pytest
from river import base, linear_model
from scipy import stats

from streamshift import report, tracking, worlds
from streamshift.tracking import TD, Constant, Decaying, LinearRegressor


def walk(seed, episodes=300):
    draws = random.Random(seed)
    for _ in range(episodes):
        place = 2
        while 0 <= place < 5:
            x, place = {"at": "ABCDE"[place]}, place + draws.choice([-1, 1])
            yield x, float(place == 5), place in (-1, 5)


def true_value(x):
    return ("ABCDE".index(x["at"]) + 1) / 6


def line(seed, rows=60):
    X = np.random.default_rng(seed).normal(size=(rows, 1))
    return X, 3 * X[:, 0]


class Guesser(base.Regressor):
    """Its seed gives it a bias for life."""

    def __init__(self, seed=0):
        self.seed, self._answer = seed, random.Random(seed).gauss(0, 1)

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return self._answer


def test_converging_wins_where_the_state_is_seen(tmp_path):
    agents = {"tracking": TD(), "converging": TD(Decaying(1)), "idle": TD(Constant(1e-12))}
    study = worlds.experiment(walk, agents, runs=8, truth=true_value, jobs=1)
    assert study.verdict.startswith("converging beats tracking, the next best, by")
    assert [row["won"] for row in study.table] == [0, 8, 0]
    (axes,) = study.plot().axes
    assert np.array_equal(axes.lines[1].get_ydata(), study.curves["converging"].mean)
    report.write(study, tmp_path / "page.html")
    assert study.verdict in (tmp_path / "page.html").read_text()


def test_tracking_wins_where_states_look_alike():
    agents = {"tracking": TD(discount=0.5), "converging": TD(Decaying(1), discount=0.5)}
    study = worlds.experiment(
        lambda seed: worlds.BlackAndWhite(seed=seed), agents, 5, steps=3000, jobs=1
    )
    assert study.winner == "tracking"


def test_the_figures_are_the_plain_ones():
    sizes = {"slow": 0.01, "fast": 0.1}
    agents = {
        name: LinearRegressor(Constant(size), scale=False, intercept=False)
        for name, size in sizes.items()
    }
    study = worlds.experiment(
        line, agents, 6, burn_in=0.5, probe=lambda agent: agent.weights[0], seed=2
    )
    errors = np.zeros((2, 6, 60))
    for (agent, size), run in itertools.product(enumerate(sizes.values()), range(6)):
        weight = 0.0
        for t, x in enumerate(line(20_000 + run)[0][:, 0]):
            errors[agent, run, t] = abs((3 - weight) * x)
            weight += size * (3 - weight) * x * x
    slow, fast = errors[:, :, 30:].mean(axis=2)
    assert study.scores["slow"] == pytest.approx(slow)
    assert study.probes["fast"][-1] == pytest.approx(weight)
    assert study.difference("slow", "fast")[1:] == pytest.approx(
        stats.ttest_rel(slow, fast).confidence_interval()
    )
    band = stats.ttest_1samp(errors[0], 0).confidence_interval()
    assert np.array(study.curves["slow"][2:]) == pytest.approx(np.array(band))
    assert not agents["fast"].weights


def test_agents_that_differ_only_in_their_seed_seldom_have_a_winner():
    agents = {"one": Guesser(1), "two": Guesser(2)}
    studies = (worlds.experiment(lambda seed: line(seed, 2), agents, 5, seed=n) for n in range(200))
    assert 0 < sum(study.winner is not None for study in studies) <= 16


def test_processes_make_no_difference():
    agents = {"ours": LinearRegressor(), "River's": linear_model.LinearRegression()}
    here, there = (
        worlds.experiment(lambda s: line(s), agents, 3, probe=lambda _: os.getpid(), jobs=n)
        for n in (1, 2)
    )
    assert here.table == there.table
    assert set(there.probes["ours"]) > set(here.probes["ours"])


def test_sarsa_solves_mountain_car():
    env = pytest.importorskip("gymnasium").make("MountainCar-v0")
    coder = tracking.TileCoder(env.observation_space.low, env.observation_space.high)
    agents = {"Sarsa": tracking.Sarsa(3, coder)}
    study = worlds.experiment(env, agents, runs=3, episodes=220, burn_in=0.9, jobs=1)
    assert study.curves["Sarsa"].mean[0] == -200
    assert study.scores["Sarsa"].mean() > -130


def test_td_learns_the_values_of_a_policy_in_an_environment():
    env = pytest.importorskip("gymnasium").make("FrozenLake-v1", desc=["SFFG"], is_slippery=False)
    study = worlds.experiment(
        env,
        {"TD": TD(Decaying(), discount=0.5)},
        runs=2,
        policy=lambda observation: 2,
        probe=lambda agent: agent.predict_one({"state": "state 0"}),
    )
    assert study.probes["TD"] == pytest.approx([0.25, 0.25], abs=0.01)


@pytest.mark.parametrize(
    ("world", "rule"),
    [
        (worlds.RecurringDrift(period=200), "IDBD"),
        (lambda seed: line(seed, 600), "IDBD"),
        (walk, "Swift"),
    ],
)
def test_a_sweep_works_on_any_world(world, rule, tmp_path):
    sweep = worlds.sweep(world, looks=600, runs=2)
    assert sweep.scores[sweep.best].loss < sweep.scores["step 1/1024"].loss
    assert 0 < sweep.scores[rule].last_step < 10
    report.write(sweep, tmp_path / "page.html")
    assert sweep.verdict in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"world": [({"a": 1}, 1)]}, "use evaluate.compare"),
        ({"world": lambda seed: 3}, "must give rows"),
        ({"world": lambda seed: itertools.repeat(0)}, "steps="),
        ({"agents": [LinearRegressor()]}, "agents must be a dict"),
        ({"agents": {"a": tracking.Sarsa(2, 2)}}, "needs a Gymnasium environment"),
        ({"agents": {"a": tracking.Sarsa(2, 2), "b": TD()}}, "must be a River"),
        ({"runs": 0}, "runs must be"),
        ({"metric": "accuracy"}, "metric must be"),
        ({"burn_in": 1}, "burn_in must be"),
        ({"truth": 0.5}, "truth must be a function"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        worlds.experiment(**{"world": line, "agents": {"a": LinearRegressor()}} | arguments)


def test_an_experiment_may_run_while_its_module_is_imported(tmp_path, monkeypatch):
    lines = [
        "from streamshift import tracking, worlds",
        "def world(seed): return [({'a': t % 3}, t % 3 + 0.1 * seed) for t in range(50)]",
        "study = worlds.experiment(world, {'one': tracking.LinearRegressor()}, runs=3, jobs=2)",
    ]
    (tmp_path / "imported_study.py").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    assert __import__("imported_study").study.runs == 3
