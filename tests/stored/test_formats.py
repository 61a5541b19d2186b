"""Whatever a release stored opens whole, and goes on as it would have."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import streamshift
from streamshift import _store, live, tracking
from streamshift._engine import Saved, describe, is_ours
from tests.live.feeds import read
from tests.stored.cases import KEYED, LATER, MODELS, feed, length, play
from tests.stored.write import KEYED_ROWS, resume
from tests.support import public_classes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def stored(pattern):
    paths = sorted(Path(__file__).parent.glob(f"format-*/{pattern}"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parts[-3]}/{path.stem}")


def flat(value):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for name, item in items for leaf in (name, *flat(item))]
    return [value]


def check_is_near(answers, path):
    """An upgrade has added experts. They have no say at first, and gain little in a few rows."""
    expected = json.loads(path.with_suffix(".json").read_text())
    assert flat(answers[0]) == pytest.approx(flat(expected[0]), abs=1e-6)
    new, old = (
        np.array([n for n in flat(each) if type(n) is float]) for each in (answers, expected)
    )
    assert np.abs(new - old).mean() < 0.2 * old.std()


def check(answers, path):
    if path.parts[-3] == "format-1" and path.stem.startswith(("tracking", "converging", "deep")):
        return check_is_near(answers, path)
    expected = json.loads(path.with_suffix(".json").read_text())
    expected = [each for each in expected if "error" not in each]  # such labels now wait for a row
    # The last bits may differ between machines.
    assert flat(answers) == [
        pytest.approx(leaf, rel=1e-5, abs=1e-8) if type(leaf) is float else leaf
        for leaf in flat(expected)
    ]


def check_later_rows(model, path):
    start = length(path.stem)
    twin = pickle.loads(pickle.dumps(model))  # a model that was upgraded is stored as today's
    given = play(model, start, start + LATER)
    if isinstance(model, tracking.TD):  # format 1 learnt late rewards out of their rows' order
        expected = np.array(json.loads(path.with_suffix(".json").read_text()))
        assert given[0] == pytest.approx(expected[0], rel=1e-5)
        assert np.array(given) == pytest.approx(expected, rel=0.05)
    else:
        check(given, path)
    assert play(twin, start, start + LATER) == given


@stored("models/*.ssm")
def test_a_model_file_goes_on(path):
    check_later_rows(streamshift.load(path), path)


@stored("pickles/*.gz")
def test_a_pickle_goes_on(path):
    check_later_rows(pickle.loads(gzip.decompress(path.read_bytes())), path)


@stored("states/*.state")
def test_a_keys_state_goes_on_under_the_old_step_and_a_new_one(path):
    template = KEYED[path.stem]()
    old_step = pickle.loads(gzip.decompress(path.with_suffix(".step").read_bytes()))
    for step in old_step, live.KeyedStep(template):
        for _ in range(2):  # the second time, it is put into a model that has been used
            check(step(path.read_bytes(), feed(template, KEYED_ROWS, KEYED_ROWS + LATER))[1], path)


@stored("folders/*/")
def test_a_state_folder_goes_on_under_the_same_command(path, tmp_path):
    folder = shutil.copytree(path, tmp_path / "copy")
    given = len(read(folder / "answers.jsonl"))
    assert live.read_model(folder / "state", "a")._space.pending.events
    answers = resume(path.stem, folder)
    check(answers[given:], path)
    assert resume(path.stem, folder) == answers


def test_the_present_format_is_stored():
    folder = Path(__file__).parent / f"format-{_store.FORMAT}"
    assert {path.stem for path in folder.glob("models/*.ssm")} == set(MODELS)


def test_each_class_has_a_stored_case():
    def classes(model):
        arguments = describe(model)[1].values()
        return {type(model)}.union(
            *(classes(each) for each in arguments if isinstance(each, Saved))
        )

    covered = set().union(*(classes(make()) for make in MODELS.values()))
    assert covered == set(public_classes(Saved)) - {
        live.KeyedStep,
        tracking.Sarsa,
        tracking.TileCoder,
    }
    assert all(is_ours(make()) for make in MODELS.values())
