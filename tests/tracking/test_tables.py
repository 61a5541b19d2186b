"""The default learners on ordinary tables, on text, and under awkward labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from river import datasets

from streamshift import adapt, evaluate, tracking
from streamshift.tracking.blend import Blend
from tests.support import accuracy, answers, as_rows, state_of

DEFAULTS = [
    tracking.TrackingClassifier,
    tracking.ConvergingClassifier,
    tracking.TrackingRegressor,
    tracking.ConvergingRegressor,
]


def score(X, y, model, **options):
    metrics = evaluate.prequential((X, y), model, warmup=len(y) // 2, **options).metrics
    return metrics["log_loss" if "log_loss" in metrics else "mae"]


def orders(count):
    """Thresholds that interact, an id that matters, and noise."""
    random = np.random.default_rng(0)
    X, shop = random.normal(size=(count, 8)), random.integers(300, size=count)
    truth = 2 * np.sign(X[:, 0] * X[:, 1]) + 2 * (X[:, 2] > 1) + np.sin(shop) * (X[:, 3] > 0) * 2
    frame = pd.DataFrame(X, columns=list("abcdefgh")).assign(shop=[f"s{n}" for n in shop])
    return frame, truth, random


@pytest.mark.parametrize("delay", [None, 500])
@pytest.mark.parametrize("cls", DEFAULTS)
def test_the_trees_find_what_the_other_experts_miss(cls, delay):
    X, truth, random = orders(12_000)
    if "Regressor" in cls.__name__:
        y, floor = truth + 0.3 * random.normal(size=len(X)), 0.24
    else:
        y = truth + random.logistic(size=len(X)) > 0
        floor = np.logaddexp(0, np.where(y, -truth, truth)).mean()
    model = cls()
    assert score(X, y, model, delay=delay) - floor < 0.45 * (
        score(X, y, cls(effort="fast")) - floor
    )
    assert model.expert_weights["boosted trees"] > 0.5


def test_more_effort_gives_less_loss_and_less_effort_a_small_model():
    X = np.random.default_rng(0).uniform(-2, 2, size=(12_000, 4))
    y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] * abs(X[:, 3]) + 0.5 * np.sin(5 * X).sum(axis=1)
    models = [tracking.TrackingRegressor(effort=effort) for effort in ("fast", "balanced", "best")]
    fast, balanced, best = (score(X, y, model) for model in models)
    assert fast > balanced > best
    assert models[0]._nbytes() < 150_000 < models[1]._nbytes()
    with pytest.raises(ValueError, match='"fast", "balanced" or "best"'):
        tracking.TrackingClassifier(effort="high")


def test_memory_grows_with_the_rows_seen():
    (X, y, _), model = orders(2000), tracking.TrackingClassifier()
    model.learn_many(X[:50], y[:50] > 0)
    young = model._nbytes()
    model.learn_many(X[50:], y[50:] > 0)
    assert young < 300_000 < model._nbytes() / 10


def test_trees_with_no_say_mostly_sleep():
    y = np.arange(6000) // 40 % 2  # only the last label tells
    model, paces = tracking.TrackingClassifier(), []
    for x, label in as_rows(np.random.default_rng(0).normal(size=(6000, 2)), y):
        model.learn_one(x, label)
        paces.append(model._state.refiner.pace())
    assert 0 < np.mean(paces[2048:]) < 0.05


def test_the_blend_weighs_its_candidates_by_their_log_loss():
    blend, a, b = Blend.build(True, True), np.array([0.0, 1.0, -1.0]), np.array([0.5, -2.0, 1.0])
    blend.weights[:] = 1 / 8
    blend.learn(a, b, 2.0, 2.0)
    scores = a + np.linspace(0, 1, 8)[:, None] * (b - a)
    weights = (np.exp(scores[:, 2]) / np.exp(scores).sum(axis=1)) ** (0.3 * 2)
    assert blend.weights == pytest.approx(0.9999 * weights / weights.sum() + 1e-4 / 8, rel=1e-5)


def reviews(count):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghé"), 6)) for _ in range(400)]
    drawn, price = random.integers(400, size=(count, 8)), random.normal(size=count)
    plan = random.choice(["basic", "gold"], count)
    text = [" ".join(words[n] for n in line).capitalize() for line in drawn]
    truth = 2 * ((drawn < 30).sum(1) - (drawn >= 370).sum(1)) + 2 * price + 2 * (plan == "gold") - 1
    return pd.DataFrame({"text": text, "price": price, "plan": plan}), truth + random.normal(
        size=count
    )


@pytest.mark.parametrize("cls", DEFAULTS[::2])
def test_text_beside_numbers_and_categories_beats_either_alone(cls):
    X, y = reviews(4000)
    y = y if "Regressor" in cls.__name__ else y > 0
    both, *alone = (score(X[part], y, cls()) for part in (list(X), ["text"], ["price", "plan"]))
    assert both < 0.8 * min(alone)


def test_text_is_the_same_in_any_case_on_any_path_and_takes_no_slots():
    X, y = reviews(600)
    X["text"] = X["text"].where(X.index % 2 == 0, X["text"].str.replace("é", "e"))
    rows = list(zip(X.to_dict("records"), (y > 0).tolist(), strict=True))
    one, many = tracking.TrackingClassifier(), tracking.TrackingClassifier()
    answers(one, rows)
    many.learn_many(X, y > 0)
    assert state_of(one) == state_of(many)
    assert len(one._space.features.keys) < 25
    many = pickle.loads(state_of(many))
    expected = [one.predict_proba_one(x)[True] for x, _ in rows[-9:]]
    shouted = X[-9:].assign(text=X["text"].str.upper())
    assert many.predict_proba_many(shouted)[True].tolist() == expected
    assert adapt.SourceFree(many).predict_proba_many(shouted)[True].tolist() == expected


def test_the_text_model_takes_a_bayesian_step_on_distinct_slots():
    (X, y), model = reviews(100), tracking.TrackingClassifier()
    model.learn_many(X[["text"]], y > 0)
    model.predict_one({"text": "aa aa"})
    text = model._state.refiner.text
    runs = {" aa aa "[i : i + n] for n in range(1, 6) for i in range(8 - n)}
    assert text.size[0] == len(runs) + 1
    slots, x = text.slots[: text.size[0]] + 1, 1 / np.sqrt(text.size[0])
    means, variances = (
        text.weights[slots, 0].copy(),
        10 * (1 - text.weights[slots, 1].astype(float)),
    )
    v = variances.sum() * x * x
    p = 1 / (1 + np.exp(-0.5 - means.sum() * x / np.sqrt(1 + np.pi * v / 8)))
    text.learn(np.array([0.0, 0.5]), 1.0, 1.0, 1.0)
    z = 1 / (1 + p * (1 - p) * v)
    assert text.weights[slots, 0] == pytest.approx(means + variances * x * (1 - p) * z, abs=1e-5)
    expected = variances - variances**2 * x * x * p * (1 - p) * z
    assert 10 * (1 - text.weights[slots, 1]) == pytest.approx(expected, rel=1e-3)


def test_repeated_phrases_and_single_words_stay_categories():
    model, random = tracking.TrackingClassifier(), np.random.default_rng(0)
    for t in range(300):
        model.learn_one({"job": f"head of {random.integers(20)} unit", "id": f"user{t}"}, t % 2)
    assert "text" not in model.expert_weights


def test_raw_messages(data):
    path, model = data / "streams" / "sms_spam.csv.gz", tracking.TrackingClassifier()
    result = evaluate.prequential(path, model, target="target", warmup=1000)
    assert result.metrics["log_loss"] < 0.05


@pytest.mark.parametrize("name", ["telco", "houses"])
def test_it_beats_a_refitted_lightgbm(data, name):
    X = pd.read_csv(data / "tables" / f"{name}.csv.gz")
    model = tracking.TrackingRegressor() if name == "houses" else tracking.TrackingClassifier()
    metrics = evaluate.prequential(X, model, target="target", warmup=1000).metrics
    peer = pd.read_csv(data / "tables" / "peer_loss.csv", index_col=0)["refitted"][name]
    assert metrics["mae" if name == "houses" else "log_loss"] < peer


@pytest.mark.parametrize("noise", ["categories", "constants"])
def test_columns_that_say_nothing_leave_room_for_a_pair_that_decides(noise):
    random = np.random.default_rng(0)
    if noise == "categories":
        X = pd.DataFrame(
            {name: "c" + pd.Series(random.integers(150, size=3000)).astype(str) for name in "abcd"}
        )
    else:
        X = pd.DataFrame(np.ones((3000, 520))).add_prefix("a")
    p, q = random.normal(size=(2, 3000))
    X = X.assign(p=p, q=q).copy()
    X.loc[:1499, ["p", "q"]] = np.nan
    model = tracking.TrackingClassifier()
    assert evaluate.prequential((X, p * q > 0), model, warmup=2500).metrics["accuracy"] > 0.96
    assert model._state.experts.columns.used[0] < 80  # so cost follows the keys that are present


@pytest.mark.parametrize("change", [lambda y: y + 1e4, lambda y: y / 1e3, lambda y: y * 1e3])
def test_the_regressor_recovers_from_a_jump_as_fast_as_a_fresh_one(change):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 2))
    y = X @ [3, 1] + 0.1 * random.normal(size=4000)
    y[3000:] = change(y[3000:])
    old, fresh = (
        abs(
            evaluate.prequential((X[start:], y[start:]), tracking.TrackingRegressor()).predictions
            - y[start:]
        )
        for start in (0, 3000)
    )
    assert old[3300:3500].mean() < 2 * fresh[300:500].mean()


@pytest.mark.parametrize("cls", DEFAULTS[2:])
def test_answers_keep_to_the_labels_bounds_but_follow_a_trend(cls):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3))
    counts = random.poisson(np.exp(2 * X[:, 0] - 2))
    assert evaluate.prequential((X, counts * 1.0), cls()).predictions.min() == 0
    t = np.arange(2000.0)
    falling = evaluate.prequential((t[:, None], 1000 - t + X[:, 0]), cls()).predictions
    assert falling[-1] < -950


def test_the_regressor_keeps_up_with_the_last_label_where_that_is_best():
    duel = evaluate.compare(datasets.WaterFlow(), time="Time")
    assert duel["tracking"].metrics["mae"] < 1.02 * duel["no-change"].metrics["mae"]
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3000, 3)), random.standard_t(3, size=3000).cumsum()
    errors = abs(evaluate.prequential((X, y), tracking.TrackingRegressor()).predictions - y)
    assert errors[1:].mean() < 1.02 * abs(np.diff(y)).mean()


def runs_of_labels(count):
    random = np.random.default_rng(0)
    y = np.cumsum(random.random(count) < 0.05) % 2
    return as_rows(random.normal(y[:, None], 1, size=(count, 3)), y)


def test_late_labels_without_ids_do_as_well_as_with_them():
    rows, scores = runs_of_labels(5000), []
    for has_ids in False, True:
        model, right = tracking.TrackingClassifier(), 0
        for t, (x, y) in enumerate(rows):
            if t >= 200:
                model.learn_one(*rows[t - 200], event_id=t - 200 if has_ids else None)
            right += (model.predict_one(x) == y) * (t >= 1000)
            if has_ids:
                model.learn_one(x, None, event_id=t)
        scores.append(right / 4000)
    assert scores[0] > scores[1] - 0.015 > 0.75


def test_a_prediction_sways_only_its_own_rows_label():
    rows = runs_of_labels(600)
    model, twin = tracking.TrackingClassifier(), tracking.TrackingClassifier()
    for x, y in rows:
        twin.predict_one({0: x[0] + 1})
        accuracy(twin, [(x, y)])
        model.learn_one(x, y)
    assert state_of(model) == state_of(twin)


def test_the_order_within_a_batch_of_labels_does_no_harm():
    rows, scores = runs_of_labels(18_000), []
    for is_sorted in False, True:
        model, right = tracking.TrackingClassifier(), 0
        for start in range(0, len(rows), 600):
            right += sum(model.predict_one(x) == y for x, y in rows[start : start + 600])
            for x, y in sorted(rows[start : start + 600 : 12], key=lambda row: row[1] * is_sorted):
                model.learn_one(x, y)
        scores.append(right / len(rows))
    assert scores[1] > scores[0] - 0.03 > 0.7


def test_a_class_whose_labels_come_first_is_not_believed_for_long():
    random = np.random.default_rng(0)
    y = (random.random(10_000) < 0.01).tolist()
    model, said = tracking.TrackingClassifier(), []
    for t, x in enumerate(random.normal(np.array(y)[:, None], 1, size=(10_000, 4)).tolist()):
        said.append(model.predict_proba_one(x := dict(enumerate(x))).get(True))
        model.learn_one(x, None, event_id=t)
        if y[t]:
            model.learn_one(None, True, event_id=t)
        if t >= 4999 and not y[t - 4999]:
            model.learn_one(None, False, event_id=t - 4999)
    assert np.mean(said[7500:]) < 0.03


def test_many_classes_are_seldom_a_reason_to_rebuild_and_their_bytes_are_bounded():
    model, states = tracking.TrackingClassifier(), []
    for label in range(300):
        model.learn_one({"a": label}, label)
        states += [model._state] * (not states or states[-1] is not model._state)
    assert len(states) < 50
    assert sum(model.predict_proba_one({"a": 5}).values()) == pytest.approx(1)
    limits = model._space.sizes._replace(features=100_000, outputs=1000, rows=2**62, names=1024)
    largest = model._build(model._room(limits))  # zeros take no memory until they are used
    assert largest.experts.linear.weights.nbytes < 2**28 + 2**18
