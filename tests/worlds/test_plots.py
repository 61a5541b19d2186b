from streamshift import worlds


def test_a_sweep_shows_its_losses_and_predictions():
    sweep = worlds.sweep(looks=1000, runs=1)
    losses, stretch = sweep.plot().axes
    assert dict(losses.lines[0].get_xydata())[4] == sweep.scores["step 4"].loss
    assert (stretch.lines[0].get_ydata()[:-1] == sweep.predictions[sweep.best]).all()


def test_a_match_shows_its_wins_and_both_agents_weights():
    match = worlds.go.match(games=2, quick=True)
    view = match.illustration
    wins, *boards = match.plot().axes
    assert [bar.get_height() for bar in wins.containers[0]] == list(match.win_rate.values())
    for board, weights in zip(
        boards, (view.converging_weights, view.tracking_weights), strict=True
    ):
        assert len(board.texts) == (view.board == 0).sum()
        for text in board.texts:
            column, row = text.get_position()
            assert abs(float(text.get_text()) - weights[row, column]) < 0.0051
