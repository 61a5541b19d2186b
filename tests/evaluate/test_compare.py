import numpy as np
import pytest
from river import datasets, dummy, linear_model
from scipy import signal

from streamshift import evaluate, tracking
from streamshift.evaluate.curve import Curve, Difference


def test_each_model_scores_as_it_would_alone_and_stays_untrained():
    models = {
        "tracking": tracking.TrackingClassifier(),
        "linear": tracking.LinearClassifier(),
        "river": linear_model.LogisticRegression(),
    }
    X = np.random.default_rng(0).normal(size=(500, 3))
    settings = {"delay": 10, "label_rate": 0.5, "seed": 3}
    duel = evaluate.compare((X, X[:, 0] > 0), models, **settings)
    assert list(duel.results) == [*models, "no-change"]
    assert models["tracking"].classes == []
    for name, model in models.items():
        assert (
            duel[name].metrics == evaluate.prequential((X, X[:, 0] > 0), model, **settings).metrics
        )


def test_no_change_is_rivers_with_the_same_delay():
    duel = evaluate.compare(datasets.Phishing(), {"river": dummy.NoChangeClassifier()}, delay=7)
    assert duel["river"].predictions.tolist() == duel["no-change"].predictions.tolist()
    assert duel.verdict.startswith("Nothing beat the baseline majority")


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", None, "b"], "classification"),
        ([True, False], "classification"),
        ([0.0, np.nan, 1.0], "classification"),
        (list(range(24)) * 10, "classification"),
        (list(range(24)), "regression"),
        (list(range(51)) * 10, "regression"),
        ([0.5, 1.5] * 50, "regression"),
    ],
)
def test_the_target_decides_the_task(y, task):
    assert evaluate.compare((np.zeros((len(y), 1)), y)).task == task


def test_the_task_can_be_chosen():
    assert evaluate.compare([({}, 1), ({}, 0)], task="regression").task == "regression"


def curve_of(scores):
    curve = Curve()
    curve._add(scores)
    return curve


def test_the_interval_covers_the_truth_on_autocorrelated_scores():
    noise = np.random.default_rng(0).normal(size=(300, 20_000))
    series = signal.lfilter([1], [1, -0.98], noise)
    zero = curve_of(np.zeros(20_000))
    clear = [Difference.between(curve_of(each), zero).is_clear for each in series]
    naive = abs(series.mean(axis=1)) > 1.96 * series.std(axis=1) / 20_000**0.5
    assert 0.02 < np.mean(clear) < 0.1 < 0.7 < naive.mean()
    assert Difference.between(curve_of(series[0] + 3), zero).is_clear


def test_the_verdict_names_the_winner_whichever_comes_first():
    X = np.random.default_rng(0).normal(size=(500, 1))
    good, bad = tracking.LinearRegressor(), tracking.LinearRegressor(tracking.Constant(1e-9))
    verdicts = {
        evaluate.compare((X, 2 * X[:, 0]), models).verdict
        for models in ({"good": good, "bad": bad}, {"bad": bad, "good": good})
    }
    assert len(verdicts) == 1
    assert "Of the first two, good beats bad by 1." in verdicts.pop()
    assert "too few labels" in evaluate.compare((X[:9], X[:9, 0])).verdict


def test_the_experts_weights_are_noted_over_time():
    result = evaluate.compare(datasets.Bananas())["tracking"]
    assert 50 < len(result.expert_weights) < 400
    assert result.expert_weights[5300] == result.model.expert_weights


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "ranking"}, "task must be"),
        ({"models": [tracking.LinearClassifier()]}, "dict from names"),
        ({"models": {}}, "one model or more"),
        ({"models": {"a": tracking.LinearClassifier}}, "River classifier or regressor"),
        (
            {"models": {"a": tracking.LinearClassifier(), "b": tracking.LinearRegressor()}},
            "all class",
        ),
        (
            {"models": {"a": tracking.LinearClassifier()}, "task": "regression"},
            "not for regression",
        ),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate.compare([({}, 1)], **arguments)
