import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamshift
from streamshift import evaluate
from streamshift.cli.console import printable


@pytest.fixture
def frame(run):
    random = np.random.default_rng(0)
    kg = random.normal(10, 2, 400).round(2)
    frame = pd.DataFrame(
        {
            "sent": pd.date_range("2024-01-01", periods=400, freq="h"),
            "kg": kg,
            "zip": random.integers(1000, 1004, 400),
            "late": np.where((kg > 10) == (np.arange(400) < 200), "yes", "no"),
        }
    )
    frame.to_csv("parcels.csv", index=False)
    return frame


def compare(run, *flags):
    return run("compare", "parcels.csv", "--target", "late", *flags)


def test_the_table_goes_to_stdout_and_what_was_inferred_to_stderr(run, frame):
    result = compare(run)
    assert result.exit_code == 0
    assert result.stdout == f"{evaluate.compare(frame, target='late')}\n"
    for inferred in "task is classification", "time is 'sent'", "Numbers: 'kg', 'zip'":
        assert inferred in result.stderr


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("--delay 20 --seed 3 --label-rate 0.5", {"delay": 20, "seed": 3, "label_rate": 0.5}),
        ("--delay 5h --time SENT", {"delay": "5h"}),
        ("--key zip", {"key": "zip"}),
        ("--ignore sent,zip", {"ignore": ["sent", "zip"]}),
        ("--ignore sent --categorical zip", {"ignore": "sent", "categorical": "zip"}),
        ("--target zip --task regression", {"target": "zip", "task": "regression"}),
    ],
)
def test_flags_mean_what_the_keywords_mean(run, frame, flags, arguments):
    printed = json.loads(compare(run, "--json", *flags.split()).stdout)
    duel = evaluate.compare(frame, **{"target": "late"} | arguments)
    assert printed["verdict"] == duel.verdict
    assert {name: model["metrics"] for name, model in printed["models"].items()} == {
        name: result.metrics for name, result in duel.results.items()
    }


def test_a_second_date_is_said_to_be_a_feature_unless_it_is_the_delay(run, frame):
    frame.assign(arrived=frame["sent"] + pd.Timedelta("9h")).to_csv("parcels.csv", index=False)
    assert "hour of 'sent', 'arrived' are features" in compare(run).stderr
    assert "are features" not in compare(run, "--time", "sent", "--delay", "arrived").stderr


@pytest.mark.parametrize("slip", ["YES", "yes.", "\uff59\uff45\uff53"])
def test_a_class_that_is_typed_in_two_ways_is_one(run, frame, slip):
    expected = compare(run).stdout
    frame.loc[(frame["late"] == "yes") & (frame.index % 3 == 0), "late"] = slip
    frame.to_csv("parcels.csv", index=False)
    result = compare(run)
    assert result.stdout == expected
    assert f"such as '{slip}' are read as 'yes'" in result.stderr


def test_a_file_as_a_spreadsheet_saves_it(run, frame):
    expected = compare(run).stdout
    text = frame.rename(columns={"zip": "zip é"}).to_csv(index=False, sep=";", decimal=",")
    Path("parcels.csv").write_text(f"Parcels of 2024\n{text}", "cp1252")
    flags = ["--skip", 1, "--decimal", ",", "--encoding", "cp1252"]
    assert compare(run, *flags).stdout == expected
    assert compare(run, *flags[4:]).stdout == expected
    assert "--encoding" in compare(run).stderr


def test_predictions_and_the_model_are_written(run, frame):
    frame["late"] = frame["late"].map({"yes": "=1+1", "no": "-1"}).mask(frame.index == 5)
    frame.to_csv("parcels.csv", index=False)
    result = compare(run, "--predictions", "out.csv", "--save", "model.ssm")
    assert "no label are not scored: 1 of 400" in result.stderr
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert list(rows[0]) == ["row", "label", "tracking", "converging", "no-change"]
    assert (len(rows), rows[0]["tracking"], rows[5]["label"]) == (400, "", "")
    assert {row["tracking"] for row in rows[1:]} == {"'=1+1", "-1"}
    assert streamshift.load("model.ssm").predict_one({"kg": 6.0}) == "=1+1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target weight", "'sent', 'kg', 'zip', 'late'"),
        ("--target sent", "holds dates"),
        ("--task regression", "classifier"),
        ("--delay soon", "90min"),
        ("--delay -3", "negative"),
        ("--delay nan", "delay must be"),
        ("--label-rate 2", "--label-rate"),
        ("--budget 5", "such as 0.05"),
        ("--target kg --self-training", "needs classes"),
        ("--target kg --balanced", "needs classes"),
        ("--positive maybe", "holds 'no', 'yes'"),
        ("--positive yes --balanced", "Leave out"),
        ("--time kg --delay 2h", "both be numbers"),
        ("--key zip --save model.ssm", "--key makes many"),
        ("--save nowhere/model.ssm", "cannot be written"),
        ("--predictions parcels.csv", "overwrite the input"),
        ("--predictions out --save out", "overwrite --predictions"),
        ("--predictions .", "is a folder"),
    ],
)
def test_a_mistake_gets_a_sentence(run, frame, flags, message):
    result = compare(run, *flags.split())
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["parcels.csv"]


def test_a_missing_file_and_an_empty_target(run):
    assert "No such file or directory: parcels.csv" in compare(run).stderr
    Path("parcels.csv").write_text("kg,late\n1,\n2,\n")
    assert "has no values" in compare(run).stderr


@pytest.mark.parametrize(
    "flags", [[], ["--json"], ["--positive", "maybe"], ["--key", "none"], ["--task", "regression"]]
)
def test_control_characters_do_not_reach_the_terminal(run, rare, flags):
    noise = "é\a\x08\x1b]0;\x9b\u202e"
    rare["late"] += noise
    rare.rename(columns={"kg": f"kg{noise}"}).to_csv("parcels.csv", index=False)
    result = compare(run, *flags)
    assert r"kgé\x07\x08\x1b]0;\x9b\u202e" in result.stderr
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    assert printable("é\x1b[2J\x9b\n") == "é\\x1b[2J\\x9b\n"


def test_labels_stay_text_in_a_spreadsheet(run):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "=A1", "-1+1", "\uff1d1+1"]
    harmless = ["a=1", "a;=1", "a\t=1", 'a",=1', "-1", "-1.5", "+", "-", "+/-", "+5%"]
    labels = formulas + harmless
    Path("rows.jsonl").write_text("".join(json.dumps({"a": 1, "y": y}) + "\n" for y in labels * 2))
    assert run("compare", "rows.jsonl", "--target", "y", "--predictions", "out.csv").exit_code == 0
    written = pd.read_csv("out.csv", dtype=str)
    expected = [*(f"'{each}" for each in formulas), *harmless]
    assert written["label"].tolist() == expected * 2
    assert set(written["no-change"][1:]) == set(expected)


@pytest.mark.parametrize(
    ("name", "flags", "task"),
    [
        ("AirQualityUCI.csv", "--target CO(GT) --decimal , --na -200", "regression"),
        ("pollution.csv", "--target pm2.5", "regression"),
        ("Steel_industry_data.csv", "--target Load_Type", "classification"),
        ("elecNormNew.arff", "--target class", "classification"),
    ],
)
def test_published_files(run, data, name, flags, task):
    printed = json.loads(run("compare", data / "awkward" / name, "--json", *flags.split()).stdout)
    assert printed["task"] == task
    assert printed["scored"] > 250


def test_the_installed_command_prints_only_json_on_stdout(frame):
    command = [Path(sys.executable).with_name("streamshift"), "compare", "parcels.csv"]
    done = subprocess.run([*command, "--target", "late", "--json"], capture_output=True, check=True)
    assert 0.5 < json.loads(done.stdout)["models"]["tracking"]["metrics"]["accuracy"] < 1


def test_a_budget_sets_querying_against_random(run, frame):
    result = compare(run, "--budget", 0.2, "--self-training", "--json", "--report", "page.html")
    printed = json.loads(result.stdout)
    spent = {name: model.get("labels_spent") for name, model in printed["models"].items()}
    assert spent == dict.fromkeys(["tracking", "converging", "no-change"]) | {
        name: pytest.approx(83, abs=7) for name in ("querying", "random", "self-training")
    }
    assert "querying" in printed["verdict"]
    assert "random" in printed["verdict"]
    assert "against labels spent" in Path("page.html").read_text("utf-8")


@pytest.fixture
def rare(frame):
    frame["late"] = np.where(frame["kg"] > 13, "Yes", "no")
    frame.to_csv("parcels.csv", index=False)
    return frame


def test_a_rare_class_leads_to_the_flag_that_helps(run, rare):
    plain = compare(run)
    assert plain.stdout.split()[:3] == ["model", "balanced", "accuracy"]
    assert "The class 'Yes' has" in plain.stderr
    assert "--balanced adds" in plain.stderr
    helped = compare(run, "--balanced", "--json", "--save", "model.ssm")
    printed = json.loads(helped.stdout)
    assert "--balanced" not in helped.stderr
    assert list(printed["models"]) == ["balanced", "tracking", "converging", "no-change"]
    assert (printed["metric"], printed["positive"]) == ("balanced_accuracy", "Yes")
    assert streamshift.load("model.ssm").seen == rare["late"].value_counts().to_dict()


@pytest.mark.parametrize(
    ("yes", "no", "typed"), [("Yes", "no", "YES"), (1.0, 0.0, "1"), (True, False, "true")]
)
def test_positives_alone(run, rare, yes, no, typed):
    expected = evaluate.compare(rare, target="late", positive="Yes", label_rate=0.5)
    rare["late"] = np.where(rare["late"] == "Yes", yes, no)
    rare.to_csv("parcels.csv", index=False)
    result = compare(run, "--positive", typed, "--label-rate", 0.5)
    assert result.stdout == f"{expected}\n"
    assert "of the recent rows are positive" in result.stderr
    assert f"own labels, {(rare['late'] == yes).mean():.1%} of its rows" in result.stderr


def test_a_file_of_reports_and_empty_cells(run, rare):
    rare["late"] = rare["late"].replace("no", None)
    rare.to_csv("parcels.csv", index=False)
    result = compare(run, "--positive", "Yes", "--predictions", "out.csv")
    assert "No row is known to be negative" in result.stderr
    assert "undefined" in result.stdout
    assert set(pd.read_csv("out.csv")["positive-only"]) == {False, True}


def test_the_report_marks_and_names_a_shift(run):
    random = np.random.default_rng(0)
    kg = random.normal(10, 2, 2000) + 3 * (np.arange(2000) >= 1200)
    sent = pd.date_range("2024-01-01", periods=2000, freq="10min")
    frame = pd.DataFrame({"sent": sent, "<kg>": kg, "km": random.random(2000), "late": kg > 11})
    frame.to_csv("parcels.csv", index=False)
    (alarm,) = json.loads(compare(run, "--json", "--report", "page.html").stdout)["alarms"]
    assert (1200 < alarm["row"] < 1350, alarm["features"]) == (True, ["<kg>"])
    assert f"&lt;kg&gt;</th><td>{alarm['row']:,}" in Path("page.html").read_text("utf-8")
    rows = [(x, x.pop("late")) for x in frame.to_dict("records")]
    duel = evaluate.compare(rows, time="sent")
    assert duel.plot().axes[0].lines[-1].get_xdata().tolist() == [alarm["row"]]


@pytest.mark.parametrize(("flag", "start"), [("--predictions", b"row,"), ("--report", b"<!doc")])
def test_an_output_keeps_its_mode_and_may_be_a_pipe(run, frame, flag, start):
    Path("out").touch()
    Path("out").chmod(0o640)
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        piped = pool.submit(Path("pipe").read_bytes)
        assert [compare(run, flag, name).exit_code for name in ("pipe", "out")] == [0, 0]
    assert piped.result() == Path("out").read_bytes()
    assert piped.result().startswith(start)
    assert (Path("out").stat().st_mode & 0o777, Path("pipe").is_fifo()) == (0o640, True)


@pytest.mark.parametrize(
    ("flag", "name", "right"),
    [
        ("--predictions", "out.XLSX", ".csv"),
        ("--predictions", "out.csv.gz", ".csv"),
        ("--report", "out.pdf", ".html"),
        ("--report", "out.csv", ".html"),
    ],
)
def test_an_output_is_not_written_under_another_formats_name(run, frame, flag, name, right):
    result = compare(run, flag, name)
    assert (result.exit_code, f"End the name in {right}." in result.stderr) == (1, True)
    assert not Path(name).exists()


def test_rows_that_came_before_any_label_are_counted_aloud(run, frame):
    assert "150 of the 400 scored rows came before" in compare(run, "--delay", 150).stderr
    assert "came before" not in compare(run, "--delay", 150, "--warmup", 150).stderr
    assert "came before" not in compare(run).stderr


@pytest.mark.parametrize("flags", ["", "--positive 1", "--deadline 9 --default-label no"])
def test_a_target_of_dates_is_refused_as_such(run, flags):
    days = pd.date_range("2024-01-01", periods=1200)
    pd.DataFrame({"kg": np.arange(1200) % 7, "back": days}).to_csv("parcels.csv", index=False)
    result = run("compare", "parcels.csv", "--target", "back", *flags.split())
    assert "The target 'back' holds dates" in result.stderr


def test_the_list_of_commands_has_whole_sentences(run):
    assert "..." not in run("--help").stdout.partition("Commands:")[2]
