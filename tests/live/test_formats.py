import shutil
from pathlib import Path

import pytest

from streamshift import live, tracking
from tests.live.feeds import read


def resume(folder):
    template, output = tracking.LinearClassifier(max_pending=3), folder / "answers.jsonl"
    return live.run(folder / "events.jsonl", template, state=folder / "state", output=output)


@pytest.mark.filterwarnings("ignore:Line")
def test_a_folder_with_dead_letters_and_expired_events_goes_on_from_format_1(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("folders") / "format-1", tmp_path / "copy")
    given = read(folder / "answers.jsonl")
    assert set(live.read_keys(folder / "state")) == {answer["key"] for answer in given}
    assert "yes" in live.read_model(folder / "state", "a").classes
    expected = read(folder / "expected.jsonl")
    assert 0 < len(given) < len(expected)
    assert resume(folder).answers == len(expected)
    for answer, wanted in zip(read(folder / "answers.jsonl"), expected, strict=True):
        # The last bits may differ between machines.
        assert answer == wanted | {"probabilities": pytest.approx(wanted["probabilities"])}
