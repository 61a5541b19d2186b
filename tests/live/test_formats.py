import json
import shutil
from pathlib import Path

import pytest

from streamshift import _store, live, tracking
from streamshift.live.store import CheckpointStore
from tests.live.feeds import BAD_LINES, plain_loop, read


def resume(folder):
    template, output = tracking.LinearClassifier(max_pending=3), folder / "answers.jsonl"
    return live.run(folder / "events.jsonl", template, state=folder / "state", output=output)


@pytest.mark.filterwarnings("ignore:Line")
def test_a_folder_with_dead_letters_and_expired_events_goes_on_from_format_1(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("folders") / "format-1", tmp_path / "copy")
    given = read(folder / "answers.jsonl")
    assert set(live.read_keys(folder / "state")) == {answer["key"] for answer in given}
    models = {
        key: live.read_model(folder / "state", key) for key in live.read_keys(folder / "state")
    }
    assert "yes" in models["a"].classes
    lines = (folder / "events.jsonl").read_bytes().splitlines()
    with CheckpointStore.reading(folder / "state") as store:
        unread = lines[store.progress()["summary"]["lines"] :]
    records = [json.loads(line) for line in unread if line not in BAD_LINES]
    expected, _ = plain_loop(tracking.LinearClassifier(max_pending=3), records, models)
    assert resume(folder).answers == len(given) + len(expected) == 120
    assert read(folder / "answers.jsonl") == given + expected
    # That release let events expire, so only each key's next answer is the same as it gave.
    then = read(folder / "expected.jsonl")[len(given) :]
    for key in models:
        answer, wanted = (next(a for a in each if a["key"] == key) for each in (expected, then))
        assert answer == wanted | {"probabilities": pytest.approx(wanted["probabilities"])}


def test_an_id_that_waited_as_text_in_format_1_gets_its_label():
    state = (
        Path(__file__).parents[1] / "stored/format-1/states/tracking-classifier.state"
    ).read_bytes()
    first, rest = _store.decompress(state).split(b"\n", 1)
    header = json.loads(first)
    ids = [event[0] for event in header["pending"]]
    for event in *header["pending"], *header["workspace"]["pending"]:
        event[0] = str(event[0])
    quoted = _store.compress(json.dumps(header).encode() + b"\n" + rest)
    step, labels = (
        live.KeyedStep(tracking.TrackingClassifier()),
        [{"id": str(n), "y": "no"} for n in ids],
    )
    assert ids
    assert not step.model(step(quoted, labels)[0])._space.pending.events
