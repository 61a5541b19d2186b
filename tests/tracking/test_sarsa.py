import math
import pickle

import numpy as np
import pytest
from river import checks, linear_model

import streamshift
from streamshift import tracking
from streamshift.tracking import Constant, Decaying, Sarsa, TileCoder


def corridor(agent, episodes, length=5):
    """Give the steps of each episode. Action 1 leads to the exit, and each step costs 1."""
    lengths = []
    for _ in range(episodes):
        place = steps = 0
        while place < length:
            place, steps = place + 1 if agent.act(place) else max(place - 1, 0), steps + 1
            agent.learn(-1, done=place == length)
        lengths.append(steps)
    return lengths


def test_it_is_true_online_sarsa():
    random, size, discount, fade = np.random.default_rng(0), 0.05, 0.95, 0.95 * 0.9
    agent = Sarsa(2, 6, Constant(size), discount=discount, exploration=0.3, initial_value=3)
    weights = np.zeros((2, 6))
    for _ in range(30):  # no trace fades to a hundredth within so short an episode
        seen = [random.choice(6, 2, replace=False) for _ in range(10)]
        rewards, features = random.normal(size=10).tolist(), np.zeros((10, 2, 6))
        for t, active in enumerate(seen):
            features[t, agent.act(active), active] = 1
            agent.learn(rewards[t], done=t == 9)
        trace, old = np.zeros((2, 6)), 0.0
        for t, x in enumerate(features):
            value = 3 + (weights * x).sum()
            following = 0.0 if t == 9 else 3 + (weights * features[t + 1]).sum()
            trace = fade * trace + (1 - size * fade * (trace * x).sum()) * x
            error = rewards[t] + discount * following - value
            weights += size * ((error + value - old) * trace - (value - old) * x)
            old = following
    assert agent.values([1, 4]) == pytest.approx(3 + weights[:, [1, 4]].sum(axis=1))


@pytest.mark.parametrize("step", [None, Decaying(), Constant(0.1), tracking.Swift()], ids=str)
def test_it_finds_the_exit(step):
    assert np.mean(corridor(Sarsa(2, 5, step), 600)[-50:]) < 5.5


def test_optimism_finds_the_better_arm_with_no_random_action():
    def arms_tried(initial_value):
        agent, tried = Sarsa(5, 1, exploration=0, initial_value=initial_value), []
        for _ in range(200):
            tried.append(agent.act(0))
            agent.learn(1 + tried[-1], done=True)
        return tried

    assert len(set(arms_tried(0))) == 1
    assert arms_tried(10)[-10:] == [4] * 10


def test_a_cut_bootstraps_and_acting_alone_teaches_nothing():
    agent = Sarsa(1, 3, Constant(1), initial_value=7)
    agent.act(0)
    agent.learn(2)
    agent.cut(1)
    agent.act(1)
    agent.act(2)
    agent.learn(100, done=True)
    assert [agent.values(place) for place in range(3)] == [[9], [7], [100]]


def test_a_saved_agent_goes_on_exactly_even_between_two_calls(tmp_path):
    agent = Sarsa(2, TileCoder([0], [5]), exploration=0.3)
    corridor(agent, 5)
    agent.act(0)
    agent.learn(-1)
    streamshift.save(agent, tmp_path / "agent.ssm")
    copies = agent, streamshift.load(tmp_path / "agent.ssm"), pickle.loads(pickle.dumps(agent))
    assert len({(*corridor(each, 9), *each.values(2)) for each in copies}) == 1


@pytest.mark.parametrize(
    ("features", "observation"),
    [
        *((4, each) for each in (4, -1, [1, 1], 0.5, "a", np.arange(9), None)),
        *((TileCoder([0], [1]), each) for each in (np.zeros(2), [], ["a"], {0: math.inf})),
    ],
)
def test_a_bad_observation_is_refused_and_changes_nothing(features, observation):
    agent = Sarsa(2, features)
    agent.act(0)
    agent.learn(1)
    before = pickle.dumps(agent)
    with pytest.raises((TypeError, ValueError), match=r"indices|tile|Feature 0"):
        agent.act(observation)
    assert pickle.dumps(agent) == before


def test_a_reward_needs_an_action_and_must_be_a_number():
    agent = Sarsa(2, 1)
    with pytest.raises(ValueError, match="Call act before learn"):
        agent.learn(1)
    agent.act(0)
    with pytest.raises(ValueError, match="reward must be"):
        agent.learn(math.nan)


def test_the_tiles_are_the_plain_ones():
    coder = TileCoder([-1, 0], [1, 10], tilings=4, tiles=5)
    for point in np.random.default_rng(0).uniform([-2, -5], [2, 15], (200, 2)):
        places = np.clip((point - [-1, 0]) / [2, 10], 0, 1) * 5
        cells = [(places + grid * np.array([1, 3]) / 4 % 1).astype(int) for grid in range(4)]
        expected = [49 * grid + 7 * first + second for grid, (first, second) in enumerate(cells)]
        assert coder.indices(point).tolist() == expected


def test_too_many_tiles_share_features_evenly():
    coder = TileCoder([0] * 12, [1] * 12, max_tiles=800)
    indices = np.array([coder.indices(x) for x in np.random.default_rng(0).random((1000, 12))])
    assert (indices // 100 == np.arange(8)).all()
    assert len(np.unique(indices)) > 795


@pytest.mark.parametrize(
    "learner", [tracking.LinearRegressor(), linear_model.LinearRegression()], ids=str
)
def test_tiles_let_a_linear_model_learn_a_curve(learner):
    model = TileCoder({"angle": 0}, {"angle": 7}) | learner
    for angle in np.random.default_rng(0).uniform(0, 7, 4000).tolist():
        model.learn_one({"angle": angle}, math.sin(angle))
    assert [model.predict_one({"angle": a}) for a in (1.6, 4.7)] == pytest.approx([1, -1], abs=0.1)


def test_a_coder_of_sequences_refuses_features_by_other_names():
    coder = TileCoder([0, 0], [1, 1])
    for row in {"position": 0.1, "speed": 0.9}, {"0": 0.1, "1": 0.9}:
        for call in coder.transform_one, coder.clone().indices, Sarsa(2, coder).act:
            with pytest.raises(ValueError, match="low and high as dicts"):
                call(row)
    assert coder.indices({}).tolist() == coder.indices({0: None, "day": "Monday"}).tolist()
    assert "day" in TileCoder({"hour": 0}, {"hour": 24}).transform_one({"day": "Monday"})


def test_the_coder_passes_rivers_checks_and_refuses_an_open_range():
    checks.check_estimator(TileCoder(**next(TileCoder._unit_test_params())))
    with pytest.raises(ValueError, match="open range"):
        TileCoder([-math.inf], [0])
    with pytest.raises(ValueError, match="above low"):
        TileCoder([1], [1])
