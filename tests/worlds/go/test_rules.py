import random

import numba
import pytest

from streamshift.worlds import go
from streamshift.worlds.go.board import name_of
from streamshift.worlds.go.rules import BLACK, COLOR_NAMES, PASS, WHITE, Position, count, each_move
from tests.worlds.go import plain

POINTS = tuple(each_move(Position.start().board))


@pytest.mark.parametrize("superko", [False, True])
@pytest.mark.parametrize(("size", "games"), [(5, 150), (7, 30), (9, 6)])
def test_gnu_go_agrees_on_moves_stones_and_scores(gnugo, size, games, superko):
    def vertex(move):
        return "pass" if move == PASS else name_of(divmod(move, size + 1), size)

    def vertices(points):
        return set(map(vertex, each_move(points)))

    chance = random.Random(0)
    script = [(f"boardsize {size}", set()), ("komi 0.5", set())]
    kos = repeats = 0
    for _ in range(games):
        board = go.Board(size)
        script.append(("clear_board", set()))
        while not board.is_over:
            position, mover = board._position, board.to_move
            legal = position.find_legal()
            allowed = board._drop_repeats(legal) if superko else legal
            kos += position.ko != 0
            repeats += size == 5 and board._drop_repeats(legal) != legal
            move = chance.choice(each_move(allowed & position.find_candidates()) or [PASS])
            board._play(move)
            script += [(f"all_legal {mover}", vertices(allowed))]
            script += [(f"play {mover} {vertex(move)}", set())]
            for color, name in COLOR_NAMES.items():
                script += [(f"list_stones {name}", vertices(board._position.find_stones(color)))]
        if board._position.has_ended():
            script.append(("final_score", {f"{'B' if board.lead > 0 else 'W'}+{abs(board.lead)}"}))

    commands = [command for command, _ in script]
    answers = gnugo(commands, "--positional-superko" if superko else "--simple-ko")
    assert list(zip(commands, answers, strict=True)) == script
    assert kos > 0
    assert repeats > 0 or size > 5


@numba.njit
def count_sequences(position, depth):
    legal = position.find_legal()
    if depth == 1:
        return count(legal)
    total = 0
    for point in POINTS:
        if legal >> point & 1:
            total += count_sequences(position.play(point), depth - 1)
    return total


def test_counts_of_move_sequences():
    counts = [count_sequences(Position.start(), depth) for depth in range(1, 6)]
    assert counts == [25, 600, 13_800, 303_424, 6_368_416]


@pytest.mark.parametrize("seed", range(20))
def test_bitboards_agree_with_plain_rules(seed):
    for state, position, _ in plain.random_game(seed):
        for color in (BLACK, WHITE):
            stones = [point for point in plain.POINTS if state.board[point] == color]
            assert plain.to_points(position.find_stones(color)) == stones
        assert plain.to_points(position.find_candidates()) == state.candidates()
        assert plain.to_points(position.ko) == ([state.ko] if state.ko else [])
        assert position.count_lead() == state.lead()
        assert position.has_ended() == (state.passes == 2)


def test_a_pass_lifts_simple_ko_but_not_superko():
    board, retake = go.Board(), 1 << plain.to_move((0, 0))
    board.play((1, 0), (0, 0), None, (1, 1), None, (0, 2), (0, 1))
    assert not board._position.find_legal() & retake
    board._play(PASS)
    board._play(PASS)
    assert board._position.find_legal() & retake
    assert not board._drop_repeats(retake)


@pytest.mark.parametrize("move", ["c3", "F1", "pizza", (5, 0), (-1, 0), (0.5, 1), 7])
def test_a_move_that_cannot_be_played_changes_nothing(move):
    board = go.Board()
    board.play("C3")
    with pytest.raises((TypeError, ValueError), match=r"cannot play|A move is"):
        board.play("A1", move)
    assert (board.moves, board.to_move, len(board.legal_moves)) == (((2, 2),), "white", 24)


def test_a_game_that_is_over_takes_no_move_until_one_is_undone():
    board = go.Board(4)
    board.play("B2", "pass", None)
    assert (board.is_over, board.lead, board.legal_moves) == (True, 15.5, [])
    with pytest.raises(ValueError, match="is over"):
        board.play("A1")
    board.undo()
    board.play("A1")
