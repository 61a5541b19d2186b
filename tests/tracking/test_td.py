import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamshift
from streamshift import evaluate
from streamshift.tracking import IDBD, TD, Constant, Decaying, LinearRegressor, Swift

RAW = {"scale": False, "intercept": False}


def random_walk(episodes, seed=0):
    """Walks from C along A to E. Leaving on the right pays 1, so the values are 1/6 to 5/6."""
    random, rows = np.random.default_rng(seed), []
    for _ in range(episodes):
        place = 2
        while 0 <= place < 5:
            name, place = "ABCDE"[place], place + 2 * int(random.integers(2)) - 1
            rows.append((name, float(place == 5), place in (-1, 5)))
    return pd.DataFrame(rows, columns=["at", "reward", "done"])


def train(model, walk):
    model.learn_many(walk[["at"]], walk["reward"], done=walk["done"])
    return model


def values(model):
    return [model.predict_one({"at": name}) for name in "ABCDE"]


def signals(count, seed=0):
    """Rows in which a third of the inputs are 0, and their rewards."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 6)) * (random.random((count, 6)) < 0.67)
    return X, X[:, 0] - 0.5 * X[:, 1] + 0.1 * random.normal(size=count)


def answers(model, X, rewards, ends=None):
    given = []
    for t, (row, reward) in enumerate(zip(X.tolist(), rewards.tolist(), strict=True)):
        x = {name: value for name, value in enumerate(row) if value or ends is None}
        given.append(model.predict_one(x))
        model.learn_one(x, reward, done=ends is not None and ends[t])
    return given


@pytest.mark.parametrize(
    "model",
    [
        *(TD(Constant(0.002), trace_decay=decay, **RAW) for decay in (0, 0.5, 0.9)),
        TD(Constant(0.0005), trace_decay=1, **RAW),
        TD(Constant(0.01), logistic=True, **RAW),
        TD(),
        TD(Decaying(1), logistic=True),
        TD(logistic=True),
    ],
)
def test_it_finds_the_values_of_a_random_walk(model):
    train(model, random_walk(20_000))
    assert values(model) == pytest.approx(np.arange(1, 6) / 6, abs=0.04)


@pytest.mark.parametrize("trace_decay", [0, 0.3, 0.9, 1])
def test_a_fixed_step_is_true_online_td(trace_decay):
    """The plain version is dense, so this also checks that absent features keep their traces."""
    X, rewards = signals(600)
    X[50:400, 3] = 0
    ends = np.random.default_rng(1).random(len(X)) < 0.03
    size, discount, fade = 0.02, 0.95, 0.95 * trace_decay
    weights, trace, old, expected = np.zeros(6), np.zeros(6), 0.0, []
    for x, reward, end, following in zip(X, rewards, ends, X[1:], strict=False):
        value, next_value = weights @ x, 0.0 if end else weights @ following
        trace = fade * trace + (1 - size * fade * trace @ x) * x
        error = reward + discount * next_value - value
        weights = weights + size * ((error + value - old) * trace - (value - old) * x)
        expected.append(weights @ following if end else next_value)
        trace, old = trace * (not end), next_value
    model = TD(Constant(size), discount=discount, trace_decay=trace_decay, **RAW)
    assert answers(model, X, rewards, ends)[1:] == pytest.approx(expected, abs=1e-7)


def test_the_logistic_form_follows_the_plain_rule():
    walk, weights = random_walk(30), dict.fromkeys("ABCDE", 0.0)
    chance = lambda name: 1 / (1 + math.exp(-weights[name]))  # noqa: E731
    for (name, reward, done), following in zip(walk.values, [*walk["at"][1:], ""], strict=True):
        weights[name] += 0.5 * ((reward if done else chance(following)) - chance(name))
    model = train(TD(Constant(0.5), trace_decay=0, logistic=True, **RAW), walk)
    assert model.weights == pytest.approx({("at", name): w for name, w in weights.items()})


@pytest.mark.parametrize(
    ("trace_decay", "discount", "step"),
    [
        (0.9, 0.9, Swift(0.01, 0.001, 0.1, 0.999)),
        (0.5, 0.95, Swift(0.001, 0.01, 0.5, 0.9)),
        (0.0, 0.5, Swift(0.05, 0.001, 0.1, 0.99)),
        (0.8, 0.99, Swift()),
    ],
)
def test_swift_agrees_with_its_authors_package(trace_decay, discount, step):
    swifttd = pytest.importorskip("swifttd", reason="swifttd 0.2.0 is not installed")
    X, rewards = signals(3000)
    oracle = swifttd.SwiftTDNonSparse(
        6, trace_decay, step.initial, discount, 1e-5, step.bound, step.decay, step.meta_step, 1e-30
    )
    # The package takes the reward that came before a row.
    expected = [oracle.step(x, r) for x, r in zip(X.tolist(), [0.0, *rewards], strict=False)]
    model = TD(step, discount=discount, trace_decay=trace_decay, **RAW)
    assert answers(model, X, rewards) == pytest.approx(expected, abs=1e-4)


def test_swift_gives_greater_steps_to_weights_that_must_keep_moving():
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 6))
    model = TD(discount=0)
    model.learn_many(X, X[:, 0] * (-1) ** (np.arange(len(X)) // 300))
    first, *rest = model.step_sizes.values()
    assert first > 5 * max(rest)


def test_the_units_of_features_and_rewards_make_no_difference():
    X, rewards = signals(1000)
    expected = answers(TD(discount=0.9), X, rewards)
    given = answers(TD(discount=0.9), X * 2.0**30, rewards * 2.0**-20)
    assert np.multiply(given, 2.0**20) == pytest.approx(expected, abs=1e-9)


def test_weights_are_in_the_users_units():
    model = TD(discount=0.5)
    model.learn_many(*signals(3000))
    x = dict.fromkeys(range(6), 0.7)
    assert model.predict_one(x) == pytest.approx(model.bias + 0.7 * sum(model.weights.values()))
    assert model.weights[0] == pytest.approx(1, abs=0.15)


def test_an_episode_does_not_reach_into_the_last():
    model = TD(Constant(0.5), trace_decay=1, **RAW)
    model.learn_one({"first": 1}, 0, done=True)
    model.learn_one({"second": 1}, 0)
    model.learn_one({"third": 1}, 8, done=True)
    assert model.weights == {"first": 0, "second": 4, "third": 4}


def test_an_unknown_reward_cuts_the_episode_short():
    model = TD(Constant(1), trace_decay=1, **RAW)
    model.learn_one({"cut": 1}, 5, done=True)
    model.learn_one({"start": 1}, 2)
    model.learn_one({"cut": 1}, None)
    model.learn_one({"other": 1}, 100, done=True)
    assert model.weights == {"cut": 5, "start": 7, "other": 100}


def test_a_last_row_of_no_weight_still_ends_its_episode():
    model, batched = TD(Constant(1), **RAW), TD(Constant(1), **RAW)
    rows = [({"a": 1}, 1, False, 0.5), ({"b": 1}, 3, True, 0), ({"c": 1}, 9, True, 1)]
    for x, reward, done, w in rows:
        model.learn_one(x, reward, done=done, w=w)
    X, rewards, done, w = zip(*rows, strict=True)
    batched.learn_many(pd.DataFrame(X), rewards, done=done, w=w)
    assert batched.weights == model.weights == pytest.approx({"a": 0.5 * (1 + 3), "c": 9})


@pytest.mark.parametrize("logistic", [False, True])
def test_rows_batches_late_rewards_and_files_give_one_model(logistic, tmp_path):
    walk = random_walk(40)
    single, late = TD(logistic=logistic), TD(logistic=logistic)
    for number, (name, reward, done) in enumerate(walk.values):
        single.learn_one({"at": name}, reward, done=done)
        late.learn_one({"at": name}, None, event_id=number)
        late.learn_one({"at": name}, reward, done=done, event_id=number)
    middle = walk.index[~walk["done"]][100] + 1
    streamshift.save(train(TD(logistic=logistic), walk[:middle]), tmp_path / "model.ssm")
    loaded = train(streamshift.load(tmp_path / "model.ssm"), walk[middle:])
    assert values(loaded) == values(late) == values(single)


def test_in_the_prequential_loop_the_episode_goes_on():
    X, rewards = signals(300)
    result = evaluate.prequential((X, rewards), TD(discount=0.9))
    assert result.predictions.tolist() == answers(TD(discount=0.9), X, rewards)


def test_only_weights_in_recent_use_cost_time():
    model = TD(discount=0.5, **RAW)
    model.learn_many(pd.DataFrame({"word": [f"word {n}" for n in range(500)]}), np.ones(500))
    assert model._state.linear.rule.length[0] < 30


def test_a_snapshot_with_a_stray_index_is_refused():
    model = train(TD(), random_walk(3))
    model.learn_one({"at": "C"}, 0)
    model._state.linear.rule.listed[0, 1] = 10**6
    with pytest.raises(ValueError, match="out of bounds"):
        pickle.loads(pickle.dumps(model))


extreme = st.one_of(st.floats(-1e100, 1e100), st.sampled_from([0.0, 1e100, 5e-324]))


@pytest.mark.parametrize(
    "step", [Constant(1e100), Decaying(1e100), Swift(1, 1, 1, 1e-300), Swift()]
)
@given(
    rows=st.lists(
        st.tuples(extreme, extreme, st.booleans(), st.sampled_from([1, 1e-300, 1e300])), min_size=5
    ),
    logistic=st.booleans(),
    scale=st.booleans(),
)
def test_extreme_events_leave_the_value_finite(step, rows, logistic, scale):
    model = TD(step, trace_decay=1, logistic=logistic, scale=scale)
    for value, reward, done, w in rows * 4:
        model.learn_one({"a": value}, reward % 1 if logistic else reward, done=done, w=w)
        assert math.isfinite(model.predict_one({"a": value}))


@pytest.mark.parametrize(
    ("reward", "keywords", "message"),
    [
        (-1, {}, "between 0 and 1"),
        (2, {}, "between 0 and 1"),
        ("won", {}, "must be a number"),
        (1, {"done": "False"}, "done must be"),
        (1, {"done": None}, "done must be"),
        (1, {"done": math.nan}, "done must be"),
        (1, {"done": True, "w": -1}, "w must be"),
        (1, {"episode": {}}, "episode must be"),
    ],
)
def test_a_bad_event_is_refused_and_changes_nothing(reward, keywords, message):
    model = train(TD(logistic=True), random_walk(3))
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one({"new": 1}, reward, **keywords)
    columns = {name: [1, value] for name, value in keywords.items()}
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_many(np.ones((2, 1)), [0, reward], **columns)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (TD, "step", 0.1),
        (TD, "step", IDBD()),
        (TD, "discount", 1.01),
        (TD, "trace_decay", -0.1),
        (TD, "logistic", "yes"),
        (Swift, "initial", 0),
        (Swift, "meta_step", -1),
        (Swift, "bound", 2),
        (Swift, "decay", math.nan),
        (LinearRegressor, "step", Swift()),
    ],
)
def test_a_bad_argument_is_named(cls, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        cls(**{name: value})


def test_a_decaying_step_converges_to_the_true_values_and_beats_tracking():
    walk, truth = random_walk(20_000, seed=1), np.arange(1, 6) / 6
    converging, tracking = (values(train(model, walk)) for model in (TD(Decaying(1)), TD()))
    assert converging == pytest.approx(truth, abs=0.01)
    assert abs(tracking - truth).max() > 2 * abs(converging - truth).max()


def test_a_decaying_step_follows_the_plain_rule():
    walk = random_walk(60)
    weights, means, uses = (dict.fromkeys("ABCDE", 0.0) for _ in range(3))
    for (name, reward, done), following in zip(walk.values, [*walk["at"][1:], ""], strict=True):
        uses[name] += 1
        error = (reward if done else weights[following]) - weights[name]
        weights[name] += min(0.7 * uses[name] ** -0.6, 0.5) * error
        means[name] += (weights[name] - means[name]) * 2 / (uses[name] + 1)
    model = train(TD(Decaying(0.7), trace_decay=0, **RAW), walk)
    assert values(model) == pytest.approx(list(means.values()))
    assert model.step_sizes["at", "C"] == pytest.approx(0.7 * uses["C"] ** -0.6)
