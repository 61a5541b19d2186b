import math

import numpy as np
import pytest
from river import naive_bayes
from scipy.special import expit

from streamshift import evaluate, imbalance, positive, tracking
from tests.imbalance.plain import Descent, standardized
from tests.support import answers, as_rows


def blobs(count, prior=0.3):
    random = np.random.default_rng(0)
    y = random.random(count) < prior
    return random.normal(size=(count, 3)) + np.outer(y, [3.5, 0, 0]), y


def f1(model, data, rate=0.2):
    return evaluate.prequential(data, model, positive=True, label_rate=rate).metrics["f1"]


def tail_rate(scores, reports):
    """Try each upper tail of the rows so far. Their weight fades with each 50 rows."""
    bins = np.clip((np.array(scores) + 10) * 7, 0, 99).astype(int)
    weights = 0.9999 ** (50 * (np.arange(len(bins))[::-1] // 50))
    bounds = {}
    for least in set(bins):
        if (rows := weights[bins >= least].sum()) >= 1:
            rate = ((weights * reports)[bins >= least].sum() + 1) / (rows + 2)
            bounds[rate] = rate - 3 * math.sqrt(rate * (1 - rate) / rows) - 1 / rows
    return max(bounds, key=bounds.get)


@pytest.mark.parametrize("prior", [None, 0.3])
@pytest.mark.parametrize("method", ["em", "unbiased", "elkan_noto", "assume_negative"])
def test_each_method_is_the_plain_one(method, prior):
    X, y = blobs(400)
    reports = y & (np.arange(400) % 3 == 0)
    model = positive.PositiveUnlabeled(linear=True, method=method, prior=prior)
    given = answers(model, [(x, y or None) for x, y in as_rows(X, reports)])
    linear, scores, rate, of_reports = Descent.linear(2, 3), [], 0.5, 0.5
    for t, (before, after) in enumerate(standardized(X)):
        naive, p = expit(linear.weights @ before)
        p = {"elkan_noto": min(naive / rate, 1), "assume_negative": naive}.get(method, p)
        assert given[t][True] == pytest.approx(p * reports[:t].any())

        (naive, p), s = expit(linear.weights @ after), reports[t]
        scores.append(linear.weights[0] @ after)
        fades = 0.9999 ** np.arange(t, -1, -1)
        if s:
            of_reports += (naive - of_reports) / (fades @ reports[: t + 1])
        if prior:
            rate = np.clip(np.average(reports[: t + 1], weights=fades) / prior, 1e-6, 1)
        elif method == "elkan_noto":
            rate = of_reports
        elif t % 50 == 49:
            rate = tail_rate(scores, reports[: t + 1])
        goal = s / rate if method == "unbiased" else s or (1 - rate) * p / (1 - rate * p)
        linear.step(np.outer([s - naive, goal - p], after))
    assert model.reporting_rate == pytest.approx(rate)


def test_it_finds_the_positives_and_their_share_where_assume_negative_fails():
    model, data = positive.PositiveUnlabeled(), blobs(20_000)
    assert (
        f1(positive.PositiveUnlabeled(method="assume_negative"), data)
        < 0.1
        < 0.88
        < f1(model, data)
    )
    assert model.estimated_prior == pytest.approx(0.3, abs=0.04)
    assert model.reporting_rate == pytest.approx(0.2, abs=0.03)


def test_a_model_bends_the_boundary():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    ring = X, np.hypot(*X.T) < 0.9
    bent = positive.PositiveUnlabeled(naive_bayes.GaussianNB())
    assert f1(positive.PositiveUnlabeled(linear=True), ring, 0.3) < 0.6 < 0.8 < f1(bent, ring, 0.3)
    assert f1(model := positive.PositiveUnlabeled(), ring, 0.3) > 0.8
    assert model.estimated_prior == pytest.approx(ring[1].mean(), abs=0.05)


def test_false_is_no_report():
    rows = as_rows(*blobs(200))
    unlabeled = [(x, y or None) for x, y in rows]
    assert answers(positive.PositiveUnlabeled(), rows) == answers(
        positive.PositiveUnlabeled(), unlabeled
    )


@pytest.mark.parametrize("method", ["em", "unbiased", "elkan_noto"])
@pytest.mark.parametrize("prior", [None, 0.2])
@pytest.mark.parametrize("reports", [0, 1, 500])
def test_no_report_one_report_or_nothing_else(method, prior, reports):
    model, (X, _) = positive.PositiveUnlabeled(method=method, prior=prior), blobs(500)
    model.learn_many(X, np.arange(500) < reports)
    assert np.isfinite(model.predict_proba_many(X)).all()
    assert 0 <= model.estimated_prior <= 1
    assert (model.reporting_rate is None) == (reports == 0)
    if reports != 1:
        assert (model.predict_many(X) == bool(reports)).all()


def test_another_label_is_refused():
    with pytest.raises(ValueError, match="PositiveUnlabeled takes True"):
        positive.PositiveUnlabeled().learn_one({"a": 1}, "fraud")


def test_it_must_be_outermost():
    with pytest.raises(TypeError, match=r"Write PositiveUnlabeled\(Balanced\(model\)\)"):
        imbalance.Balanced(positive.PositiveUnlabeled())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"prior": prior}, "prior must be") for prior in (0, 1, -0.1, 30, math.nan, "0.3")),
        ({"method": "pu"}, "method must be"),
        ({"model": tracking.LinearRegressor()}, "wraps a River classifier"),
        ({"model": tracking.LinearClassifier(), "max_features": 9}, "to the model"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        positive.PositiveUnlabeled(**arguments)
