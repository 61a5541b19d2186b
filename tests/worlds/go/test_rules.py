import random

import numba
import pytest

from streamshift.worlds.go.rules import (
    BLACK,
    COLOR_NAMES,
    PASS,
    POINTS,
    STRIDE,
    WHITE,
    GameRecord,
    Position,
    count,
)
from tests.worlds.go import plain


def vertex(move):
    return "pass" if move == PASS else f"{'ABCDE'[move % STRIDE]}{5 - move // STRIDE}"


def vertices(points):
    return {vertex(point) for point in POINTS if points >> point & 1}


@pytest.mark.parametrize("superko", [False, True])
def test_gnu_go_agrees_on_moves_stones_and_scores(gnugo, superko):
    chance = random.Random(0)
    script = [("boardsize 5", set()), ("komi 0.5", set())]
    kos = repeats = 0
    for _ in range(150):
        record = GameRecord()
        script.append(("clear_board", set()))
        while not record.has_ended():
            position, mover = record.position, COLOR_NAMES[record.position.mover]
            legal = position.find_legal()
            allowed = record.drop_repeats(legal) if superko else legal
            kos += position.ko != 0
            repeats += record.drop_repeats(legal) != legal
            candidates = allowed & position.find_candidates()
            move = chance.choice([point for point in POINTS if candidates >> point & 1] or [PASS])
            record.play(move)
            script += [(f"all_legal {mover}", vertices(allowed))]
            script += [(f"play {mover} {vertex(move)}", set())]
            for color, name in COLOR_NAMES.items():
                script += [(f"list_stones {name}", vertices(record.position.find_stones(color)))]
        if record.position.has_ended():
            lead = record.position.count_lead()
            script.append(("final_score", {f"{'B' if lead > 0 else 'W'}+{abs(lead)}"}))

    commands = [command for command, _ in script]
    answers = gnugo(commands, "--positional-superko" if superko else "--simple-ko")
    assert list(zip(commands, answers, strict=True)) == script
    assert kos > 0
    assert repeats > 0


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
    counts = [count_sequences(Position(), depth) for depth in range(1, 6)]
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
    record, retake = GameRecord(), 1 << plain.to_move((0, 0))
    for point in [(1, 0), (0, 0), None, (1, 1), None, (0, 2), (0, 1)]:
        record.play(plain.to_move(point))
    assert not record.position.find_legal() & retake
    record.play(PASS)
    record.play(PASS)
    assert record.position.find_legal() & retake
    assert not record.drop_repeats(retake)
