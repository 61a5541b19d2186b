"""A TD model is scored against the discounted return that followed."""

import math

import numpy as np
import pytest
from river import compose

from streamshift import adapt, evaluate, tracking
from streamshift.evaluate import returns
from streamshift.tracking import TD
from tests.tracking.test_episodes import interleaved, learn, minutes, trips, walks
from tests.tracking.test_td import values


def plain_returns(log, discount):
    expected, totals = np.zeros(len(log)), {}
    for row, (episode, reward) in reversed(list(enumerate(log[["episode", "reward"]].values))):
        expected[row] = totals[episode] = reward + discount * totals.get(episode, 0.0)
    return expected


@pytest.mark.parametrize("discount", [0, 0.9, 1])
def test_a_frame_a_file_and_rows_give_the_plain_returns_and_one_model(discount, tmp_path):
    log = interleaved(walks(300), 5)
    log.assign(done=log["done"].map({True: "Yes", False: ""})).to_csv(
        tmp_path / "log.csv", index=False
    )
    rows = [
        ({"at": r.at}, r.reward, {"done": r.done, "episode": r.episode}) for r in log.itertuples()
    ]
    named = {"target": "reward", "episode": "episode"}
    expected, model = plain_returns(log, discount), learn(TD(discount=discount), log)
    for data, columns in [
        (log, named | {"done": "done"}),
        (log.drop(columns="done"), named),
        (tmp_path / "log.csv", named | {"done": "done"}),
        (rows, {}),
    ]:
        result = evaluate.prequential(data, TD(discount=discount), **columns)
        assert result.labels == pytest.approx(expected, abs=1e-3)
        assert result.metrics["mse"] == pytest.approx(
            np.mean((result.predictions - result.labels) ** 2)
        )
        assert (result.scored, values(result.model)) == (len(log), values(model))


@pytest.mark.parametrize(
    "model", [TD(), compose.Discard("id") | TD()], ids=["alone", "in a pipeline"]
)
def test_late_rewards_give_the_same_values_and_returns(model):
    log = interleaved(trips(700), 5)
    result = evaluate.prequential(
        log, model, target="reward", episode="episode", done="done", delay=40
    )
    assert minutes(model) == pytest.approx([28, 23, 3], rel=0.01)
    assert np.array_equal(result.labels, plain_returns(log, 1))


def test_each_key_has_its_own_episodes():
    log = interleaved(trips(40), 5).rename(columns={"episode": "driver"})
    duel = evaluate.compare(log, target="reward", key="driver", done="done", trust="driver")
    assert set(duel["tracking"].labels) == {28, 23, 3}


def test_rows_whose_return_cannot_be_known_are_not_scored():
    rewards = np.ones(1000)
    rewards[500] = np.nan
    result = evaluate.prequential((np.ones((1000, 1)), rewards), TD(discount=0.5), warmup=100)
    unknown = [*range(491, 501), *range(991, 1000)]
    assert np.flatnonzero(np.isnan(result.labels)).tolist() == unknown
    assert np.delete(result.labels, unknown) == pytest.approx(2, rel=1e-3)
    assert (result.scored, result.unlabeled) == (900 - 19, 19)


@pytest.mark.parametrize("discount", [0.9, 1])
def test_the_rows_that_wait_for_their_returns_are_bounded(discount, monkeypatch):
    monkeypatch.setattr(returns, "MAX_OPEN_ROWS", 500)
    tracker, settled = returns.DiscountedReturns(discount), []
    for row in range(5000):
        tracker.add(row % 2, 1.0, False)
        settled += tracker.take()
        assert row - len(settled) < 500
    assert all(math.isnan(value) == (discount == 1) for _, value in settled)


def test_a_model_that_learns_nothing_loses_even_where_rewards_are_rare():
    log = walks(1500)
    models = {"idle": TD(tracking.Constant(1e-12), discount=0.8), "learning": TD(discount=0.8)}
    duel = evaluate.compare(log, models, target="reward", done="done", ignore="episode")
    assert "learning beats idle" in duel.verdict
    assert (duel.beats_baselines, duel.metric, len(duel.plot().axes)) == (True, "mse", 3)


def test_the_default_models_track_and_converge():
    duel = evaluate.compare(walks(3000).drop(columns="done"), target="reward", episode="episode")
    assert duel.verdict.startswith("converging beats the baselines")
    assert duel["converging"].metrics["mse"] < duel["tracking"].metrics["mse"]
    assert duel["running mean"].metrics["mse"] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": {"a": TD(), "b": TD(discount=0.5)}}, "same discount"),
        ({"models": {"a": TD(), "b": tracking.LinearRegressor()}}, "must be TD"),
        (
            {"models": {"a": tracking.LinearRegressor()}, "done": "done", "trust": "at"},
            "are for TD",
        ),
        ({"models": {"a": adapt.DomainScaler(TD())}, "done": "done"}, "cannot pass done"),
        ({"models": {"a": TD()}, "discount": 0.5}, "Leave it out"),
        ({"discount": 1}, "no episode ended"),
        ({"done": "done", "order": "shuffle"}, "cannot be shuffled"),
        ({"done": "at"}, "whether a row ends its episode"),
        ({"episode": "trip"}, "no column 'trip'"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate.compare(walks(20), target="reward", **arguments)
