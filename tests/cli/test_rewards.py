import json
from pathlib import Path

import pytest

import streamshift
from tests.tracking.test_episodes import interleaved, minutes, trips


def test_a_log_of_rewards_is_compared_and_its_model_saved(run):
    interleaved(trips(700), 20).drop(columns="done").to_csv("log.csv", index=False)
    words = "compare log.csv --reward reward --episode episode --discount 0.5"
    result = run(*words.split(), "--json", "--save", "td.ssm", "--report", "page.html")
    printed = json.loads(result.stdout)
    assert (printed["metric"], printed["scored"], printed["beats_baselines"]) == ("mse", 2100, True)
    assert minutes(streamshift.load("td.ssm")) == pytest.approx([15.75, 21.5, 3], rel=0.01)
    assert "discounted return" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target reward --episode episode", "go with --reward"),
        ("--reward reward --balanced", "models of its own"),
        ("--reward reward --ignore episode --ignore done", "no episode ended"),
    ],
)
def test_mistakes(run, words, message):
    trips(30).to_csv("log.csv", index=False)
    result = run("compare", "log.csv", *words.split())
    assert (result.exit_code, message in " ".join(result.stderr.split())) == (1, True)


def test_empty_rewards_are_counted_and_explained(run):
    log = trips(30)
    log.assign(reward=log["reward"].mask(log.index < 4)).to_csv("log.csv", index=False)
    result = run("compare", "log.csv", "--reward", "reward", "--episode", "episode")
    assert "'reward' is empty in 4 rows" in result.stderr
