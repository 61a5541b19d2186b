import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamshift
from streamshift import evaluate, imbalance, tracking
from tests.evaluate.test_decisions import FRAME, ROLES

FLAGS = "--target fraud --time paid --delay reported --deadline 3d --effort fast"


@pytest.mark.parametrize(
    ("labels", "typed"), [((0, 1), "0"), (("fine", "fraud"), "Fine"), ((None, True), "false")]
)
def test_a_deadline_is_back_tested_and_saved(run, labels, typed):
    FRAME.assign(fraud=np.array(labels)[FRAME["fraud"]]).to_csv("payments.csv", index=False)
    flags = [*FLAGS.split(), "--default-label", typed, "--share", "0.1", "--save", "m.ssm"]
    result = run("compare", "payments.csv", *flags, "--json")
    model = tracking.TrackingClassifier(effort="fast")
    expected = evaluate.prequential(
        FRAME, model, deadline="3d", default_label=0, share=0.1, **ROLES
    )
    shown = json.loads(result.stdout)["models"]["tracking"]
    assert shown["overdue"] == expected.overdue
    assert shown["metrics"] == pytest.approx(expected.metrics, abs=0.03)
    assert f"{expected.overdue} reports came after the deadline" in result.stderr
    assert streamshift.load("m.ssm").waiting == 73


def test_an_old_model_is_corrected_reported_and_used(run):
    FRAME.drop(columns="reported").to_csv("payments.csv", index=False)
    flags = "--target fraud --baseline 1=old --level 0.95 --save m.ssm --report page.html"
    assert "Switching pays" in run("compare", "payments.csv", *flags.split()).stdout
    assert "Coverage over time" in Path("page.html").read_text("utf-8")
    run("predict", "m.ssm", "payments.csv", "--output", "out.csv")
    assert set(pd.read_csv("out.csv", dtype=str)["set"]) == {"0", "1", "0|1"}


def test_intervals_and_flags_reach_the_files(run):
    FRAME[["amount", "fraud"]].to_csv("payments.csv", index=False)
    flags = "--target amount --level 0.9 --save m.ssm --predictions p.csv --effort FAST"
    run("compare", "payments.csv", *flags.split())
    run("predict", "m.ssm", "payments.csv", "--output", "out.csv")
    for path, prefix in ("p.csv", "tracking_"), ("out.csv", ""):
        lower, upper = pd.read_csv(path)[[f"{prefix}lower", f"{prefix}upper"]].to_numpy().T
        assert FRAME["amount"].between(lower, upper).mean() == pytest.approx(0.9, abs=0.04)
    alerts = imbalance.AlertBudget(tracking.LinearClassifier(), 0.5)
    alerts.learn_many(FRAME[["amount"]], FRAME["fraud"])
    streamshift.save(alerts, "m.ssm")
    run("predict", "m.ssm", "payments.csv", "--output", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].mean() == pytest.approx(0.5, abs=0.1)


def test_free_text_reaches_the_model(run):
    random = np.random.default_rng(0)
    words, y = [f"word{n}x" for n in range(300)], random.random(600) < 0.5
    notes = [" ".join([*random.choice(words, 4), "refund" if each else "thanks"]) for each in y]
    pd.DataFrame({"note": notes, "angry": y}).to_csv("notes.csv", index=False)
    summary = json.loads(run("compare", "notes.csv", "--target", "angry", "--json").stdout)
    assert summary["findings"] == []
    assert summary["models"]["tracking"]["metrics"]["accuracy"] > 0.85


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--deadline 3d", "--default-label"),
        ("--deadline soon --default-label 0", "duration like"),
        ("--deadline 3d --default-label nope", "No row has the default label"),
        ("--baseline old --baseline amount", "LABEL=COLUMN"),
        ("--level 90", "such as 0.9"),
        ("--share 5", "such as 0.05"),
        ("--positive 1 --effort fast", "Leave out"),
    ],
)
def test_a_mistake_gets_a_sentence(run, flags, problem):
    FRAME.drop(columns="reported").to_csv("payments.csv", index=False)
    result = run("compare", "payments.csv", "--target", "fraud", *flags.split())
    assert (result.exit_code, problem in result.stderr) == (1, True)
