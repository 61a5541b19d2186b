"""The manual's custom learner, in a file outside the package."""

import importlib
import json
import re
import sys
from pathlib import Path

import pytest

import streamshift
from streamshift import custom, live, tracking

PAGE = Path(__file__).parents[1] / "docs" / "custom.md"


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("theirs")
    (folder / "their_learner.py").write_text(
        re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S)[0]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.chdir(folder)
        return importlib.import_module("their_learner")


def test_it_runs_compiled_in_a_stack_and_goes_on_once_loaded(theirs, tmp_path):
    model = theirs.model
    model.learn_one({"km": 20}, None, event_id=1)
    streamshift.save(model, tmp_path / "model.ssm")
    loaded = streamshift.load(tmp_path / "model.ssm")
    for each in model, loaded:
        each.learn_one(None, 70.0, event_id=1)
    assert loaded._is_compiled
    assert loaded.model.predict_one({"km": 20}) == model.model.predict_one({"km": 20})
    assert loaded.model.predict_one({"km": 20}) == pytest.approx(70, abs=0.1)


def test_loading_imports_nothing_and_says_what_to_import(theirs, tmp_path, monkeypatch):
    streamshift.save(theirs.model, tmp_path / "model.ssm")
    monkeypatch.syspath_prepend(Path(theirs.__file__).parent)
    monkeypatch.delitem(sys.modules, "their_learner")
    with pytest.raises(ValueError, match=r"custom 'PassiveAggressive'\. Import 'their_learner'"):
        streamshift.load(tmp_path / "model.ssm")
    assert "their_learner" not in sys.modules


def test_a_class_that_could_not_be_found_again_is_not_saved(tmp_path):
    class Local(custom.Wrapper):
        def _build(self, sizes):
            return self._base()

    with pytest.raises(TypeError, match="at the top of a module"):
        streamshift.save(Local(tracking.LinearRegressor()), tmp_path / "model.ssm")


def test_a_feed_goes_on_under_a_custom_template(theirs, tmp_path):
    feed, answers = tmp_path / "events.jsonl", tmp_path / "answers.jsonl"
    for number in range(2):
        with feed.open("a") as file:
            print(json.dumps({"id": number, "x": {"km": 3}, "y": 10}), file=file)
        live.run(feed, theirs.PassiveAggressive(), state=tmp_path / "state", output=answers)
    given = [json.loads(line)["prediction"] for line in answers.read_text().splitlines()]
    assert given == pytest.approx([0, 9])
