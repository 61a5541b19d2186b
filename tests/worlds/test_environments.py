import threading

import numpy as np
import pytest

from streamshift import worlds
from streamshift.tracking import Sarsa
from streamshift.worlds import environments

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces


class Lever(gymnasium.Env):
    """Pays the action plus a drift, in episodes of one step."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3, start=-3)

    def __init__(self, drift=0):
        self.drift, self.level = drift, 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert action in self.action_space
        self.level += self.drift
        return 0, action + self.level, True, False, {}


class Counter(gymnasium.Env):
    """Counts to three, in one array that it fills again."""

    action_space = spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.seen = {"n": np.zeros(1)}
        return self.seen, {}

    def step(self, action):
        self.seen["n"] += 1
        return self.seen, 1, self.seen["n"][0] == 3, False, {}


def scores(world, *agents):
    study = worlds.experiment(world, dict(enumerate(agents)), 2, episodes=50, burn_in=0.8, jobs=1)
    return np.array([*study.scores.values()]).tolist()


def test_actions_count_from_the_start_of_their_space():
    assert scores(Lever(), Sarsa(3, 1, exploration=0)) == [[-1, -1]]


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1"])
def test_actions_that_the_environment_lacks_are_refused(name):
    with pytest.raises(ValueError, match="needs a Discrete space"):
        scores(gymnasium.make(name), Sarsa(3, 1))


@pytest.mark.parametrize("world", [Lever(drift=1), lambda seed: Lever(drift=1)])
def test_each_agent_and_run_meets_the_environment_as_it_was_given(world):
    assert scores(world, Sarsa(1, 1), Sarsa(1, 1)) == [[42.5, 42.5]] * 2


def test_changes_to_an_environment_that_pickles_by_its_arguments_are_kept():
    class Rebuilt(Lever, gymnasium.utils.EzPickle):
        def __init__(self):
            Lever.__init__(self)
            gymnasium.utils.EzPickle.__init__(self)

    env = Rebuilt()
    env.level = 10
    assert scores(env, Sarsa(1, 1)) == [[7, 7]]


def test_an_environment_that_cannot_be_copied():
    env = Lever()
    env.lock = threading.Lock()
    with pytest.raises(TypeError, match="Give a function from a seed"):
        scores(env, Sarsa(1, 1))
    assert scores(lambda seed: env, Sarsa(1, 1)) == [[-3, -3]]


@pytest.mark.parametrize(
    ("limit", "last"), [(3, (1, {"done": True})), (2, (None, {"done": False}))]
)
def test_an_episode_that_is_only_truncated_is_not_done(limit, last):
    env = gymnasium.wrappers.TimeLimit(Counter(), limit)
    rows = list(environments.rows(env, None, 0, 1, None))
    assert [x for x, *_ in rows] == [{"n.0": 0}, {"n.0": 1}, {"n.0": 2}]
    assert [row[1:] for row in rows] == [(1, {"done": False})] * 2 + [last]


def test_a_seed_fixes_the_starts_and_the_random_actions():
    env = gymnasium.make("CartPole-v1")
    first, other, again = (list(environments.rows(env, None, seed, 3, None)) for seed in (0, 1, 0))
    assert first == again != other
