"""A later default model, with one more expert and a renamed field, opens all that is stored."""

from __future__ import annotations

import gzip
import hashlib
import pickle
import shutil
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamshift
from streamshift import _store, live, tracking
from streamshift._engine import added, layer, renamed
from streamshift._parts.numerics import softmax
from streamshift.tracking.classifier import ClassMixture
from streamshift.tracking.mixer import Mixer
from streamshift.tracking.stacker import Stacker
from tests.live.feeds import read
from tests.stored.cases import KEYED, LATER, feed, length, play
from tests.stored.test_formats import check_is_near
from tests.stored.write import KEYED_ROWS
from tests.support import answers, messy_rows

OLD = Path(__file__).with_name("format-1")
NAME = "tracking-classifier"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@layer
class Later(NamedTuple):
    """Today's fields are within `base`. The new expert repeats the last class, and comes first."""

    base: ClassMixture
    last_class: np.ndarray
    mixer: Stacker

    def _names(self):
        return ["last class", *self.base._names()]

    @property
    def refiner(self):
        return self.base.refiner

    def predict(self, row, out):
        self.base.predict(row, out)
        answers, others = self.mixer.answers[row.line()], self.base.mixer.answers[row.line()]
        for k in range(len(out)):
            answers[0, k] = self.last_class[k]
            for expert in range(len(others)):
                answers[expert + 1, k] = others[expert, k]
        self.mixer.blend(answers, out)
        softmax(out)

    def learn(self, row, y, w):
        self.mixer.learn(self.mixer.answers[row.line()], int(y), w)
        self.base.learn(row, y, w)
        for k in range(len(self.last_class)):
            self.last_class[k] = k == y


@pytest.fixture
def _later_version(monkeypatch):
    cls, today = tracking.TrackingClassifier, tracking.TrackingClassifier._build

    def build(self, sizes):
        base = today(self, sizes)
        mixer = Stacker.build([0.0, *base.mixer.prior], sizes, forgets=True)
        return Later(base, np.zeros(sizes.outputs), mixer)

    steps = (
        renamed({field: f"base.{field}" for field in ClassMixture._fields if field != "mixer"}),
        added("last_class", "base.mixer"),
    )
    monkeypatch.setattr(cls, "_build", build)
    monkeypatch.setattr(cls, "_upgrades", cls._upgrades + steps)


@pytest.mark.usefixtures("_later_version")
@pytest.mark.parametrize("path", [OLD / f"models/{NAME}.ssm", OLD / f"pickles/{NAME}.gz"])
def test_a_file_and_a_pickle_gain_the_expert_with_no_say(path):
    is_file = path.suffix == ".ssm"
    model = streamshift.load(path) if is_file else pickle.loads(gzip.decompress(path.read_bytes()))
    assert model.expert_weights["last class"] == 0
    check_is_near(play(model, length(NAME), length(NAME) + LATER), path)
    assert model.expert_weights["last class"] > 0


@pytest.mark.usefixtures("_later_version")
def test_a_keys_state_and_a_folder_go_on(tmp_path):
    template, path = KEYED[NAME](), OLD / f"states/{NAME}.state"
    events = feed(template, KEYED_ROWS, KEYED_ROWS + LATER)
    check_is_near(live.KeyedStep(template)(path.read_bytes(), events)[1], path)
    folder = shutil.copytree(OLD / "folders" / NAME, tmp_path / "copy")
    given = len(read(output := folder / "answers.jsonl"))
    live.run(folder / "events.jsonl", template, state=folder / "state", output=output)
    check_is_near(read(output)[given:], OLD / "folders" / NAME)


@pytest.mark.usefixtures("_later_version")
def test_the_clones_within_a_stack_are_upgraded_too():
    stack = streamshift.load(OLD / "models/deep-stack.ssm")
    weighted = stack._layers()[1]
    for model in weighted.model, *weighted._clones:
        assert model.expert_weights["last class"] == 0
        assert model._state.base.recent.mass[0] > 100


def test_a_new_expert_of_a_regressor_has_no_say_and_is_judged_on_the_blend():
    saved = {"weights": np.array([0.25, 0.75]), "answers": np.array([[[4.0], [8.0]]])}
    moved = Mixer._rearranged(None, saved, np.array([1, -1, 0]))
    assert moved["weights"] == pytest.approx([0.75, 0, 0.25])
    assert moved["answers"].ravel().tolist() == [8, 7, 4]


def test_a_later_version_of_a_class_is_refused_as_such(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(tracking.LinearRegressor, "_upgrades", (added(),) * 8)
        streamshift.save(tracking.LinearRegressor(), tmp_path / "model.ssm")
    with pytest.raises(ValueError, match=r"version 9 of LinearRegressor.*Upgrade"):
        streamshift.load(tmp_path / "model.ssm")


@settings(max_examples=120)
@given(
    name=st.sampled_from(["tracking-classifier", "tracking-regressor"]),
    place=st.floats(0, 1, exclude_max=True),
    byte=st.sampled_from(b"\x00\x7f\xff0129-"),
)
def test_a_forged_file_of_format_1_is_refused_or_runs(name, place, byte):
    content = (Path(__file__).parent / "format-1" / "models" / f"{name}.ssm").read_bytes()
    signature, rest = content.split(b"\n", 1)
    body = bytearray(zlib.decompress(rest[32:]))
    body[int(place**3 * len(body))] = byte  # mostly among the names and the shapes
    packed = zlib.compress(body, 1)
    try:
        model = _store.from_bytes(signature + b"\n" + hashlib.sha256(packed).digest() + packed)
    except ValueError:
        return
    assert len(answers(model, messy_rows(model, 40))) == 40


@pytest.mark.parametrize(("added", "ring"), [(2, [0, 1, 9]), (3, [0, 1, 2]), (7, [6, 4, 5])])
def test_the_old_ring_of_neighbors_keeps_its_rows_in_order(added, ring):
    fields = "memory.outputs", "memory.values", "memory.weights"
    arrays = {field: np.array(ring) for field in fields}
    arrays |= {"points": np.array([ring, ring]), "memory.added": np.array([added])}
    snapshot = {"arrays": {f"experts.neighbors.{field}": each for field, each in arrays.items()}}
    tracking.TrackingClassifier._upgrades[2](snapshot, {})
    *labels, points, count = snapshot["arrays"].values()
    for line in *labels, *points:
        assert line[: count[0]].tolist() == list(range(added))[-3:]
