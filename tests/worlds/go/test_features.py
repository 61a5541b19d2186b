import numpy as np
import pytest

from streamshift.worlds.go.features import LEVELS, count_features, features_of
from streamshift.worlds.go.rules import Position
from tests.worlds.go import plain


def test_counts_are_the_published_ones():
    assert [count_features(5, level) for level in LEVELS] == [75, 1_371, 178_518]
    assert [len(features_of(Position.start(), level).active) for level in LEVELS] == [25, 41, 50]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("seed", range(3))
def test_incremental_indices_agree_with_plain_ones(level, seed):
    features = features_of(Position.start(), level)
    for state, position, point in plain.random_game(seed):
        expected = plain.features(state.board, level)
        assert features.active.tolist() == expected
        assert features_of(position, level).active.tolist() == expected
        features.follow(position, plain.to_move(point), 1)
        features.follow(position, plain.to_move(point), -1)
        assert features.active.tolist() == expected
        features.follow(position, plain.to_move(point), 1)


@pytest.mark.parametrize("level", LEVELS)
def test_a_quiet_stone_is_weighed_by_its_own_windows(level):
    weights = np.random.default_rng(0).normal(size=count_features(5, level)).astype(np.float32)
    for state, position, point in plain.random_game(0):
        if point is not None:
            boards = state.board, state.board | {point: state.mover}
            before, after = (weights[plain.features(board, level)].sum() for board in boards)
            features = features_of(position, level)
            change = features.weigh_stone(weights, plain.to_move(point), state.mover)
            assert change == pytest.approx(after - before, abs=1e-4)
