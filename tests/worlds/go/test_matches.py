import dataclasses
import signal
import statistics
import threading

import numpy as np
import pytest

from streamshift.worlds import go
from streamshift.worlds.go import matches
from tests.worlds.go import plain

BRIEF = {"quick": True, "converging_episodes": 50, "tracking_episodes": 5}


@pytest.fixture(scope="module")
def results():
    return {level: go.match(level, games=40, quick=True) for level in (1, 2, 3)}


def replay(game):
    states = [plain.State()]
    for move in game.moves:
        states.append(states[-1].play(move))
    return states


def test_tracking_wins(results):
    totals = [result.win_rate["total"] for result in results.values()]
    assert min(totals) > 0.5
    assert statistics.mean(totals) >= 0.65


def test_games_keep_the_rules(results):
    for game in results[1].games:
        states = replay(game)
        for ply, move in enumerate(game.moves):
            earlier = [state.board for state in states[: ply + 1]]
            state = states[ply]
            allowed = [p for p in state.candidates() if state.play(p).board not in earlier]
            assert move in (allowed or [None])
        assert states[-1].passes == 2
        assert game.lead == states[-1].lead()


def test_the_illustration_is_a_disagreement_in_a_game_that_the_tracker_won(results):
    for result in results.values():
        view = result.illustration
        board = {point: view.board[point] for point in plain.POINTS}
        state, move = next(
            (state, move)
            for game in result.games
            if game.winner == game.tracker == view.to_move
            for state, move in zip(replay(game), game.moves, strict=False)
            if state.board == board and move == view.tracking_move
        )
        assert ["black", "white"][state.mover - 1] == view.to_move
        assert move != view.converging_move
        assert move == max(state.candidates(), key=view.tracking_weights.__getitem__)
        assert view.converging_move == max(
            state.candidates(), key=view.converging_weights.__getitem__
        )


def test_rates_and_the_standard_error_over_opponents(results):
    leads = {0: (1.5, -1.5), 1: (1.5, 1.5), 2: (1.5, 1.5), 3: (-1.5, 1.5)}
    games = tuple(
        go.Game((), tracker, opponent, lead)
        for opponent, pair in leads.items()
        for tracker, lead in zip(["black", "white"], pair, strict=True)
    )
    result = dataclasses.replace(results[2], games=games)
    assert result.win_rate == {"black": 0.75, "white": 0.25, "total": 0.5}
    assert result.standard_error == pytest.approx(statistics.stdev([1, 0.5, 0.5, 0]) / 2)
    assert str(result).splitlines() == [
        "5x5 Go, shapes up to 2x2 (1,371 features): 8 games, "
        "25,000 episodes against 1,000 a move, step 1, lag 1, seed 0",
        "Tracker wins    as Black  as White     total",
        "this match         75.0%     25.0%     50.0%  (95% interval 10.4% to 89.6%)",
        "published          90.0%     71.0%     80.5%",
    ]


def test_one_opponent_gives_no_standard_error():
    result = go.match(games=2, quick=True)
    assert result.standard_error is None
    assert result.interval == (0, 1)


def test_sgf_text():
    game = go.Game(((0, 1), (4, 2), None, None), "white", 3, -0.5)
    assert game.sgf() == (
        "(;FF[4]GM[1]SZ[5]RU[Chinese]KM[0.5]PB[Converging 3]PW[Tracking]RE[W+0.5]\n"
        ";B[ba];W[ce];B[];W[])\n"
    )


def test_gnu_go_reads_the_same_board_from_sgf(results, gnugo, tmp_path):
    commands, expected = [], []
    for number, game in enumerate(results[3].games):
        path = tmp_path / f"{number}.sgf"
        path.write_text(game.sgf())
        commands += [f"loadsgf {path}", "list_stones black", "list_stones white"]
        board = replay(game)[-1].board
        expected += [
            {f"{'ABCDE'[column]}{5 - row}" for row, column in board if board[row, column] == color}
            for color in (1, 2)
        ]
    answers = gnugo(commands)
    del answers[::3]
    assert answers == expected


def test_games_depend_on_the_seed_and_not_on_how_work_is_shared(monkeypatch):
    alone = go.match(2, **BRIEF, games=50, threads=1)
    monkeypatch.setattr(matches, "WEIGHTS_IN_MEMORY", 7 * 1371)
    shared = go.match(2, **BRIEF, games=50, threads=5)
    assert shared == alone
    np.testing.assert_equal(vars(shared.illustration), vars(alone.illustration))
    assert go.match(2, **BRIEF, games=50, seed=1).games != alone.games
    assert len({game.moves for game in alone.games}) == 50


def test_the_lag_reaches_the_agents():
    first, second = (go.match(games=2, quick=True, lag=lag) for lag in (1, 2))
    assert first.games != second.games


@pytest.mark.parametrize(("games", "opponents"), [(6, 3), (50, 20), (90, 23)])
def test_progress_counts_opponents_and_games_in_the_calling_thread(games, opponents):
    calls = []
    result = go.match(
        **BRIEF,
        games=games,
        progress=lambda *counts: calls.append((*counts, threading.get_ident())),
    )
    total = opponents + games
    assert calls == [(done, total, threading.get_ident()) for done in range(total + 1)]
    assert {game.opponent for game in result.games} == set(range(opponents))
    assert [game.tracker for game in result.games] == ["black", "white"] * (games // 2)


def test_ctrl_c_stops_work_that_has_begun(monkeypatch, request):
    rounds, threads = [], threading.active_count()
    first = threading.Lock()

    def practice(agent, root, training):
        if training.episodes:
            rounds.append(training)
            if len(rounds) > 4 and first.acquire(blocking=False):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            threading.Event().wait(0.1)

    monkeypatch.setattr(matches.ValueFunction, "practice", practice)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        go.match(threads=2)
    assert len(rounds) < 25  # one agent's training
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("features", 0, ValueError),
        ("features", 4, ValueError),
        ("features", True, TypeError),
        ("features", "2", TypeError),
        ("games", 0, ValueError),
        ("games", -2, ValueError),
        ("games", 7, ValueError),
        ("games", 10**30, ValueError),
        ("games", 20.0, TypeError),
        ("size", 2, ValueError),
        ("size", 10, ValueError),
        ("tracking_episodes", -1, ValueError),
        ("converging_step", 0, ValueError),
        ("undivided", 1, TypeError),
        ("quick", "no", TypeError),
        ("lag", 0, ValueError),
        ("lag", 101, ValueError),
        ("seed", -1, ValueError),
        ("seed", None, TypeError),
        ("threads", 0, ValueError),
        ("progress", True, TypeError),
    ],
)
def test_bad_arguments_are_refused_before_any_work(monkeypatch, name, value, error):
    monkeypatch.delattr(matches, "Tournament")
    with pytest.raises(error, match=f"^{name} must be"):
        go.match(**{name: value})


def test_numpy_integers_and_large_seeds_are_taken():
    result = go.match(np.int8(2), games=np.int64(2), seed=2**80, **BRIEF)
    assert (type(result.features), len(result.games), result.seed) == (int, 2, 2**80)


def test_each_setting_of_the_training_reaches_the_agents():
    def games(**settings):
        return go.match(2, games=4, **BRIEF | settings).games

    changes = {"converging_episodes": 90, "tracking_episodes": 9, "undivided": True}
    changes |= {"converging_step": 5, "tracking_step": 5}
    assert len({games(), *(games(**{name: changes[name]}) for name in changes)}) == 6
    steps = dict.fromkeys(["converging_step", "tracking_step"], 1 / 41)
    assert games(undivided=True, **steps) == games()


@pytest.mark.parametrize("size", [3, 9])
def test_another_board_has_its_own_games_and_pictures_and_no_published_rates(size):
    result = go.match(3, size=size, games=2, **BRIEF)
    for game in result.games:
        (board := go.Board(size)).play(*game.moves)
        assert (board.is_over, board.lead, f"SZ[{size}]" in game.sgf()) == (True, game.lead, True)
    assert "published" not in str(result)
    assert len(result.plot().axes[1].get_xticks()) == size
