import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import precision_score, recall_score

from streamshift import adapt, evaluate, monitor
from streamshift.imbalance import AlertBudget
from streamshift.tracking import LinearClassifier
from tests.support import as_rows

ROWS = 20_000
NOISE, T = np.random.default_rng(0).normal(size=ROWS), np.arange(ROWS)
SCORES = {
    "steady": NOISE,
    "jumps": NOISE + 8 * (T // 3000 % 2),
    "rises": T / 2000 - 5,
    "falls": 5 - T / 2000,
    "ties": 1.0 * (NOISE > 0),
    "constant": 0 * NOISE,
}


@pytest.mark.parametrize("name", SCORES)
def test_it_flags_its_share_of_every_stretch_with_no_labels(name):
    model = AlertBudget(adapt.OnlineCorrection(LinearClassifier(), 0), 0.05)
    X = expit(SCORES[name])[:, None]
    flags = evaluate.prequential((X, NOISE > 0), model, label_rate=0).predictions.astype(bool)
    stretches = np.convolve(flags, np.ones(10_000), "valid")
    assert np.abs(stretches / 500 - 1).max() <= 0.1
    assert (flags.cumsum() - 0.05 * (T + 1)).max() <= 21
    assert (model.rows, model.flagged) == (ROWS, flags.sum())
    if name in ("steady", "ties"):
        assert np.mean(SCORES[name][flags] >= np.quantile(SCORES[name], 0.92)) > 0.95


def test_results_score_its_flags_and_the_models_probabilities():
    X, y = NOISE[:3000, None], NOISE[:3000] + NOISE[-3000:] > 2.5
    model, flags = AlertBudget(LinearClassifier(), 0.1), []
    for x, label in as_rows(X, y):
        flags.append(model.predict_one(x))
        assert flags[-1] == (model.predict_proba_one(x)[True] > model.threshold) or len(flags) < 20
        model.learn_one(x, label)
    result = evaluate.prequential((X, y), model.clone(), share=0.1)
    assert result.predictions.tolist() == flags
    assert result.metrics["precision"] == pytest.approx(precision_score(y, flags))
    assert result.metrics["recall"] == pytest.approx(recall_score(y, flags))
    top = y[np.argsort(-result.probabilities[True])[:300]]
    assert result.at_share(0.1) == pytest.approx((top.mean(), top.sum() / y.sum()), abs=0.01)
    assert result.metrics["recall_at_share"] == result.at_share(0.1)[1]


def test_a_named_class_is_flagged_and_other_rows_get_the_likeliest_of_the_rest():
    frame = pd.DataFrame({"kg": NOISE[:2000]})
    y = np.where(NOISE[:2000] > 1.5, "fraud", np.where(NOISE[:2000] > 0, "heavy", "light"))
    model = AlertBudget(LinearClassifier(), 0.2, positive="fraud")
    assert model.predict_one({}) is None
    model.learn_many(frame, y)
    answers = model.predict_many(pd.DataFrame({"kg": [1.2, 0.4, -1]})).tolist()
    assert answers == ["fraud", "heavy", "light"]
    with pytest.raises(ValueError, match="Spell them alike"):
        model.learn_one({}, "Fraud")
    with pytest.raises(ValueError, match="positive="):
        AlertBudget(LinearClassifier(), 0.2).learn_one({}, "fraud")


def test_a_positive_class_that_never_comes_gives_a_warning():
    X = np.random.default_rng(0).normal(size=(1200, 1))
    model = AlertBudget(LinearClassifier(), 0.1, positive="fraud")
    with pytest.warns(UserWarning, match=r"positive='fraud'.*'yes'"):
        model.learn_many(X, np.where(X[:, 0] > 1, "yes", "no"))


def test_a_monitor_beneath_it_still_raises_its_alarm():
    X = np.random.default_rng(0).normal(size=(1200, 1))
    model = AlertBudget(monitor.ErrorMonitor(LinearClassifier()), 0.1)
    model.learn_many(X, (X[:, 0] > 0) ^ (np.arange(1200) >= 1000))
    assert 1000 < model.model.last_alarm.row < 1100
