import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamshift
from streamshift._studies import adaptation
from streamshift._studies.adaptation import METHODS
from streamshift.cli.adapt import MethodName


def clinic(seed, rows=300):
    random = np.random.default_rng(seed)
    ill = random.random(rows) < 0.5
    return pd.DataFrame(
        {
            "fever": 37 + 1.5 * ill + random.normal(0, 0.5, rows),
            "age": random.integers(20, 80, rows),
            "ward": random.choice(["east", "west"], rows),
            "ill": np.where(ill, "yes", "no"),
        }
    )


@pytest.fixture
def adapt(run):
    """Adapt from a clinic with Celsius to, by default, one with Fahrenheit."""

    def command(*words, change=lambda frame: frame, source=lambda frame: frame, target="ill"):
        source(clinic(0)).to_csv("old.csv", index=False)
        new = clinic(1).assign(fever=lambda frame: 32 + 1.8 * frame.fever)
        change(new).to_csv("new.csv", index=False)
        return run("adapt", "old.csv", "new.csv", "--target", target, *words)

    return command


def test_the_command_offers_every_method():
    assert [*MethodName] == [*METHODS]


def test_it_says_what_moved_and_scores_every_method(adapt):
    summary = json.loads(adapt("--json").stdout)
    assert [each["feature"] for each in summary["features"] if each["moved"]] == ["fever"]
    assert summary["overlap"] < 0.1
    assert (summary["method"], summary["corrections"]) == ("auto", ["scaling"])
    assert summary["scores"]["auto"]["value"] > 0.88
    assert [*summary["scores"]] == [*METHODS]
    assert summary["scores"]["none"]["value"] < 0.6
    assert summary["scores"]["scaling"]["value"] > 0.88


def test_the_targets_labels_never_sway_a_prediction(adapt):
    files = []
    for change in (
        lambda frame: frame,
        lambda frame: frame.assign(ill="yes"),
        lambda frame: frame.assign(ill=None),
        lambda frame: frame.drop(columns="ill"),
    ):
        result = adapt("--method", "weighting", "--predictions", "out.csv", change=change)
        files.append(Path("out.csv").read_text())
    assert len(set(files)) == 1
    assert len(files[0].splitlines()) == 301
    assert "no labels" in result.stdout
    assert "no method can be trusted" in result.stdout


def test_the_order_and_case_of_columns_make_no_difference(adapt):
    def respell(frame):
        return frame.iloc[:, ::-1].rename(columns=str.upper)

    assert (
        adapt("--method", "scaling", change=respell).stdout == adapt("--method", "scaling").stdout
    )


def test_unshared_columns_are_named_and_options_may_name_them(adapt):
    def change(frame):
        return frame.drop(columns="age").assign(pulse=70, id=range(300))

    result = adapt("--method", "none", "--ignore", "id", change=change)
    assert "only in the source are left out: 'age'" in result.stderr
    assert "only in the target are left out: 'pulse'." in result.stderr


def test_an_id_and_a_row_number_are_left_out(adapt):
    def named(frame):
        return frame.assign(id=[f"p{fever}" for fever in frame.fever])

    result = adapt("--method", "scaling", source=named, change=named)
    assert "'id' has a new value in nearly every row, so it is left out" in result.stderr
    assert result.stdout == adapt("--method", "scaling").stdout
    assert "counts the rows" not in result.stderr

    result = adapt(
        "--method", "none", source=pd.DataFrame.reset_index, change=pd.DataFrame.reset_index
    )
    assert "'index' counts the rows, so it is left out" in result.stderr


def test_many_classes_with_many_categories_are_refused(adapt):
    def crowded(frame):
        rows = np.arange(30_000)
        return pd.DataFrame({"ward": rows // 2, "ill": rows % 900}).map("v{}".format)

    result = adapt(source=crowded, change=crowded)
    assert "too much memory. Leave out columns such as 'ward'" in result.stderr


def test_a_costly_method_learns_fewer_rows_of_a_wide_file(adapt, monkeypatch):
    monkeypatch.setattr(adaptation, "_MAX_WORK", 100 * 4**2)
    assert "a random 100 rows" in adapt("--method", "coral").stderr
    assert "a random" not in adapt("--method", "scaling").stderr


def test_predictions_stay_text_in_a_spreadsheet(adapt):
    def rename(frame):
        return frame.replace({"yes": "=1+1", "no": "@home"})

    adapt("--method", "scaling", "--predictions", "out.csv", source=rename, change=rename)
    assert {*pd.read_csv("out.csv").prediction} == {"'=1+1", "'@home"}


def test_a_category_is_summed_up_by_what_changed(adapt):
    def change(frame):
        return frame.assign(ward=frame.ward.mask(frame.index < 90, "north"))

    features = json.loads(adapt("--method", "none", "--json", change=change).stdout)["features"]
    assert (features[1]["source"], features[1]["target"]) == ("0% 'north'", "30% 'north'")


def test_one_class_in_two_spellings_is_one(adapt):
    def respell(frame):
        return frame.assign(ill=frame.ill.mask(frame.index < 9, frame.ill.str.title()))

    def shout(frame):
        return frame.assign(ill=frame.ill.str.upper(), ward=frame.ward.str.title())

    result = adapt("--method", "scaling", source=respell, change=shout)
    assert result.stdout == adapt("--method", "scaling").stdout


def test_files_that_are_alike_are_not_adapted(adapt):
    result = adapt(change=lambda frame: clinic(1).drop(columns="ill"))
    assert "0 of 3 features moved" in result.stdout
    assert "The method is none" in result.stdout


def test_a_quantity_is_scored_by_its_error(adapt):
    result = adapt("--method", "weighting", target="fever", change=lambda frame: clinic(1))
    assert "MAE" in result.stdout
    assert float(result.stdout.split("no adaptation")[1].split()[0]) < 0.6


def test_a_lone_target_row_is_predicted(adapt):
    result = adapt("--predictions", "out.csv", change=lambda frame: frame[:1].drop(columns="ill"))
    assert "too few rows" in result.stdout
    assert len(pd.read_csv("out.csv")) == 1


def test_the_report_keeps_a_columns_name_as_text(adapt):
    def rename(frame):
        return frame.rename(columns={"fever": "<b>$fever"})

    adapt("--method", "scaling", "--report", "page.html", change=rename, source=rename)
    page = Path("page.html").read_text()
    assert "Where &lt;b&gt;$fever lies" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("words", "keywords", "message"),
    [
        ([], {"target": "sick"}, "old.csv: There is no column 'sick'"),
        (["--ignore", "height"], {}, "no column 'height'"),
        ([], {"change": lambda frame: frame.add_prefix("x")}, "share no features"),
        (
            [],
            {"change": lambda frame: frame.assign(ward=1)},
            "categories in the source, but numbers",
        ),
        ([], {"change": lambda frame: frame.assign(ill=1)}, "Column 'ill' holds"),
        ([], {"source": lambda frame: frame.assign(ill=None)}, "no values in the source"),
        (["--task", "regression"], {}, "'ill' holds text such as"),
        ([], {"source": lambda frame: frame.assign(ill="2024-01-31")}, "'ill' holds dates"),
        (["--method", "lda"], {"target": "fever"}, "needs classes"),
        (
            ["--method", "lda"],
            {"change": lambda frame: frame.assign(ward=[f"w{t}" for t in range(300)])},
            "such as 'ward' with --ignore",
        ),
        (["--predictions", "new.csv"], {}, "would overwrite the input"),
        (["--labeled", "few.csv", "--save", "few.csv"], {}, "would overwrite the input"),
        (
            ["--labeled", "new.csv"],
            {"change": lambda frame: frame.drop(columns="ill")},
            "new.csv: There is no column 'ill'",
        ),
    ],
)
def test_a_mistake_is_explained(adapt, words, keywords, message):
    result = adapt(*words, **keywords)
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize("names", [("old", "new"), (2016, 2017), ([2014, 2015] * 150, 2016)])
def test_a_column_that_only_names_the_file_is_left_out(adapt, names):
    def unlabeled(frame):
        return clinic(1).drop(columns="ill")

    result = adapt(
        source=lambda frame: frame.assign(site=names[0]),
        change=lambda frame: unlabeled(frame).assign(site=names[1]),
    )
    assert "only tell which file a row is from, so they are left out: 'site'" in result.stderr
    assert result.stdout == adapt(change=unlabeled).stdout


def test_the_saved_model_answers_rows_as_the_target_spells_them(adapt):
    def respell(frame):
        return (
            frame.assign(ward=frame.ward.str.upper()).drop(columns="ill").rename(columns=str.title)
        )

    def by_ward(frame):
        return frame.assign(ward=frame.ward.mask(frame.index < 150, frame.ill + " ward"))

    adapt(
        *("--save", "new.ssm", "--predictions", "out.csv"),
        source=by_ward,
        change=lambda frame: respell(by_ward(frame)),
    )
    model, rows = streamshift.load("new.ssm"), pd.read_csv("new.csv")
    assert model.predict_many(rows).tolist() == pd.read_csv("out.csv").prediction.tolist()
    assert {*rows.Ward} == {category for _, category in model._space.features.keys} - {None}


def test_a_few_labels_teach_what_no_method_can_see_and_are_not_scored(adapt):
    def reversed_rule(frame):
        return clinic(1).replace({"yes": "no", "no": "yes"})

    reversed_rule(None)[:40].rename(columns=str.upper).iloc[:, ::-1].to_csv("few.csv", index=False)
    words = "--method", "auto", "--labeled", "few.csv", "--predictions", "out.csv", "--json"
    scores = json.loads(adapt(*words, change=reversed_rule).stdout)["scores"]
    assert scores["source-only"]["value"] < 0.2 < 0.8 < scores["auto"]["value"]
    right = pd.read_csv("out.csv").prediction == reversed_rule(None).ill
    assert scores["auto"]["value"] == pytest.approx(right[40:].mean())


def test_compare_replays_the_move_with_no_labels_and_with_a_budget(adapt, run):
    adapt("--method", "none", change=lambda frame: frame.assign(ill=frame.ill.str.upper()))
    words = "compare", "new.csv", "--source", "old.csv", "--target", "ill"
    models = json.loads(run(*words, "--budget", 0.1, "--json").stdout)["models"]
    accuracy = {name: each["metrics"]["accuracy"] for name, each in models.items()}
    assert accuracy["frozen"] < 0.6 < 0.8 < min(accuracy["adapted"], accuracy["adapted + budget"])
    assert models["frozen"]["labels_spent"] == models["adapted"]["labels_spent"] == 0
    assert 20 < models["unadapted + budget"]["labels_spent"] <= 40
    assert "Leave out --balanced" in run(*words, "--balanced").stderr
