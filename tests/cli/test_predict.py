import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamshift

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": [f"{row:04}" for row in range(200)],
        "sent": pd.date_range("2024-01-01", periods=200, freq="5h"),
        "town": RANDOM.choice(["Aberly", "Brook"], 200),
        "zip": RANDOM.integers(1000, 1004, 200),
        "kg": (KG := RANDOM.normal(10, 2, 200).round(2)),
        "late": np.where(KG + RANDOM.normal(size=200) > 10, "yes", "no"),
    }
)


@pytest.fixture
def model(run):
    FRAME.to_excel("parcels.xlsx", index=False)
    flags = ["--target", "late", "--categorical", "zip", "--save", "model.ssm"]
    assert run("compare", "parcels.xlsx", *flags).exit_code == 0
    return streamshift.load("model.ssm")


def predict(run, frame, *flags):
    frame.to_csv("new.csv", index=False)
    return run("predict", "model.ssm", "new.csv", *flags)


def test_from_a_workbook_to_predictions(run, model):
    result = run("predict", "model.ssm", "parcels.xlsx", "--output", "out.csv", "--keep", "ID,kg")
    written = pd.read_csv("out.csv", dtype={"id": str}, float_precision="round_trip")
    own = ["prediction", "probability_no", "probability_yes"]
    assert (result.exit_code, list(written)) == (0, ["row", "id", "kg", *own])
    assert written["id"].tolist() == FRAME["id"].tolist()
    assert written["prediction"].tolist() == model.predict_many(FRAME).tolist()
    assert written["probability_yes"].tolist() == model.predict_proba_many(FRAME)["yes"].tolist()


def test_columns_are_read_as_the_model_learnt_them(run, model):
    typed = FRAME.assign(
        sent=FRAME["sent"].dt.strftime("%d.%m.%Y"),
        clock=FRAME["sent"].dt.strftime("%H:%M"),
        town=FRAME["town"].str.upper(),
        zip=FRAME["zip"].astype(float),
        kg=FRAME["kg"].map("{:06.2f} kg".format),
        other=["1"] * 199 + ["stray"],
    )
    assert predict(run, typed.rename(columns=str.upper)).stdout == predict(run, FRAME).stdout
    gaps = FRAME.index % 9 == 0
    coded, empty = (FRAME.assign(kg=FRAME["kg"].mask(gaps, code)) for code in (-999, None))
    for rows in 2, 200:
        assert predict(run, coded[:rows]).stdout == predict(run, empty[:rows]).stdout


def test_features_that_the_file_lacks_are_named(run, model):
    result = predict(run, FRAME[["kg", "zip"]])
    assert (
        "lacks these features of the model, so they are missing: 'sent', 'town'." in result.stderr
    )
    assert len(pd.read_csv(io.StringIO(result.stdout))) == 200


@pytest.mark.parametrize(
    ("frame", "flags", "message"),
    [
        (FRAME[["id"]], [], "none of the model's features"),
        (FRAME.assign(kg="heavy"), [], "'heavy' in row 1, which is not a number"),
        (FRAME.assign(sent=45000), [], "learnt 'sent' as dates"),
        (FRAME, ["--keep", "weight"], "no column 'weight' for keep="),
        (FRAME, ["--output", "model.ssm"], "would overwrite the input"),
    ],
)
def test_a_mistake_gets_a_sentence(run, model, frame, flags, message):
    result = predict(run, frame, *flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_regressor(run):
    model = streamshift.tracking.LinearRegressor()
    model.learn_many(FRAME[["kg"]], 2 * FRAME["kg"])
    streamshift.save(model, "model.ssm")
    written = pd.read_csv(io.StringIO(predict(run, FRAME).stdout), float_precision="round_trip")
    assert list(written) == ["row", "prediction"]
    assert written["prediction"].tolist() == model.predict_many(FRAME[["kg"]]).tolist()


def test_findings_reach_stderr_the_json_and_the_page_and_predictions_line_up(run):
    FRAME[::-1].to_csv("parcels.csv", index=False)
    flags = ["--json", "--report", "page.html", "--predictions", "out.csv", "--probabilities"]
    result = run("compare", "parcels.csv", "--target", "late", "--warmup", 20, *flags)
    printed, written = json.loads(result.stdout), pd.read_csv("out.csv")
    findings = [(each["kind"], each["columns"]) for each in printed["findings"]]
    assert findings == [("time_order", ["sent"]), ("id", ["id"])]
    for text in result.stderr, Path("page.html").read_text("utf-8"):
        assert "runs backwards, so the rows are learnt in the order of their time" in text
    assert (printed["scored"], list(printed["baselines"])) == (180, ["no-change", "majority"])
    assert written["label"].tolist() == FRAME["late"][::-1].tolist()
    is_yes = written["tracking_probability_yes"] > 0.5
    assert (is_yes == (written["tracking"] == "yes"))[:-5].all()
