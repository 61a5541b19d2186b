import datetime
import functools
import io
import json
import os
import pickle
import stat
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import streamshift
from streamshift import _store, tracking
from streamshift._engine import from_archive, to_archive
from tests.stored.cases import MODELS
from tests.support import answer, answers, messy_rows, numbers_in, state_of

FOLDERS = Path(__file__).with_name("models")
HEAD = len(b"streamshift model 1\n")


@functools.cache
def model_file():
    model = tracking.TrackingRegressor()
    answers(model, messy_rows(model, 30))
    with tempfile.TemporaryDirectory() as folder:
        streamshift.save(model, Path(folder, "model.ssm"))
        return Path(folder, "model.ssm").read_bytes()


def load(content, folder):
    (folder / "other.ssm").write_bytes(content)
    return streamshift.load(folder / "other.ssm")


def forged(saved, change):
    """Alter the body, and give the file the checksum that fits."""
    return saved[:HEAD] + zstandard.compress(change(zstandard.decompress(saved[HEAD:])))


def test_names_labels_and_ids_of_all_plain_kinds_come_back(tmp_path):
    model = tracking.LinearClassifier(tracking.IDBD(0.5), intercept=False, max_pending=9)
    x = {"é\n\udc80": 1.0, 3: "text", (1, ("a", None)): 2.0, np.int64(7): True, 0.5: 1}
    for label in "a", 2, True, 2.5, ("a", 1):
        model.learn_one(x, label)
        model.learn_one(x, None, event_id=label)
    streamshift.save(model, tmp_path / "model.ssm")
    loaded = streamshift.load(str(tmp_path / "model.ssm"))
    assert repr(loaded) == repr(model)
    assert loaded.predict_proba_one(x) == model.predict_proba_one(x)
    assert list(map(type, loaded.classes)) == list(map(type, model.classes))
    assert loaded._space.pending.events.keys() == model._space.pending.events.keys()


def test_an_untrained_model_comes_back(tmp_path):
    streamshift.save(tracking.TrackingClassifier(seed=4), tmp_path / "model.ssm")
    loaded = streamshift.load(tmp_path / "model.ssm")
    assert state_of(loaded) == state_of(tracking.TrackingClassifier(seed=4))


def test_a_young_model_is_a_few_kilobytes(tmp_path):
    model = tracking.TrackingClassifier()
    answers(model, messy_rows(model, 10))
    streamshift.save(model, tmp_path / "model.ssm")
    assert (tmp_path / "model.ssm").stat().st_size < 9000


def test_a_key_that_a_file_cannot_hold_points_to_pickle(tmp_path):
    model = tracking.LinearClassifier()
    model.learn_one({datetime.date(2024, 1, 1): 1.0}, True)
    with pytest.raises(TypeError, match=r"date.*pickle"):
        streamshift.save(model, tmp_path / "model.ssm")
    assert pickle.loads(pickle.dumps(model)).weights == model.weights


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.ssm").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.ssm"):
        streamshift.save(tracking.LinearClassifier(), tmp_path / "model.ssm")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_cut_off_altered_foreign_and_newer_files_are_named_as_such(tmp_path):
    saved = model_file()
    flipped = saved[:200] + bytes([saved[200] ^ 1]) + saved[201:]
    for content, message in [
        (saved[:-1], "cut off or altered"),
        (saved[:HEAD], "cut off or altered"),
        (saved + b"\0", "cut off or altered"),
        (flipped, "cut off or altered"),
        (b"", "not a model file"),
        (pickle.dumps(tracking.LinearClassifier()), "not a model file"),
        (saved.replace(b"model 2\n", b"model 99\n"), "newer.*Upgrade"),
        (forged(saved, lambda body: body.replace(b"tracking.Tr", b"os.system.T")), "os.system"),
        (forged(saved, lambda body: b"\x90"), "no model"),
    ]:
        with pytest.raises(ValueError, match=message):
            load(content, tmp_path)


@pytest.mark.parametrize(
    "path", ["experts.forest.trees.links", "experts.columns.slots", "experts.kalman.used"]
)
def test_an_index_out_of_bounds_is_refused(path, tmp_path):
    model = tracking.TrackingRegressor()
    answers(model, messy_rows(model, 30))
    model._session.arrays()[path].flat[0] = 30_000
    streamshift.save(model, tmp_path / "model.ssm")
    with pytest.raises(ValueError, match="out of bounds"):
        streamshift.load(tmp_path / "model.ssm")


@settings(max_examples=200)
@given(place=st.floats(0, 1, exclude_max=True), byte=st.sampled_from(b"\x00\x7f\xff0129-"))
def test_a_forged_file_is_refused_or_runs(tmp_path_factory, place, byte):
    def change(body):
        position = int(place**3 * len(body))  # mostly among the names and the workspace
        return body[:position] + bytes([byte]) + body[position + 1 :]

    try:
        model = load(forged(model_file(), change), tmp_path_factory.getbasetemp())
    except ValueError:
        return
    assert len(answers(model, messy_rows(model, 40))) == 40


class Described(list):
    """The name, arguments and snapshot of a model, which is not rebuilt."""


def leaves(value):
    """Give each plain value in an archive as its container and its place there."""
    for place, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item) if isinstance(item, list | dict) else [(value, place)]


@settings(max_examples=150)
@given(
    place=st.integers(0, 10**6),
    value=st.sampled_from([None, True, -1, 0, 1, 2**31, 2**64, 1e308, np.nan, "", "O", "<f4", []]),
)
def test_a_file_with_any_value_in_its_header_is_refused_or_runs(tmp_path_factory, place, value):
    def change(body):
        places = list(leaves(content := from_archive(body, Described)))
        container, index = places[place * 7919 % len(places)]
        container[index] = value
        return to_archive(content, list)

    try:
        model = load(forged(model_file(), change), tmp_path_factory.getbasetemp())
    except ValueError:
        return
    assert np.isfinite(answers(model, messy_rows(model, 40))).all()


def test_a_file_past_the_limit_is_refused_before_it_fills_memory(tmp_path, monkeypatch):
    (tmp_path / "packed.ssm").write_bytes(forged(model_file(), lambda body: body + bytes(2**26)))
    with open(tmp_path / "long.ssm", "wb") as file:
        file.write(model_file())
        file.truncate(2**31 + 1)
    tracemalloc.start()
    with pytest.raises(ValueError, match="past the limit of 2 GiB"):
        streamshift.load(tmp_path / "long.ssm")
    monkeypatch.setattr(_store.models, "MAX_BYTES", 2**25)
    with pytest.raises(ValueError, match="past the limit"):
        streamshift.load(tmp_path / "packed.ssm")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


def test_a_model_past_the_limit_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(_store.models, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="Lower max_features"):
        streamshift.save(tracking.LinearClassifier(), tmp_path / "model.ssm")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "path", sorted(FOLDERS.glob("*/*.ssm")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_young_models_file_gives_its_expected_answers_and_learns_on(path):
    model = streamshift.load(path)
    for x, expected in json.loads(path.with_suffix(".json").read_text()):
        # The last bits may differ between machines.
        assert numbers_in(answer(model, x)) == pytest.approx(expected, rel=1e-5, abs=1e-9)
    assert list(model._space.pending.events) == ["pending"]
    given = answers(model, messy_rows(model, 30, seed=2))
    assert np.isfinite([number for each in given for number in numbers_in(each)]).all()


def test_a_file_keeps_its_mode_and_its_folder_is_synced(tmp_path, monkeypatch):
    (path := tmp_path / "model.ssm").touch()
    path.chmod(0o640)
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    streamshift.save(tracking.LinearClassifier(), path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert synced == [path.stat().st_ino, tmp_path.stat().st_ino]


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        content = pool.submit(pipe.read_bytes)
        streamshift.save(tracking.LinearClassifier(scale=False), pipe)
    assert pipe.is_fifo()
    assert not load(content.result(), tmp_path).scale


def test_an_archive_that_is_nested_too_deeply_is_refused(tmp_path):
    nested = functools.reduce(lambda inner, _: (inner,), range(80), ())
    with pytest.raises(ValueError, match="too deeply"):
        load(forged(model_file(), lambda body: to_archive(nested, list)), tmp_path)


def names_in(content):
    found = []

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            found.append(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(content)).load()
    return set(found)


def test_a_pickle_names_one_public_function_and_nothing_else():
    model = MODELS["deep-stack"]()
    answers(model, messy_rows(model, 30))
    for each in model, tracking.TD(), streamshift.live.KeyedStep(tracking.LinearRegressor()):
        assert names_in(pickle.dumps(each)) == {"streamshift.restore"}


def test_layers_that_are_pickled_together_stay_one_stack():
    inner = tracking.LinearClassifier()
    inner, outer = pickle.loads(pickle.dumps([inner, streamshift.imbalance.Balanced(inner)]))
    outer.learn_one({"a": 1.0}, "yes")
    assert inner.classes == ["yes"]
