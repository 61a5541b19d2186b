"""The metrics of two classes and of sets of labels, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from river import base, dummy, linear_model, multioutput
from sklearn import metrics

from streamshift import evaluate, positive, tracking
from streamshift.evaluate.curve import Curve, Difference
from streamshift.stream import datasets as our_datasets
from tests.support import answers, as_rows

X = np.random.default_rng(0).normal(size=(600, 4))
NOISY = X + np.random.default_rng(1).normal(size=X.shape)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(our_datasets, "_CELLS", 1000)
    monkeypatch.setattr(our_datasets, "_ROWS", 70)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(False, True, True), (1, 0, 1), (1, -1, 1), ("fine", "fraud", "fraud"), (2, 1, 1), (1, 2, 2)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_two_classes(low, high, expected, sign):
    y = np.where(sign * NOISY[:, 0] > 0.3, high, low)
    result = evaluate.prequential((X, y), tracking.LinearClassifier())
    given = answers(tracking.LinearClassifier(), as_rows(X, y))
    truth, chances = y == expected, [p.get(expected, 0) if p else 0.5 for p in given]
    assert result.positive == expected
    assert result.class_counts == {label: (y == label).sum() for label in (low, high)}
    assert [result.metrics[name] for name in ("f1", "roc_auc", "average_precision")] == (
        pytest.approx(
            [
                metrics.f1_score(truth, result.predictions == expected),
                metrics.roc_auc_score(truth, chances),
                metrics.average_precision_score(truth, chances),
            ],
            abs=1e-4,
        )
    )


@pytest.mark.parametrize("label", [False, 0, "fine"])
def test_with_one_class_they_are_undefined(label):
    result = evaluate.prequential((X, [label] * 600), dummy.PriorClassifier())
    assert result.metrics["accuracy"] > 0.99
    assert "F1 undefined, ROC AUC undefined, average precision undefined" in repr(result)


def test_a_third_class_removes_them():
    y = [0, 1] * 299 + [2, 2]
    result = evaluate.prequential((X, y), tracking.LinearClassifier())
    assert (result.positive, "f1" in result.metrics) == (None, False)


class Spy(base.Classifier):
    def __init__(self):
        self.rows = []

    def learn_one(self, x, y):
        self.rows.append((x["i"], y))

    def predict_proba_one(self, x):
        return {x["i"] % 2 == 0: 1.0}


@pytest.mark.parametrize("delay", [None, 20])
def test_only_a_share_of_the_positives_is_shown_and_all_rows_are_scored(delay):
    rows = [({"i": i}, ["fraud", "fine", "odd", "fine"][i % 4]) for i in range(2000)]
    result = evaluate.prequential(rows, Spy(), positive="fraud", label_rate=0.2, delay=delay)
    assert {(i % 4, y) for i, y in result.model.rows} == {(0, True)}
    assert len(result.model.rows) == pytest.approx(100, abs=25)
    assert (result.scored, result.metrics["f1"]) == (2000, pytest.approx(2 / 3))


def test_a_stream_with_no_positives():
    duel = evaluate.compare((X, ["fine"] * 600), positive="fraud", alarms=False)
    assert duel["positive-only"].metrics["accuracy"] == 1
    assert str(duel).splitlines()[1].split()[-3:] == ["undefined"] * 3


def test_a_rare_class_makes_balanced_accuracy_lead():
    models = {"linear": tracking.LinearClassifier(), "prior": dummy.PriorClassifier()}
    even, rare = (evaluate.compare((X, X[:, 0] > cut), models, alarms=False) for cut in (0, 1.5))
    assert (even.metric, rare.metric) == ("accuracy", "balanced_accuracy")
    assert str(rare).split()[:3] == ["model", "balanced", "accuracy"]
    assert "points of balanced accuracy" in rare.verdict
    first, second = (rare[name].metrics["balanced_accuracy"] for name in models)
    assert rare.difference.mean == pytest.approx(first - second)
    rolling, gain, *_ = rare.plot().axes
    assert rolling.get_ylabel() == "balanced accuracy"
    assert gain.lines[-1].get_ydata()[-1] == pytest.approx(600 * (first - second))
    chosen = evaluate.compare((X, X[:, 0] > 1.5), models, metric="accuracy", alarms=False)
    assert "points of accuracy" in chosen.verdict


@pytest.mark.parametrize(("share", "least"), [(0.05, 0.02), (0.001, 0)])
def test_the_interval_of_balanced_accuracy_covers_the_truth(share, least):
    random, clear = np.random.default_rng(0), []
    for _ in range(300):
        classes, curves = random.random(3000) < share, (Curve(), Curve())
        classes[0] = True
        for curve, recalls in zip(curves, ([0.9, 0.5], [0.7, 0.7]), strict=True):
            curve._add(random.random(3000) < np.take(recalls, classes), classes)
        clear.append(Difference.between(*curves, balanced=True).is_clear)
    assert least <= np.mean(clear) < 0.08


Y = pd.DataFrame(NOISY > 0.5, columns=list("abcd"))
Y.loc[:200, "d"] = False
SETS = [{label for label in row if row[label]} for row in Y.to_dict("records")]


def test_sets_of_labels():
    rows = as_rows(X, np.array(SETS))
    given = pd.DataFrame(answers(positive.SinglePositive(), rows))[list(Y)].fillna(0)
    expected = {
        f"{average.rstrip('s')}_f1": metrics.f1_score(
            Y, given > 0.5, average=average, zero_division=1
        )
        for average in ("samples", "micro", "macro")
    }
    expected["mean_average_precision"] = metrics.average_precision_score(Y, given)
    repeats = metrics.f1_score(Y, Y.shift(fill_value=False), average="samples", zero_division=1)
    expected["gain_over_no_change"] = expected["sample_f1"] - repeats
    for data in rows, (X, SETS), (X, [" | ".join(each) for each in SETS]):
        result = evaluate.prequential(data, positive.SinglePositive())
        assert result.metrics == pytest.approx(expected, abs=1e-3)
        assert result.labels.tolist() == SETS
        assert result.predictions[-1] == set(given.columns[given.iloc[-1] > 0.5])


class SetSpy(base.MultiLabelClassifier):
    def __init__(self):
        self.shown = []

    def learn_one(self, x, y):
        self.shown.append({label for label in y if y[label]})

    def predict_one(self, x):
        return {"a": True}


@pytest.mark.parametrize("delay", [None, 100])
def test_one_true_label_is_shown_and_all_are_scored(delay):
    result = evaluate.prequential((X, Y), SetSpy(), single_positive=True, delay=delay)
    for shown, truth in zip(result.model.shown, SETS, strict=True):
        assert shown <= truth
        assert len(shown) == min(len(truth), 1)
    assert len({min(shown) for shown in result.model.shown if shown}) == 4
    right, held = Y["a"].sum(), Y.to_numpy().sum()
    assert result.metrics["micro_f1"] == pytest.approx(2 * right / (600 + held))


def test_rivers_multi_label_models_and_rows_with_no_labels():
    chain = multioutput.ClassifierChain(linear_model.LogisticRegression())
    duel = evaluate.compare((X, [*SETS[:-1], None]), {"chain": chain}, alarms=False)
    assert duel.verdict.startswith("chain beats the baselines: the better one, no-change")
    assert "points of sample F1" in duel.verdict
    assert (duel["chain"].scored, duel["chain"].labels[-1]) == (599, None)
    with pytest.raises(ValueError, match="No row was scored"):
        evaluate.prequential((X, [None] * 600), positive.SinglePositive())


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        (SETS, {}, "Give multi-label models"),
        (2 * X[:, 0], {"metric": "balanced_accuracy"}, "is for classes"),
        (Y["a"], {"metric": "f1"}, "metric must be"),
        (
            Y["a"],
            {"models": {"a": tracking.LinearRegressor()}, "positive": 1},
            "needs a classifier",
        ),
        (Y["a"], {"models": {"a": Spy()}, "single_positive": True}, "needs a multi-label"),
    ],
)
def test_mistakes(y, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate.compare((X, y), **arguments)
