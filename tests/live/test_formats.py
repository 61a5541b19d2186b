import shutil

import pytest

from streamshift import live
from streamshift.live.template import FORMAT
from tests.live.feeds import read
from tests.live.write_folder import FOLDERS, resume


@pytest.mark.filterwarnings("ignore:Line")
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_folder_of_every_format_goes_on_with_its_expected_answers(version, tmp_path):
    folder = shutil.copytree(FOLDERS / f"format-{version}", tmp_path / "copy")
    given = read(folder / "answers.jsonl")
    assert set(live.read_keys(folder / "state")) == {answer["key"] for answer in given}
    assert "yes" in live.read_model(folder / "state", "a").classes
    expected = read(folder / "expected.jsonl")
    assert 0 < len(given) < len(expected)
    assert resume(folder).answers == len(expected)
    for answer, wanted in zip(read(folder / "answers.jsonl"), expected, strict=True):
        # The last bits may differ between machines.
        assert answer == wanted | {"probabilities": pytest.approx(wanted["probabilities"])}
