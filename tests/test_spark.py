"""Spark's answers, and what we assume of Spark. One local session serves all of the tests."""

import datetime
import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

import streamshift
from streamshift import active, conformal, live, tracking
from tests.live.feeds import KEYS, events, plain_loop
from tests.live.test_deadlines import fraud_model, payments
from tests.tracking.test_episodes import interleaved, trips

pyspark = pytest.importorskip("pyspark", reason="the extra spark is not installed")
sql = pytest.importorskip("pyspark.sql.functions")

pytestmark = [
    pytest.mark.skipif(not (shutil.which("java") or os.getenv("JAVA_HOME")), reason="no Java"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
]

COLUMNS = "id string, key string, x struct<a double, b double, town string>, y string, n long"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "7",  # a key's rows come in many frames
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = pyspark.sql.SparkSession.builder.config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture
def feed(spark, tmp_path):
    """Add a file of rows, run a new query from the checkpoint, and give all answers so far."""
    folder = tmp_path / "events"
    folder.mkdir()

    def feed(rows, columns, template, **options):
        name = f"{len(list(folder.iterdir()))}.json"
        (folder / name).write_text("\n".join(map(json.dumps, rows)))
        stream = spark.readStream.schema(columns).json(str(folder))
        answers = streamshift.spark.answer(stream, template, **options)
        writer = answers.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
        writer.trigger(availableNow=True).start(str(tmp_path / "answers")).awaitTermination()
        return [row.asDict() for row in spark.read.parquet(str(tmp_path / "answers")).collect()]

    return feed


def test_answers_are_the_plain_loops_across_a_restart(feed):
    template = active.BudgetSampler(tracking.LinearClassifier(max_pending=3), budget=0.3)
    records = [
        {name: value for name, value in record.items() if value is not None}
        | {"id": str(record["id"]), "n": n}
        for n, record in enumerate(events(400, [key for key in KEYS if key != 7]))
    ]
    straggler = {"id": "straggler", "key": "a", "x": {"a": 9.0}, "y": "no", "n": 0}
    unordered = straggler | {"id": "unordered", "n": None}
    for part in records[:250], [*records[250:], straggler, unordered]:
        rows = feed(
            random.Random(0).sample(part, len(part)),
            COLUMNS,
            template,
            order="n",
            out_of_order="refuse",
        )
    assert [row["id"] for row in rows if row.pop("out_of_order")] == ["straggler"]
    errors = {row["id"]: row["error"] for row in rows if row["error"]}
    answers = [row for row in rows if not row.pop("error")]
    expected, _ = plain_loop(template, records)
    assert len(answers) == len(expected)
    assert {row["id"]: row for row in answers} == {row["id"]: row for row in expected}
    assert "out of order" in errors.pop("straggler")
    assert "order is null" in errors.pop("unordered")
    assert not errors


def test_td_is_told_of_episodes_and_their_ends_across_a_restart(feed):
    columns = "id long, x struct<at string>, y double, done boolean, episode long"
    model, rows, expected = tracking.TD(), [], {}
    for n, (episode, at, y, done) in enumerate(interleaved(trips(40), 30).values):
        rows.append({"id": n, "x": {"at": at}, "y": y, "done": done, "episode": episode})
        expected[n] = model.predict_one({"at": at})
        model.learn_one({"at": at}, y, done=done, episode=episode)
    for part in rows[:50], rows[50:]:
        answers = feed(part, columns, tracking.TD(), order="id")
    assert {row["id"]: row["prediction"] for row in answers} == pytest.approx(expected)


def test_a_deadline_reads_the_time_and_intervals_reach_the_answers(feed):
    columns = "id long, key string, x struct<amount double>, y boolean, time timestamp, n long"
    template, rows = conformal.Intervals(fraud_model()), payments(200)
    rows = [row | {"n": n} for n, row in enumerate(rows) if row["key"] == "a"]
    for row in rows:
        if type(row.get("time")) is float:
            row["time"] = datetime.datetime.fromtimestamp(row["time"], datetime.UTC).isoformat()
    for part in rows[:70], rows[70:]:
        answers = feed(part, columns, template, order="n")
    _, expected = live.KeyedStep(template)(None, rows)
    unused = {"ask": None, "error": None, "out_of_order": False}
    assert sorted(answers, key=lambda row: row["id"]) == [row | unused for row in expected]
    assert expected[-1]["prediction"] in expected[-1]["prediction_set"]
    with pytest.raises(ValueError, match="needs a column 'time'"):
        feed([], "id long, x struct<a double>", template, order="id")


def test_maps_timestamps_large_ids_and_rows_out_of_order_are_learnt_and_flagged(feed):
    columns = "id long, x map<string, double>, y double, `seen.at` timestamp"
    options = {"order": "seen.at"}
    noon, before = "2024-05-01T12:00:00Z", "2024-05-01T11:00:00Z"
    first, second, third, wild = (2**60 + n for n in range(4))
    records = [
        {"id": first, "x": {"a": 0.1, "b": float("nan")}, "seen.at": noon},
        {"id": first, "y": 4.0, "seen.at": noon},  # at a tie, a label comes after its event
        {"id": second, "x": {"a": 0.7, "b": None}, "y": 6.0, "seen.at": "2024-05-01T12:00:00.001Z"},
        {"id": third, "x": {"a": 0.3}, "y": 5.0, "seen.at": before},
    ]
    infinite = {"id": wild, "x": {"a": float("inf")}, "seen.at": noon}
    feed(records[2::-1], columns, tracking.LinearRegressor(), **options)
    rows = feed([records[3], infinite], columns, tracking.LinearRegressor(), **options)
    assert {row["id"] for row in rows if row.pop("out_of_order")} == {third, wild}
    by_id = {row["id"]: row for row in rows}
    assert "Feature 'a'" in by_id.pop(wild)["error"]
    expected, _ = plain_loop(tracking.LinearRegressor(), records)
    assert by_id == {row["id"]: row | {"ask": None, "error": None} for row in expected}


def test_dates_and_an_order_with_no_zone_follow_their_own_clock(spark, feed):
    columns = (
        "id long, x struct<day date, seen timestamp, due timestamp_ntz>, y double, at timestamp_ntz"
    )
    rows = []
    for n, clock in enumerate(["01:59:59.999999", "02:50:00", "03:10:00"]):  # 02:50 was skipped
        x = {"day": f"2024-03-0{n + 1}", "seen": f"2024-03-10T0{n + 5}:30:00-04:00"}
        at = f"2024-03-10T{clock}"
        rows.append({"id": n, "x": x | {"due": at}, "y": float(n), "at": at})
    rows.append({"id": 3, "x": {"day": "2024-03-09"}, "at": at})
    rows.append(rows[-1] | {"y": 1.0})  # a label that repeats its x, at the same time
    template, zone = tracking.LinearRegressor(), spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        feed(rows[1::-1], columns, template, order="at")
        given = feed(rows[:1:-1], columns, template, order="at")
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    _, expected = live.KeyedStep(template)(None, rows)
    assert sorted((row["id"], row["prediction"], row["out_of_order"]) for row in given) == [
        (answer["id"], answer["prediction"], False) for answer in expected
    ]
    assert (len(given), expected[-1]["prediction"] != 0) == (4, True)


def test_the_manuals_query_runs(spark, tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "production" / "spark.md").read_text("utf-8")
    row = {"key": "a", "x": {"heat": 96, "site": "north"}, "y": "trips"}
    rows = (row | {"id": day, "at": f"2024-05-0{day}T12:00:00Z"} for day in (2, 1))
    (tmp_path / "feed").mkdir()
    (tmp_path / "feed" / "0.json").write_text("\n".join(map(json.dumps, rows)))
    exec(page.split("```py\n")[1].split("```")[0], {"session": spark, "folder": tmp_path})
    (query,) = spark.streams.active
    query.processAllAvailable()
    metrics = query.recentProgress[0].stateOperators[0].customMetrics
    query.stop()
    spark.conf.unset("spark.sql.streaming.stateStore.providerClass")
    assert "rocksdbPutCount" in metrics
    answers = spark.read.parquet(str(tmp_path / "answers")).collect()
    assert {row.id: row.prediction for row in answers} == {1: None, 2: "trips"}


def test_to_json_drops_nulls_keeps_every_bit_and_makes_text_of_nan(spark):
    values = {"gap": None, "third": 1 / 3, "big": 2**60 + 1, "nan": float("nan")}
    values["day"] = datetime.date(2024, 5, 1)
    record = sql.struct(*(sql.lit(value).alias(name) for name, value in values.items()))
    (text,) = spark.range(1).select(sql.to_json(record, {"ignoreNullFields": "true"})).first()
    assert json.loads(text) == {"third": 1 / 3, "big": 2**60 + 1, "nan": "NaN", "day": "2024-05-01"}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("id long, x struct<a double>", "no column 'n'"),
        ("id long, x string, n long", "'x' is a string"),
        ("id long, x struct<a double>, n double", "'n' is a double"),
        ("id long, x struct<photo binary>, n long", "'photo' is binary"),
        ("id long, Key string, x struct<a double>, n long", "'Key'"),
        ("id long, Y string, x struct<a double>, n long", "named 'y'"),
    ],
)
def test_columns_are_checked_before_the_query_starts(spark, tmp_path, columns, message):
    stream = spark.readStream.schema(columns).json(str(tmp_path))
    with pytest.raises((TypeError, ValueError), match=message):
        streamshift.spark.answer(stream, tracking.LinearClassifier(), order="n")
