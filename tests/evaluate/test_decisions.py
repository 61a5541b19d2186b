"""Deadlines, old models and intervals in `prequential` and `compare`."""

import numpy as np
import pandas as pd
import pytest
from river import base, compose
from scipy.special import expit
from sklearn.metrics import log_loss

from streamshift import conformal, delayed, evaluate
from streamshift.stream import datasets
from streamshift.tracking import LinearClassifier, LinearRegressor


def payments(rows=1500):
    random = np.random.default_rng(0)
    amount, paid = random.normal(size=rows), pd.date_range("2025-01-01", periods=rows, freq="h")
    fraud = random.random(rows) < expit(3 * amount - 3)
    lags = pd.to_timedelta(random.exponential(30, rows).round(), "h")
    frame = pd.DataFrame({"paid": paid, "amount": amount, "old": expit(-amount - 2)})
    return frame.assign(reported=(paid + lags).where(fraud), fraud=fraud.astype(int))


FRAME = payments()
ROLES = {"target": "fraud", "time": "paid", "delay": "reported"}


def by_hand(model):
    reports = FRAME.dropna().sort_values("reported", kind="stable")["reported"]
    queue, answers = list(reports.items()), []
    for n, x in enumerate(FRAME[["paid", "amount", "old"]].to_dict("records")):
        while queue and queue[0][1] <= x["paid"] and queue[0][0] < n:
            model.learn_one(None, 1, event_id=queue[0][0], time=queue.pop(0)[1])
        answers.append(model.predict_proba_one(x).get(1, 0.0))
        model.learn_one(x, None, event_id=n, time=x["paid"])
    return answers


@pytest.mark.parametrize("kind", ["frame", "small chunks", "rows", "pipeline", "only reports"])
def test_a_back_test_is_the_live_run(kind, monkeypatch):
    model, data = delayed.Deadline(LinearClassifier(), "3d", 0), FRAME
    expected = by_hand(model.clone())
    if kind == "small chunks":
        monkeypatch.setattr(datasets, "_CELLS", 2000)
    elif kind == "rows":
        data = [(x, x.pop("fraud")) for x in FRAME.to_dict("records")]
    elif kind == "pipeline":
        model = compose.Discard("id") | model
    elif kind == "only reports":
        data = FRAME.assign(fraud=FRAME["fraud"].where(FRAME["fraud"] == 1))
    result = evaluate.prequential(
        data, model, **ROLES | {"target": None if kind == "rows" else "fraud"}
    )
    assert result.probabilities[1].tolist() == expected
    assert result.overdue == ((FRAME["reported"] - FRAME["paid"]) > pd.Timedelta("3D")).sum() > 5
    assert result.labels.tolist() == FRAME["fraud"].tolist()


def test_a_number_counts_rows_beside_dates_and_each_key_has_its_own_deadline():
    arguments = {"target": "fraud", "ignore": "reported", "default_label": 0}
    assert (
        evaluate.prequential(FRAME, LinearClassifier(), deadline=50, **arguments).unanswered == 51
    )
    keyed = FRAME.assign(shop=FRAME.index % 2)
    result = evaluate.prequential(keyed, LinearClassifier(), deadline=50, key="shop", **arguments)
    assert (result.unanswered, result.overdue) == (102, 0)


def test_a_second_run_leaves_the_rows_that_still_wait_alone():
    model = delayed.Deadline(LinearClassifier(), "300d", 0)
    for part in FRAME[:100], FRAME[100:200]:
        evaluate.prequential(part, model, **ROLES)
    assert model.waiting == 200


def test_a_comparison_under_a_deadline_is_about_the_probabilities():
    models = {"waits": delayed.Deadline(LinearClassifier(), "3d", 0), "naive": LinearClassifier()}
    duel = evaluate.compare(FRAME, models, alarms=False, warmup=200, **ROLES)
    assert (duel.metric, duel.beats_baselines) == ("log_loss", True)
    assert "waits beats naive" in duel.verdict
    assert duel["base rate"].probabilities[1][-1] == pytest.approx(FRAME["fraud"].mean(), abs=0.01)
    gap = duel["waits"].metrics["log_loss"] - duel["naive"].metrics["log_loss"]
    assert duel.difference.mean == pytest.approx(gap)
    assert "overdue" in str(duel)
    assert "no-change" not in str(duel)  # it has no probabilities to score


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"deadline": "3d"}, "go together"),
        ({"deadline": 3, "default_label": 0}, "needs a unit"),
        ({"deadline": "3d", "default_label": "no"}, "No row has the default label 'no'"),
        (
            {
                "deadline": "3d",
                "default_label": 0,
                "time": "amount",
                "delay": None,
                "ignore": "reported",
                "order": "file",
            },
            "holds numbers",
        ),
        ({"baseline": "amount"}, "must hold a probability"),
        ({"baseline": "olde"}, "olde"),
        ({"baseline": "paid"}, "no other role"),
        ({"effort": "quick"}, "effort must be"),
        ({"effort": "fast", "models": {"mine": LinearClassifier()}}, "its own effort"),
    ],
)
def test_mistakes_are_refused(arguments, problem):
    with pytest.raises(ValueError, match=problem):
        evaluate.compare(FRAME, **ROLES | arguments)


@pytest.mark.parametrize("labels", [(0, 1), ("fine", "fraud"), ("z", "a")])
def test_the_old_model_is_scored_beside_its_correction(labels):
    old = expit(FRAME["amount"] / 3)
    frame = FRAME[["amount"]].assign(old=old, fraud=np.array(labels)[FRAME["fraud"]])
    duel = evaluate.compare(frame, target="fraud", baseline="OLD", effort="fast", alarms=False)
    assert list(duel.results)[:2] == ["corrected", "old"]
    assert duel["old"].metrics["log_loss"] == pytest.approx(log_loss(FRAME["fraud"], old))
    assert "Switching pays: corrected beats old" in duel.verdict
    assert duel["tracking"].model.effort == "fast"


def test_a_fitted_model_is_no_column():
    with pytest.raises(TypeError, match="Add them to the table"):
        evaluate.compare(FRAME, baseline=LinearClassifier(), **ROLES)


def test_an_old_models_plain_decisions_are_not_judged_by_log_loss():
    frame = FRAME[["amount", "fraud"]].assign(old=1 * (FRAME["amount"] > 1))
    duel = evaluate.compare(frame, target="fraud", baseline="old", effort="fast", alarms=False)
    assert duel.metric == "accuracy"
    assert duel["old"].metrics["accuracy"] == (frame["old"] == frame["fraud"]).mean()
    assert "Switching pays" not in duel.verdict


def test_intervals_come_back_in_the_order_of_the_input_and_are_drawn():
    frame = FRAME[["paid", "amount"]].assign(fee=FRAME["amount"] + FRAME["fraud"])
    model = LinearRegressor()
    duel = evaluate.compare(frame, {"mine": model}, target="fee", level=0.8, alarms=False)
    with pytest.warns(UserWarning, match="backwards"):
        result = evaluate.prequential(frame[::-1], conformal.Intervals(model, 0.8), target="fee")
    assert (result.intervals[::-1] == duel["mine"].intervals).all()
    assert "coverage" in str(duel)
    assert [axes.get_ylabel() for axes in duel.plot().axes][2:4] == ["coverage", "width"]


def test_importances_over_time_follow_the_cause_and_change_no_answer():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=["a", "$b$", "c"])
    y = np.where(X.index < 1500, X["a"], X["$b$"]) > 0
    model = conformal.Intervals(delayed.Deadline(LinearClassifier(), 20, False))
    duel = evaluate.compare((X, y), {"mine": model}, alarms=False)
    leaders = {row: next(iter(shares)) for row, shares in duel["mine"].feature_importances.items()}
    assert {name for row, name in leaders.items() if row < 1500} == {"a"}
    assert {name for row, name in leaders.items() if row > 2200} == {"$b$"}
    assert {text.get_text() for text in duel.plot().axes[-1].get_legend().texts} == set(X)
    plain = evaluate.prequential((X, y), model)
    assert (plain.metrics, plain.feature_importances) == (duel["mine"].metrics, {})


@pytest.mark.filterwarnings("error")
def test_a_comparison_is_silent_about_the_room_of_its_own_detector():
    frame = pd.DataFrame({"shop": [f"shop{n % 1200}" for n in range(2400)], "y": [0, 1, 1] * 800})
    assert evaluate.compare(frame, {"mine": LinearClassifier()}, target="y").findings == []


def test_a_class_that_is_never_reported_is_named_unless_a_deadline_labels_it():
    models = {"linear": LinearClassifier()}
    with pytest.warns(UserWarning, match="'reported' is empty for every row of 0, so"):
        duel = evaluate.compare(FRAME, models, **ROLES)
    assert [finding.kind for finding in duel.findings] == ["unreported_class"]
    assert not evaluate.compare(FRAME.assign(reported=FRAME["paid"]), models, **ROLES).findings
    duel = evaluate.compare(FRAME, models, deadline="3d", default_label=0, **ROLES)
    assert not duel.findings
    assert duel.verdict.startswith("linear beats the baseline, base rate, by")


def test_rounding_errors_decide_no_duel():
    class Rounded(base.Regressor):
        last = 0.0

        def learn_one(self, x, y):
            self.last = y

        def predict_one(self, x):
            return self.last * (1 + 1e-15)

    rows = [({"a": 1}, 0.1 * row) for row in range(500)]
    duel = evaluate.compare(rows, {"rounded": Rounded()})
    assert (duel["rounded"].metrics["gain_over_no_change"], *duel.difference) == (0, 0, 0, 0)
