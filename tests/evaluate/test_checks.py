"""Tables that would rig a verdict."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamshift import evaluate, tracking
from streamshift.stream import datasets, ordering
from streamshift.stream.checks import ids, open_feed, screen
from streamshift.stream.chunk import Chunk, joined
from streamshift.stream.roles import Roles

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 300
RANDOM = np.random.default_rng(0)
KM = RANDOM.uniform(100, 2400, ROWS).round(1)
LATE = KM + RANDOM.normal(0, 500, ROWS) > 1400
CLEAN = pd.DataFrame(
    {
        "sent": pd.date_range("2025-03-13", periods=ROWS, freq="5h"),
        "town": RANDOM.choice(["Aberly", "Brook", "Corran"], ROWS),
        "km": KM,
        "late": np.where(LATE, "yes", "no"),
    }
)
TIMELESS = CLEAN.drop(columns="sent")


def compare(data, **arguments):
    models = {"linear": tracking.LinearClassifier()}
    return evaluate.compare(data, models, **{"target": "late", "alarms": False} | arguments)


def kinds(duel):
    return [(finding.kind, finding.columns) for finding in duel.findings]


@pytest.mark.parametrize("frame", [CLEAN[::-1], CLEAN.sort_values("town", kind="stable")])
@pytest.mark.parametrize("kind", ["frame", "rows", "file"])
def test_rows_are_learnt_in_time_and_answered_in_place(frame, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_CELLS", 100)
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    rows = [(x, x["late"]) for x in frame.to_dict("records")]
    data, time = {"frame": (frame, None), "rows": (rows, "sent"), "file": (path, None)}[kind]
    with pytest.warns(UserWarning, match="order of their time"):
        duel = compare(data, time=time, delay="2d")
    result, clean = duel["linear"], compare(CLEAN, delay="2d")["linear"]
    assert kinds(duel) == [("time_order", ["sent"])]
    assert result.metrics == pytest.approx(clean.metrics)
    assert result.labels.tolist() == frame["late"].tolist()
    assert result.predictions.tolist() == clean.predictions[frame.index].tolist()
    assert result.probabilities["yes"].tolist() == clean.probabilities["yes"][frame.index].tolist()
    kept = compare(data, time=time, order="file")
    assert not kept.findings
    assert kept["no-change"].predictions[1:].tolist() == frame["late"][:-1].tolist()


def test_a_few_steps_back_are_the_order_of_arrival():
    sent = CLEAN["sent"].mask(CLEAN.index % 30 == 29, CLEAN["sent"] - pd.Timedelta("24h"))
    feed = open_feed(CLEAN.assign(sent=sent), Roles("late"))
    assert (feed.roles.time, feed.order, feed.findings) == ("sent", "file", ())


def test_birthdays_and_dates_with_gaps_are_the_time_only_if_named():
    born = CLEAN.assign(sent=RANDOM.permutation(CLEAN["sent"]))
    for frame in born, CLEAN.assign(sent=CLEAN["sent"].mask(CLEAN.index == 7)):
        assert open_feed(frame, Roles("late")).roles.time is None
    beside = CLEAN.assign(born=born["sent"], called=CLEAN["sent"].where(KM > 2000))[::-1]
    assert kinds(compare(beside)) == [("time_order", ["sent"])]
    assert kinds(compare(born, time="sent")) == [("time_order", ["sent"])]


@pytest.mark.parametrize(
    "frame", [CLEAN.assign(due=CLEAN["sent"])[::-1], CLEAN.astype({"sent": str})[::-1]]
)
def test_dates_that_run_backwards_but_are_not_the_time_are_refused(frame):
    with pytest.raises(ValueError, match=r"'sent' runs backwards.*--time.*--order file"):
        compare(frame)


@given(
    st.lists(st.lists(st.sampled_from([0, 1, 2, 5, np.nan]), min_size=1, max_size=9), max_size=9)
)
def test_the_sort_on_disk_is_stable(parts):
    chunks = [
        Chunk(np.zeros(len(t)), np.zeros(len(t)), np.ones(len(t)), times=np.array(t, float))
        for t in parts
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "_RUN", 2)
        result = list(ordering.by_time(chunks))
    times = pd.Series([time for part in parts for time in part], dtype=float).ffill().fillna(-1)
    places = joined(result).places.tolist() if result else []
    assert places == times.to_numpy().argsort(kind="stable").tolist()


def test_a_table_sorted_by_label_is_refused_until_the_order_is_chosen():
    frame = TIMELESS.sort_values("late")
    with pytest.raises(ValueError, match=r"each class is one run.*--order shuffle.*--order file"):
        compare(frame)
    assert compare(frame, order="file")["no-change"].metrics["accuracy"] > 0.99
    first, again, other = (compare(frame, order="shuffle", seed=seed) for seed in (0, 0, 1))
    assert first["no-change"].metrics["accuracy"] < 0.6
    assert first["linear"].labels.tolist() == frame["late"].tolist()
    assert first["linear"].metrics == again["linear"].metrics != other["linear"].metrics
    assert not compare(frame.assign(sent=CLEAN["sent"].array)).findings
    with pytest.raises(ValueError, match="it never falls"):
        evaluate.compare(TIMELESS.sort_values("km"), target="km")


@pytest.mark.parametrize(
    "leak",
    [
        np.where(LATE, RANDOM.choice(["strike", "snow"], ROWS), "none given"),
        np.where(LATE, [f"see ticket number {row}" for row in range(ROWS)], "none given"),
        np.where(LATE, KM, np.nan),
        LATE ^ (np.arange(ROWS) == 5),
        2.0 - LATE,
        CLEAN["sent"].where(LATE),
    ],
    ids=["category", "remark", "presence", "copy", "recoded", "date"],
)
def test_a_leak_is_refused_until_it_is_ignored_or_trusted(leak):
    frame = TIMELESS.assign(excuse=leak)
    with pytest.raises(ValueError, match=r"'excuse' all but gives the target.*--ignore.*--trust"):
        compare(frame)
    assert compare(frame, ignore="excuse").verdict == compare(TIMELESS).verdict
    assert not compare(frame, trust="Excuse").findings


def test_a_threshold_a_rare_class_and_free_text_raise_no_alarm():
    notes = [f"parcel number {row} went by van" for row in range(ROWS)]
    frame = TIMELESS.assign(stars=RANDOM.integers(1, 6, ROWS), note=notes, zero=0)
    with warnings.catch_warnings(action="error"):
        for late in KM > 1000, frame["stars"] > 3, np.arange(ROWS) % 50 == 0:
            assert (
                "note" in screen(open_feed(frame.assign(late=late), Roles("late")), ()).features()
            )


@pytest.mark.parametrize("serial", [range(ROWS), RANDOM.permutation(ROWS) + 5000])
def test_a_counter_is_left_out_unless_it_is_trusted(serial):
    duel = compare(CLEAN.assign(serial=serial))
    assert (kinds(duel), duel.verdict) == ([("id", ["serial"])], compare(CLEAN).verdict)
    trusted = compare(CLEAN.assign(serial=serial), trust="serial")
    assert "serial" in trusted["linear"].model._space.features.numbers


@pytest.mark.parametrize("code", [-9900, -999, -99, 99999, 1e20])
def test_a_sentinel_is_missing_unless_it_is_trusted(code):
    gaps = CLEAN.index % 11 == 0
    frame = CLEAN.assign(km=CLEAN["km"].mask(gaps, code))
    duel, expected = compare(frame), compare(CLEAN.assign(km=CLEAN["km"].mask(gaps)))
    assert (kinds(duel), duel["linear"].metrics) == (
        [("sentinel", ["km"])],
        expected["linear"].metrics,
    )
    assert not compare(frame, trust="km").findings
    result = evaluate.compare(frame, {"linear": tracking.LinearRegressor()}, target="km")["linear"]
    assert result.unlabeled == gaps.sum()


@pytest.mark.parametrize(
    "values",
    [
        np.where(LATE, 0, KM + 90_000),
        np.minimum(KM, 999),
        KM.round(-2) - 1000,
        np.exp(KM / 100).round(),
    ],
    ids=["zeros", "capped", "negative", "skewed"],
)
def test_true_values_are_no_sentinels(values):
    assert not compare(CLEAN.assign(km=values)).findings


def test_a_tiny_class_is_named_and_not_judged():
    duel = compare(
        CLEAN.assign(late=CLEAN["late"].mask(CLEAN.index == 99, "lost")), metric="balanced_accuracy"
    )
    result = duel["linear"]
    recalls = [
        (result.predictions[result.labels == label] == label).mean() for label in ("no", "yes")
    ]
    assert kinds(duel) == [("tiny_class", ["late"])]
    assert "'lost'" in duel.findings[0].message
    assert result.metrics["balanced_accuracy"] == pytest.approx(np.mean(recalls))
    assert duel.difference.high - duel.difference.low < 0.25


def test_keys_are_counted_before_any_gets_a_model(monkeypatch):
    monkeypatch.setattr(ids, "MAX_KEYS", 2)
    with pytest.raises(ValueError, match="over 2 keys"):
        open_feed(CLEAN, Roles("late", key="town"))


def test_a_sparse_file_is_checked_and_learnt_like_a_dense_one(tmp_path):
    frame = CLEAN.assign(serial=range(ROWS))[::-1]
    rows = [x | {f"w{x['serial']}": 1} for x in frame.astype({"sent": str}).to_dict("records")]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sparse, dense = compare(path), compare(pd.DataFrame(rows).astype({"sent": "M8[us]"}))
    assert kinds(sparse) == kinds(dense) == [("time_order", ["sent"]), ("id", ["serial"])]
    assert sparse["linear"].metrics == dense["linear"].metrics


@pytest.mark.parametrize("name", ["steel_load", "luxembourg", "gas_sensor", "../tables/hotel"])
def test_public_data_passes_as_it_is(data, name):
    feed = screen(open_feed(data / "streams" / f"{name}.csv.gz", Roles("target")), ())
    assert not feed.findings
