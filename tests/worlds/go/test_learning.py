import itertools
import random

import numpy as np
import pytest

from streamshift._engine import Random
from streamshift.worlds import go
from streamshift.worlds.go.features import LEVELS, count_windows, features_of
from streamshift.worlds.go.learning import Training, ValueFunction, _self_play
from streamshift.worlds.go.rules import BLACK, PASS, WHITE, Position
from tests.worlds.go import plain


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("lag", "opening"), [(1, 0), (2, 15), (100, 22)])
def test_practice_agrees_with_a_plain_version(level, lag, opening):
    state, position, _ = next(itertools.islice(plain.random_game(level), opening, None))
    agent = ValueFunction.untrained(5, level, [lag])
    agent.weights[:] *= 100  # so that rounding decides no move
    weights, draws = agent.weights.astype(float), Random(agent.random.word.copy())

    agent.practice(position, Training(4, 0.5 / count_windows(5, level), lag))
    for _ in range(4):
        plain.episode(weights, level, state, 0.5, lag, draws)

    np.testing.assert_allclose(agent.weights, weights, atol=1e-5)
    assert agent.random.word == draws.word


def test_an_endless_episode_is_scored_at_the_cap():
    for seed in range(10_000):
        agent = ValueFunction.untrained(5, 1, [seed])
        agent.weights[:] *= 100
        weights, draws = agent.weights.astype(float), Random(agent.random.word.copy())
        agent.practice(Position.start(), Training(1, 0.5 / 25, 1))
        # Endless episodes are rare. Only one that took many draws is worth the plain version.
        twin = Random(draws.word.copy())
        is_short = any(twin.uniform() < 1 and twin.word == agent.random.word for _ in range(90))
        if not is_short and plain.episode(weights, 1, plain.State(), 0.5, 1, draws) == 100:
            np.testing.assert_allclose(agent.weights, weights, atol=1e-5)
            return
    pytest.fail("no episode reached the cap")


def test_practice_in_parts_equals_practice_at_once():
    whole, parts = ValueFunction.untrained(5, 2, [0]), ValueFunction.untrained(5, 2, [0])
    whole.practice(Position.start(), Training(300, 0.002, 1))
    for _ in range(3):
        parts.practice(Position.start(), Training(100, 0.002, 1))
    np.testing.assert_array_equal(whole.weights, parts.weights)


@pytest.mark.parametrize("level", LEVELS)
def test_a_converged_agent_beats_random_play(level):
    agent, chance, wins = go.ConvergingAgent(features=level), random.Random(0), 0
    for color in ["black", "white"] * 50:
        board = go.Board()
        while not board.is_over:
            any_move = chance.choice(plain.to_points(board._candidates()) or [None])
            board.play(agent.choose(board) if board.to_move == color else any_move)
        wins += (board.lead > 0) == (color == "black")
    assert wins >= 90


@pytest.mark.parametrize("color", [BLACK, WHITE])
def test_the_map_gives_the_worth_of_a_stone_to_its_owner(color):
    agent = ValueFunction.untrained(5, 1, [0])
    agent.weights[:] *= 1_000
    position = Position.start(mover=color)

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


@pytest.mark.parametrize("size", [3, 7, 8, 9])
def test_compiled_self_play_is_the_interpreted_one_on_any_board(size):
    """Python's integers are of any width, and 8x8 and 9x9 are compiled for 128 bits."""
    compiled, interpreted = (ValueFunction.untrained(size, 3, [size]) for _ in range(2))
    root, training = Position.start(size), Training(2, 0.01, 1)
    for agent in compiled, interpreted:
        agent.weights[:] *= 100
    compiled.practice(root, training)
    features = features_of(root, 3)
    buffers = np.empty((4 * size**2, len(features.active)), np.uint32), np.empty(4 * size**2 + 1)
    self_play = getattr(_self_play, "py_func", _self_play)
    self_play(interpreted.weights, features, interpreted.random, root, training, *buffers)
    np.testing.assert_allclose(compiled.weights, interpreted.weights, atol=1e-6)
    assert compiled.random.word == interpreted.random.word


def test_a_user_plays_a_position_and_reads_its_values():
    board, tracker = go.Board(9), go.TrackingAgent(9, episodes=200)
    board.play("E5", "A1", None, (0, 8))
    move, values = tracker.choose(board), tracker.move_values(board)
    assert np.array_equal(np.isnan(values), board.stones > 0)
    assert values[move] == pytest.approx(np.nanmax(values), abs=1e-6)
    board.play(move)
    assert tracker.value(board) == pytest.approx(1 - values[move])
    with pytest.raises(ValueError, match="Make one with size=5"):
        tracker.value(go.Board())
