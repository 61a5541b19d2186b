"""TD on logs: episodes that interleave, late rewards, rows of no weight, and no end."""

import pickle

import numpy as np
import pandas as pd
import pytest

import streamshift
from streamshift.tracking import TD, Constant, Decaying
from tests.tracking.test_td import RAW, random_walk, train, values

TRIP = [("office", 5), ("highway", 20), ("home street", 3)]


def trips(count):
    rows = [(n, *leg, leg == TRIP[-1]) for n in range(count) for leg in TRIP]
    return pd.DataFrame(rows, columns=["episode", "at", "reward", "done"])


def walks(count):
    walk = random_walk(count)
    return walk.assign(episode=walk["done"].shift(fill_value=False).cumsum())


def interleaved(log, gap, seed=0):
    """Episode n starts at time n, and its rows are about `gap` apart."""
    gaps = pd.Series(np.random.default_rng(seed).exponential(gap, len(log)))
    times = log["episode"] + gaps.groupby(log["episode"]).transform(
        lambda g: g.cumsum() - g.iloc[0]
    )
    return log.iloc[np.argsort(times, kind="stable")].reset_index(drop=True)


def learn(model, log):
    model.learn_many(log[["at"]], log["reward"], done=log["done"], episode=log["episode"])
    return model


def minutes(model):
    return [model.predict_one({"at": place}) for place, _ in TRIP]


@pytest.mark.parametrize("gap", [10, 1e6])
@pytest.mark.parametrize("step", [None, Decaying(1)], ids=str)
def test_interleaved_episodes_give_the_values_of_one_after_another(step, gap):
    log = walks(1000)
    expected = values(train(TD(step), log))
    assert values(learn(TD(step), interleaved(log, gap))) == pytest.approx(expected, rel=1e-6)


def test_open_episodes_are_learnt_from_as_their_rows_come():
    model = TD()
    model.learn_one({"at": "office"}, 5, episode="one that never ends")
    assert minutes(learn(model, interleaved(trips(1000), 30))) == pytest.approx(
        [28, 23, 3], abs=0.1
    )


def test_each_open_episode_has_its_own_trace():
    model = TD(Constant(0.5), trace_decay=0.5, **RAW)
    for name, episode, reward in (
        ("a", 1, 0),
        ("x", "2", 0),
        ("p", None, 0),
        ("b", 1.0, 8),
        ("y", "2", 16),
    ):
        model.learn_one({name: 1}, reward, done=reward > 0, episode=episode)
    model.learn_one({"q": 1}, 32, done=True)
    assert model.weights == {"a": 2, "b": 4, "x": 4, "y": 8, "p": 8, "q": 16}


def test_many_open_episodes_do_not_each_correct_the_same_error():
    model = TD(Constant(0.5), **RAW)
    for name, reward in ("first", 10), ("second", 0):
        for episode in range(100):
            model.learn_one({name: 1}, reward, episode=episode)
    assert model.weights["first"] == pytest.approx(10)


def test_the_episode_that_was_silent_longest_gives_way():
    model = TD(Constant(1), trace_decay=1, max_episodes=2, **RAW)
    for episode in "abc":
        model.learn_one({episode: 1}, 0, episode=episode)
    for episode in "cba":
        model.learn_one({"end": None}, 7, done=True, episode=episode)
    assert (model.weights, model.dropped["episodes"]) == ({"a": 0, "b": 7, "c": 7}, 1)


@pytest.mark.parametrize("done_comes_early", [False, True])
@pytest.mark.parametrize("is_named", [False, True])
def test_late_rewards_may_come_in_any_order(is_named, done_comes_early):
    log, model = trips(1000), TD()
    late = np.arange(len(log)) + np.random.default_rng(0).uniform(0.5, 40, len(log))
    rows = log.to_dict("records")
    for event in np.argsort(np.r_[np.arange(len(log)), late]).tolist():
        row, is_reward = rows[event % len(rows)], event >= len(rows)
        keywords = {
            "event_id": event % len(rows),
            "done": row["done"] and is_reward != done_comes_early,
        }
        if is_reward:
            model.learn_one(None, row["reward"], **keywords)
        else:
            model.learn_one(
                {"at": row["at"]}, episode=row["episode"] if is_named else None, **keywords
            )
    assert minutes(model) == pytest.approx(minutes(train(TD(), log)), rel=1e-3 if is_named else 0)


@pytest.mark.parametrize("others_are_late", [False, True])
def test_a_reward_that_never_comes_holds_its_episode_back_only_so_long(others_are_late):
    model = TD(max_pending=50)
    model.learn_one({"at": "garage"}, event_id="lost")
    for number, (_, at, reward, done) in enumerate(trips(1000).values):
        if others_are_late:
            model.learn_one({"at": at}, event_id=number)
        model.learn_one({"at": at}, reward, done=done, event_id=number)
    assert minutes(model) == pytest.approx([28, 23, 3], rel=0.01)
    assert model.dropped["pending"] == 1
    with pytest.raises(ValueError, match="No row waits"):
        model.learn_one(None, 1, event_id="lost")


@pytest.mark.parametrize(("discount", "expected"), [(1, 28), (0.5, 5 + 10 + 0.75)])
def test_a_row_of_no_weight_keeps_its_reward_for_the_rows_before_it(discount, expected):
    log, model = trips(1500), TD(discount=discount)
    model.learn_many(log[["at"]], log["reward"], log["at"] != "highway", done=log["done"])
    assert model.predict_one({"at": "office"}) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("episode", [None, "a customer"])
def test_an_endless_episode_at_a_discount_of_1_is_refused(episode):
    model = TD()
    with pytest.raises(ValueError, match="1,000 rewards and no end"):
        model.learn_many(np.ones((1001, 1)), np.ones(1001), episode=episode)
    assert pickle.dumps(model) == pickle.dumps(TD())
    model.learn_many(np.ones((3000, 1)), np.arange(3000) % 3 == 0, episode=episode)
    model = pickle.loads(before := pickle.dumps(model))
    with pytest.raises(ValueError, match="done=True"):
        model.learn_one({0: 1}, 1, episode=episode)
    assert pickle.dumps(model) == before
    model.learn_one({0: 1}, 1, done=True, episode=episode)
    model.learn_one({0: 1}, 1, episode=episode)


def test_short_episodes_of_which_none_ever_ends_are_refused_too():
    with pytest.raises(ValueError, match="The log has had 200 rewards and no end"):
        TD(max_length=2).learn_many(np.ones((300, 1)), np.ones(300), episode=np.arange(300))


def test_a_model_saved_amid_open_episodes_and_late_rewards_goes_on_exactly(tmp_path):
    log, model = interleaved(walks(100), 100), TD(Decaying(1))
    learn(model, log[:400]).learn_one({"at": "C"}, event_id=7, episode=log["episode"][399])
    streamshift.save(learn(model, log[400:600]), tmp_path / "model.ssm")
    copies = model, streamshift.load(tmp_path / "model.ssm"), model.clone(include_attributes=True)
    for each in copies:
        each.learn_one(None, 0, event_id=7)
    for part in log[600:700], log[700:]:
        assert len({tuple(values(learn(each, part))) for each in copies}) == 1


def test_a_suspended_trace_with_a_stray_index_is_refused():
    model = learn(TD(), interleaved(walks(9), 100)[:5])
    model._log.episodes.by_name[0].trace[1, 1] = 10**6
    with pytest.raises(ValueError, match="out of bounds"):
        pickle.loads(pickle.dumps(model))
