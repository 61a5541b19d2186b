import pickle

import numpy as np
import pandas as pd
import pytest
import river.active
import river.evaluate
from hypothesis import given
from hypothesis import strategies as st
from river import compose, datasets, linear_model, metrics, preprocessing, tree
from scipy import stats

import streamshift
from streamshift import active, adapt, evaluate, semi, tracking
from streamshift.active import BudgetSampler
from streamshift.active.utility import STRATEGIES
from streamshift.stream import datasets as our_datasets
from tests.support import answers, as_rows, messy_rows


def noisy_plane(rows, seed=0, width=5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width))
    return X, X[:, 0] + X[:, 1] + 0.3 * random.normal(size=rows) > 0


def test_chance_is_how_often_such_a_row_is_asked_for():
    sampler, seen = BudgetSampler(tracking.LinearClassifier(), 0.2), []
    for x, y in as_rows(*noisy_plane(6000)):
        _, ask = sampler.predict_one(x)
        seen.append((sampler.chance, ask))
        sampler.learn_one(x, y if ask else None)
    chances, asks = np.array(seen).T
    for rows in chances < 0.1, chances > 0.5:
        assert asks[rows].mean() == pytest.approx(chances[rows].mean(), rel=0.2)


def ask_and_learn(sampler, rows, delay=1):
    """The plain loop. A label comes `delay` rows on, if it was asked for."""
    predictions, asks = [], []
    for t in range(len(rows) + delay):
        if t >= delay and asks[t - delay] and rows[t - delay][1] is not None:
            sampler.learn_one(*rows[t - delay], event_id=t - delay)
        if t < len(rows):
            prediction, ask = sampler.predict_one(rows[t][0])
            predictions.append(prediction)
            asks.append(ask)
            is_coming = ask and rows[t][1] is not None
            sampler.learn_one(rows[t][0], None, event_id=t if is_coming else None)
    return predictions, asks


@given(
    budget=st.floats(0.001, 1),
    burst=st.integers(0, 20),
    strategy=st.sampled_from([None, *STRATEGIES]),
    delay=st.sampled_from([1, 200, 1000]),
    is_unsure=st.booleans(),
)
def test_the_budget_is_hard_and_is_spent(budget, burst, strategy, delay, is_unsure):
    X, y = noisy_plane(1000)
    sampler = BudgetSampler(tracking.TrackingClassifier(), budget, burst, strategy=strategy)
    _, asks = ask_and_learn(sampler, as_rows(X * (not is_unsure), y), delay)
    assert (np.cumsum(asks) <= burst + budget * np.arange(1, 1001) + 1e-9).all()
    assert (sampler.rows, sampler.asked) == (1000, sum(asks))
    assert sampler.asked >= 0.9 * budget * 1000 - 12


@pytest.mark.parametrize(
    "model",
    [tracking.LinearClassifier(), tracking.TrackingRegressor(), tree.HoeffdingTreeClassifier()],
    ids=str,
)
def test_an_untrained_model_asks_for_its_burst(model):
    sampler = BudgetSampler(model.clone(), 0.01)
    assert [sampler.predict_one({"a": 1.0})[1] for _ in range(12)] == [True] * 10 + [False] * 2


def test_each_call_is_one_row_however_many_classes():
    sampler, asks = BudgetSampler(tracking.LinearClassifier(), 0.2), 0
    for t in range(300):
        _, ask = (sampler.predict_one, sampler.predict_proba_one)[t % 2]({"a": t % 12})
        assert type(ask) is bool
        asks += ask
        sampler.learn_one({"a": t % 12}, t % 12 if ask else None)
    assert (sampler.rows, sampler.asked) == (300, asks)


def test_many_rows_are_decided_as_one_by_one():
    X, y = noisy_plane(500)
    one, many = (BudgetSampler(tracking.LinearClassifier()) for _ in range(2))
    for sampler in one, many:
        sampler.learn_many(X, y)
    expected = [one.predict_one(x) for x, _ in as_rows(X, y)]
    predictions, asks = many.predict_many(X[:300])
    _, later = many.predict_proba_many(pd.DataFrame(X[300:]))
    assert list(zip(predictions, asks, strict=True)) == expected[:300]
    assert later.tolist() == [ask for _, ask in expected[300:]]


@pytest.mark.parametrize("strategy", STRATEGIES[:4])
def test_each_utility_is_its_formula(strategy):
    sampler = BudgetSampler(tracking.TrackingClassifier(), strategy=strategy)
    rows = messy_rows(sampler, 100)
    answers(sampler, rows)
    p = np.array(list(sampler.predict_proba_one({"a": 0.1, "b": 1e-3})[0].values()))
    roots = sampler.model._state.mixer.answers[0]
    shares = np.array(list(sampler.model.expert_weights.values()))[: len(roots)]
    expected = {
        "least_confidence": 1 - p.max(),
        "margin": 1 - np.diff(np.sort(p))[-1],
        "entropy": stats.entropy(p),
        "disagreement": shares @ ((roots - shares @ roots) ** 2).sum(axis=1),
    }
    assert sampler._state.utility.of(p) == pytest.approx(expected[strategy])


def test_it_asks_near_the_boundary_and_now_and_then_far_from_it():
    X, y = noisy_plane(6000)
    distances = abs(X[:, 0] + X[:, 1])[1000:]
    for strategy, far in (None, (0.05, 0.2)), ("margin", (0, 0.01)), ("random", (0.4, 0.6)):
        sampler = BudgetSampler(tracking.LinearClassifier(), 0.1, strategy=strategy)
        asks = np.array(ask_and_learn(sampler, as_rows(X, y))[1][1000:])
        assert far[0] <= np.mean(distances[asks] > np.median(distances)) <= far[1]


def test_periodic_asks_for_every_kth():
    sampler = BudgetSampler(tracking.LinearClassifier(), 0.1, strategy="periodic")
    asks = ask_and_learn(sampler, as_rows(*noisy_plane(50)))[1]
    assert np.flatnonzero(asks).tolist() == [0, 9, 19, 29, 39, 49]


def test_a_regressor_asks_where_its_experts_disagree():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (4000, 1))
    y = np.where(X[:, 0] > 0.6, np.sin(40 * X[:, 0]), 0)
    asks = ask_and_learn(BudgetSampler(tracking.TrackingRegressor(), 0.1), as_rows(X, y))[1]
    assert np.mean(X[asks, 0] > 0.6) > 0.4  # a fifth of the rows lie there


@pytest.mark.parametrize("delay", [None, 100])
@pytest.mark.parametrize("cls", [tracking.LinearClassifier, tracking.TrackingRegressor])
def test_the_estimate_is_unbiased_and_its_standard_error_honest(cls, delay):
    X, y = noisy_plane(2000, width=2)
    scores = []
    for seed in range(60):
        sampler = BudgetSampler(cls(), 0.1, seed=seed)
        result = evaluate.prequential((X, y), sampler, delay=delay).metrics
        error, standard_error = sampler.estimate
        scores.append((error - result.get("mae", 1 - result.get("accuracy", 0)), standard_error))
    misses, standard_errors = np.transpose(scores)
    assert abs(misses.mean()) < 3 * misses.std() / 60**0.5
    assert standard_errors.mean() == pytest.approx(misses.std(), rel=0.35)


def test_the_estimate_is_exact_with_all_labels_even_late_with_no_ids_and_new_keys():
    sampler = BudgetSampler(tracking.LinearClassifier(), 1.0)
    rows = [(x, y) for x, y in messy_rows(sampler, 300) if y is not None]
    wrong = 0
    for t in range(len(rows) + 9):
        if t >= 9:
            sampler.learn_one(*rows[t - 9])
        if t < len(rows):
            wrong += sampler.predict_one(rows[t][0])[0] != rows[t][1]
    assert sampler.estimate == pytest.approx((wrong / len(rows), 0))


def test_the_estimate_survives_a_pipeline_that_changes_the_row():
    sampler = BudgetSampler(tracking.LinearClassifier(), 1.0)
    result = evaluate.prequential(datasets.Phishing(), preprocessing.StandardScaler() | sampler)
    assert sampler.estimate.error == pytest.approx(1 - result.metrics["accuracy"])


@pytest.mark.parametrize("strategy", [None, *STRATEGIES])
def test_the_estimate_is_undefined_unless_every_row_has_a_chance(strategy):
    sampler = BudgetSampler(tracking.TrackingClassifier(), strategy=strategy)
    assert sampler.estimate is None
    evaluate.prequential(noisy_plane(300), sampler)
    assert (sampler.estimate is not None) == (strategy in (None, "random"))


def deep_stack():
    model = semi.SelfTraining(adapt.ImportanceWeighted(tracking.TrackingClassifier()))
    return BudgetSampler(model, 0.3)


def around_river():
    return BudgetSampler(compose.Discard("town") | tree.HoeffdingTreeClassifier(10), 0.3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("delay", [1, 40])
@pytest.mark.parametrize("make", [deep_stack, around_river])
def test_prequential_is_the_plain_loop_and_a_stack_resumes(make, delay, tmp_path, monkeypatch):
    monkeypatch.setattr(our_datasets, "_CELLS", 600)
    monkeypatch.setattr(our_datasets, "_ROWS", 30)
    sampler = make()
    rows = messy_rows(sampler, 500)
    predictions, asks = ask_and_learn(sampler, rows, delay)
    if make is deep_stack:
        assert sampler._is_compiled
        streamshift.save(sampler, tmp_path / "model.ssm")
    resumed = streamshift.load(tmp_path / "model.ssm") if make is deep_stack else None
    resumed = resumed or pickle.loads(pickle.dumps(sampler))
    estimate, after = sampler.estimate, ask_and_learn(sampler, rows[:100])
    assert ask_and_learn(resumed, rows[:100]) == after
    for data in rows, pd.DataFrame([x | {"y": y} for x, y in rows]):
        result = evaluate.prequential(data, make(), target="y", delay=delay)
        assert result.predictions.tolist() == predictions
        assert (result.labels_spent, result.model.estimate) == (sum(asks), estimate)
        assert ask_and_learn(result.model, rows[:100]) == after


def test_rivers_evaluator_takes_it_for_an_active_learner():
    sampler = BudgetSampler(preprocessing.StandardScaler() | linear_model.LogisticRegression(), 0.1)
    steps = river.evaluate.iter_progressive_val_score(
        datasets.Phishing(), sampler, metrics.Accuracy(), step=1250
    )
    last = list(steps)[-1]
    assert last["Samples used"] == sampler.asked
    assert last["Accuracy"].get() > 0.8


LINEAR = tracking.LinearClassifier()
RIVERS = river.active.EntropySampler(linear_model.LogisticRegression())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BudgetSampler(LINEAR, 0), "above 0 and at most 1"),
        (lambda: BudgetSampler(LINEAR, 5), "above 0 and at most 1"),
        (lambda: BudgetSampler(LINEAR, burst=-1), "at least 0"),
        (lambda: BudgetSampler(LINEAR, strategy="best"), "least_confidence, margin"),
        (lambda: BudgetSampler(LINEAR, strategy="disagreement"), "needs experts"),
        (lambda: BudgetSampler(tracking.LinearRegressor(), strategy="margin"), "probabilities"),
        (lambda: semi.SelfTraining(BudgetSampler(LINEAR)), r"BudgetSampler\(SelfTraining\(model"),
        (lambda: semi.SelfTraining(compose.Discard() | BudgetSampler(LINEAR)), "outermost"),
        (lambda: BudgetSampler(RIVERS), r"EntropySampler\(model\)"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_select_gives_the_most_doubtful_rows_and_changes_nothing():
    X, y = noisy_plane(400)
    sampler = BudgetSampler(tracking.LinearClassifier())
    sampler.learn_many(X, y)
    before = pickle.dumps(sampler)
    expected = np.argsort(abs(sampler.model.predict_proba_many(X)[:, 0] - 0.5))[:7].tolist()
    for pool in X, pd.DataFrame(X), [x for x, _ in as_rows(X, y)]:
        assert active.select(sampler, pool, 7, strategy="margin") == expected
        assert active.select(sampler, pool, 7) == active.select(sampler, X, 7)
    assert pickle.dumps(sampler) == before
    assert sorted(active.select(sampler, X[:3], 7)) == [0, 1, 2]
    assert active.select(sampler, X, 4, strategy="periodic") == [0, 100, 200, 300]
    assert active.select(LINEAR, X, 5) != active.select(LINEAR, X, 5, seed=1)


def test_a_batch_has_no_copies_and_none_of_the_rows_that_are_out():
    X, y = noisy_plane(60)
    model, pool = tracking.LinearClassifier(), np.repeat(X, 10, axis=0)
    model.learn_many(X, y)
    first = active.select(model, pool, 25)
    second = active.select(model, pool, 25, exclude=first)
    assert len({position // 10 for position in first + second}) == 50
    assert sorted(active.select(model, X, 50, exclude=range(20))) == list(range(20, 60))
    assert len({*active.select(model, pool, 100)}) == 100
    for exclude in [60], [-1], y:
        with pytest.raises((TypeError, ValueError), match="exclude"):
            active.select(model, X, 5, exclude=exclude)


def test_a_batch_finds_a_rare_group_of_which_the_model_is_sure():
    X, y = noisy_plane(600)
    model = tracking.LinearClassifier()
    model.learn_many(X, y)
    X[:18] += 10
    assert min(active.select(model, X, 50, strategy="margin")) >= 18
    found = [min(active.select(model, X, 50, seed=seed)) < 18 for seed in range(20)]
    assert sum(found) >= 18  # a random batch would in 16


def test_querying_beats_random_on_a_real_stream(data):
    models = {
        name: BudgetSampler(tracking.TrackingClassifier(), strategy=strategy)
        for name, strategy in [("querying", None), ("random", "random")]
    }
    duel = evaluate.compare(data / "streams" / "elec2.csv.gz", models, target="target")
    assert "querying beats random" in duel.verdict
    assert duel["querying"].labels_spent == pytest.approx(duel["random"].labels_spent, abs=10)


def test_a_label_whose_request_has_expired_is_not_scored_against_another():
    sampler = active.BudgetSampler(tracking.LinearClassifier(), budget=1)
    sampler.learn_one({"t": -1})
    for t in range(1500):
        sampler.predict_one({"t": t})
        if t >= 1100:
            sampler.learn_one({"t": t - 1100}, t % 2)
    assert sampler.estimate is None
