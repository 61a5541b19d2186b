"""What a user gets who sets no option."""

import datetime
import pickle
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import dummy
from scipy import sparse

import streamshift
from streamshift import evaluate, stream, tracking
from streamshift._engine import bulk
from tests.evaluate.test_prequential import spy_on

RANDOM = np.random.default_rng(0)
KG = RANDOM.normal(size=600)
FRAME = pd.DataFrame({"kg": KG, "Outcome": np.where(KG + RANDOM.normal(size=600) > 0, "yes", "no")})


def linear(data, **arguments):
    return evaluate.prequential(data, tracking.LinearClassifier(), **arguments)


def as_rows(frame, label="Outcome"):
    return [(x, x[label]) for x in frame.to_dict("records")]


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        ((FRAME, FRAME["Outcome"]), {}),
        ((FRAME, FRAME["Outcome"].to_numpy()), {"target": "outcome"}),
        (as_rows(FRAME), {"target": "Outcome"}),
        (as_rows(FRAME), {"ignore": "OUTCOME"}),
    ],
)
def test_the_target_is_never_a_feature(data, arguments):
    assert linear(data, **arguments).metrics == linear(FRAME, target="Outcome").metrics


@pytest.mark.parametrize("option", ["target", "ignore", "categorical", "time", "key"])
@pytest.mark.parametrize("data", [(FRAME, FRAME["Outcome"]), as_rows(FRAME)])
def test_a_name_that_matches_nothing_is_refused(data, option):
    with pytest.raises(ValueError, match=f"no column 'Outcom' for {option}=.*mean 'Outcome'"):
        linear(data, **{option: "Outcom"})


def test_a_key_that_comes_late_in_an_iterator_can_be_ignored():
    rows = iter([({"i": 0}, 1)] * 2500 + [({"i": 1, "Secret": 1}, 1)])
    assert spy_on(rows, ignore="secret").calls[-1] == ("learn", {"i": 1}, 1)


@pytest.mark.parametrize("key", [None, "shop"])
def test_it_makes_room_for_its_own_delay(key, tmp_path):
    frame = FRAME.assign(shop=1) if key else FRAME
    small, large = (
        evaluate.prequential(
            frame, tracking.LinearClassifier(max_pending=room), target="Outcome", delay=300, key=key
        )
        for room in (10, 1000)
    )
    model = small.models[1] if key else small.model
    assert (small.metrics, model.dropped["pending"]) == (large.metrics, 0)
    streamshift.save(model, tmp_path / "model.ssm")
    for each in model, streamshift.load(tmp_path / "model.ssm"):
        for event in range(15):
            each.learn_one({"kg": 1.0}, None, event_id=event)
        assert each.dropped["pending"] == 5


@pytest.mark.parametrize("kind", ["pandas", "polars", "rows", "csv", "source", "text"])
@pytest.mark.parametrize("time", [None, "at"])
def test_the_hour_is_local_and_the_delay_is_not(kind, time, tmp_path):
    start = datetime.datetime(2024, 10, 27, 0, 30, tzinfo=datetime.UTC)  # the clocks go back at 1
    times = pd.date_range(start, periods=3, freq="h").tz_convert(ZoneInfo("Europe/Berlin"))
    frame = pd.DataFrame({"at": times, "i": range(3), "y": 0})
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    data = {
        "pandas": frame,
        "polars": pl.from_pandas(frame),
        "rows": as_rows(frame, "y"),
        "csv": path,
        "source": list(stream.read(path, "y")),
        "text": pd.read_csv(path),
    }[kind]
    time = "at" if kind in ("rows", "source", "text") else time
    spy = spy_on(data, target="y", time=time, delay="1h")
    assert spy.order() == "p0 l0 p1 l1 p2 l2"
    assert [call[1]["at.hour"] for call in spy.calls[::2]] == [2.5, 2.5, 3.5]


@pytest.mark.parametrize("delay", [None, 2])
def test_our_models_are_told_each_rows_time(delay, monkeypatch):
    told, run = [], bulk.run

    def listen(session, table, calls, *others):
        told.extend(calls.times[calls.predicts] if len(table) else ())
        return run(session, table, calls, *others)

    monkeypatch.setattr(bulk, "run", listen)
    times = pd.date_range("2024-01-01", periods=5, freq="h", tz="Asia/Tokyo")
    linear(FRAME[:5].assign(at=times), target="Outcome", delay=delay)
    assert told == [time.timestamp() for time in times]


def test_compare_copies_what_was_learnt():
    trained = linear(FRAME, target="Outcome").model
    before = trained.weights
    duel = evaluate.compare(FRAME[:40], {"trained": trained}, target="Outcome", alarms=False)
    assert trained.weights == before
    assert (
        duel["trained"].metrics
        == evaluate.prequential(FRAME[:40], trained, target="Outcome").metrics
    )


@pytest.mark.parametrize("kind", ["frame", "iterator", "file"])
def test_labels_in_capitals_and_marks_of_no_label(kind, tmp_path):
    clean = FRAME["Outcome"].mask((FRAME.index % 2 == 1) & (FRAME.index > 9))
    typed = clean.mask(FRAME.index % 6 == 4, clean.str.upper() + ".")
    frame = FRAME.assign(Outcome=typed.fillna(pd.Series(["NA", "NA", "?"] * 200)))
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    data = {"frame": frame, "iterator": iter(as_rows(frame)), "file": path}[kind]
    result, expected = linear(data, target="Outcome"), linear((FRAME[["kg"]], clean))
    assert (result.metrics, result.class_counts) == (expected.metrics, expected.class_counts)


def test_a_trained_models_classes_decide_the_spelling(tmp_path):
    FRAME.assign(Outcome=FRAME["Outcome"].str.upper()).to_csv(tmp_path / "rows.csv", index=False)
    model = linear(FRAME, target="Outcome").model
    evaluate.prequential(tmp_path / "rows.csv", model, target="Outcome")
    assert model.classes == ["no", "yes"]


def test_rows_with_no_answer_are_counted_and_left_out_of_the_log_loss():
    result = linear(FRAME, target="Outcome", delay=200)
    chances = np.where(result.labels == "yes", *(result.probabilities[k] for k in ("yes", "no")))
    assert result.unanswered == 200
    assert not chances[:200].any()
    loss = -np.log(np.maximum(chances[200:], 1e-15)).mean()
    assert result.metrics["log_loss"] == pytest.approx(loss)


def test_a_table_with_nothing_to_score_is_refused_before_any_learning():
    model = tracking.LinearClassifier()
    with pytest.raises(ValueError, match="No row was scored: the target 'Outcome' has no values"):
        evaluate.prequential(FRAME.assign(Outcome=None), model, target="Outcome")
    with pytest.raises(ValueError, match="smaller warmup="):
        evaluate.prequential(FRAME, model, target="Outcome", warmup=600)
    assert not model.weights


@pytest.mark.parametrize("kind", ["pandas", "polars", "path", "source"])
def test_big_integers_stay_distinct_as_labels_and_keys(kind, tmp_path):
    big = pd.Series([2**60, 2**60 + 1, None] * 4, dtype="Int64")
    frame = pd.DataFrame({"a": 1, "shop": big, "y": big[::-1].array})
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    sources = {"polars": pl.from_pandas(frame), "path": path, "source": stream.read(path)}
    result = linear(sources.get(kind, frame), target="y", key="shop")
    assert (len(result.models), result.class_counts) == (3, {2**60: 4, 2**60 + 1: 4})


@pytest.mark.parametrize("kind", ["frame", "rows", "file"])
def test_declared_codes_are_never_numbers(kind, tmp_path):
    frame = FRAME.assign(
        zip=[f"{row % 200:04}" if kind == "file" else row % 200 + 0.5 for row in range(600)]
    )
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    data = {"frame": frame, "rows": as_rows(frame), "file": path}[kind]
    model = linear(data, target="Outcome", categorical=() if kind == "file" else "zip").model
    assert len(model._space.features.categories["zip"]) == 200
    assert "zip" not in model._space.features.numbers


def test_warmup_leaves_the_first_rows_unscored():
    whole, late = (linear(FRAME, target="Outcome", delay=7, warmup=rows) for rows in (0, 100))
    assert (late.rows, late.scored, late.unlabeled) == (600, 500, 0)
    assert late.predictions.tolist() == whole.predictions.tolist()
    assert late.metrics["accuracy"] == (whole.predictions == whole.labels)[100:].mean()


def test_probabilities_are_the_models_own_and_a_result_can_be_pickled():
    model, expected = tracking.LinearClassifier(), []
    for x, y in zip(FRAME[["kg"]].to_dict("records"), FRAME["Outcome"], strict=True):
        expected.append(model.predict_proba_one(x).get("yes", 0))
        model.learn_one(x, y)
    result = pickle.loads(pickle.dumps(linear(FRAME, target="Outcome")))
    assert list(result.probabilities) == ["no", "yes"]
    assert result.probabilities["yes"].tolist() == expected
    assert linear(FRAME, target="Outcome", keep_predictions=False).probabilities is None


def test_the_second_baseline():
    duel = evaluate.compare(FRAME, {"prior": dummy.PriorClassifier()}, target="Outcome", delay=5)
    assert (list(duel.results), list(duel.baselines)) == (
        ["prior", "no-change"],
        ["no-change", "majority"],
    )
    assert duel["majority"].metrics["accuracy"] == pytest.approx(
        duel["prior"].metrics["accuracy"], abs=0.02
    )
    means = evaluate.compare(FRAME, {"linear": tracking.LinearRegressor()}, target="kg")[
        "running mean"
    ]
    assert means.predictions[1:] == pytest.approx(FRAME["kg"].expanding().mean()[:-1])


@pytest.mark.parametrize(
    ("y", "opening", "beats"),
    [
        (KG > 0.5, "linear beats the baselines: the better one, majority, by ", True),
        (np.arange(600) // 20 % 2, "Nothing beat the baseline no-change: the best model", False),
    ],
)
def test_the_verdict_starts_with_the_baselines(y, opening, beats):
    models = {
        "prior": dummy.PriorClassifier(),
        "linear": tracking.LinearClassifier(tracking.Constant(0.05)),
    }
    duel = evaluate.compare((KG[:, None], y), models, alarms=False)
    assert duel.verdict.startswith(opening)
    assert duel.beats_baselines == beats


def test_a_sparse_matrix_is_its_stored_entries():
    X = sparse.random_array((200, 50_000), density=1e-4, rng=0, format="csc")
    y = RANDOM.random(200) < 0.5
    rows = [({int(j): X[i, j] for j in X[[i]].nonzero()[1]}, y[i]) for i in range(200)]
    assert linear((X, y)).model.weights == linear(rows).model.weights
    with pytest.raises(ValueError, match="each class is one run"):
        evaluate.compare((X, np.sort(y)))
