import itertools
import random

import numpy as np
import pytest

from streamshift._engine import Random
from streamshift.worlds.go.features import LEVELS
from streamshift.worlds.go.learning import Agent, Training
from streamshift.worlds.go.rules import BLACK, PASS, WHITE, GameRecord, Position
from tests.worlds.go import plain


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("lag", "opening"), [(1, 0), (2, 15), (100, 22)])
def test_practice_agrees_with_a_plain_version(level, lag, opening):
    state, position, _ = next(itertools.islice(plain.random_game(level), opening, None))
    agent = Agent.untrained(level, [lag])
    agent.weights[:] *= 100  # so that rounding decides no move
    weights, draws = agent.weights.astype(float), Random(agent.random.word.copy())

    agent.practice(position, Training(episodes=4, step_size=0.5, lag=lag))
    for _ in range(4):
        plain.episode(weights, level, state, 0.5, lag, draws)

    np.testing.assert_allclose(agent.weights, weights, atol=1e-5)
    assert agent.random.word == draws.word


def test_an_endless_episode_is_scored_at_the_cap():
    for seed in range(10_000):
        agent = Agent.untrained(1, [seed])
        agent.weights[:] *= 100
        weights, draws = agent.weights.astype(float), Random(agent.random.word.copy())
        agent.practice(Position(), Training(1, 0.5, 1))
        # Endless episodes are rare. Only one that took many draws is worth the plain version.
        twin = Random(draws.word.copy())
        is_short = any(twin.uniform() < 1 and twin.word == agent.random.word for _ in range(90))
        if not is_short and plain.episode(weights, 1, plain.State(), 0.5, 1, draws) == 100:
            np.testing.assert_allclose(agent.weights, weights, atol=1e-5)
            return
    pytest.fail("no episode reached the cap")


def test_practice_in_parts_equals_practice_at_once():
    whole, parts = Agent.untrained(2, [0]), Agent.untrained(2, [0])
    whole.practice(Position(), Training(300, 0.1, 1))
    for _ in range(3):
        parts.practice(Position(), Training(100, 0.1, 1))
    np.testing.assert_array_equal(whole.weights, parts.weights)


@pytest.mark.parametrize("level", LEVELS)
def test_a_converged_agent_beats_random_play(level):
    agent, chance, wins = Agent.untrained(level, [0]), random.Random(0), 0
    agent.practice(Position(), Training(250_000, 0.1, 1))
    for color in [BLACK, WHITE] * 100:
        record = GameRecord()
        while not record.has_ended():
            candidates = record.drop_repeats(record.position.find_candidates())
            if record.position.mover == color:
                record.play(agent.choose(record.position, candidates))
            else:
                record.play(plain.to_move(chance.choice(plain.to_points(candidates) or [None])))
        wins += (record.position.count_lead() > 0) == (color == BLACK)
    assert wins >= 180


@pytest.mark.parametrize("color", [BLACK, WHITE])
def test_the_map_gives_the_worth_of_a_stone_to_its_owner(color):
    agent = Agent.untrained(1, [0])
    agent.weights[:] *= 1_000
    position = Position(mover=color)

    def log_odds(position):
        chance = agent.estimate_chance(position, color)
        return np.log(chance / (1 - chance))

    worth = agent.map_worth(color)
    for point in plain.POINTS:
        gain = log_odds(position.play(plain.to_move(point))) - log_odds(position)
        assert worth[point] == pytest.approx(gain, abs=1e-4)
    best = max(plain.POINTS, key=worth.__getitem__)
    assert agent.choose(position, position.find_candidates()) == plain.to_move(best)
    assert agent.choose(position, 0) == PASS
