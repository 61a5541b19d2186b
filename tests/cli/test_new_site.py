import re
import shlex
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "production" / "new-site.md"


def test_the_guide_goes_from_two_files_to_a_running_feed(run):
    names, results = {}, []
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", GUIDE.read_text(), re.M | re.S):
        if language == "sh":
            results.append(run(*shlex.split(code)[1:]))
            assert results[-1].exit_code == 0, results[-1].stderr
        else:
            exec(code, names)
    compared, adapted, _, resumed = results
    assert "adapted + budget beats frozen" in compared.stdout
    assert "put back in the source's units" in adapted.stdout
    assert "These features are rescaled: 'fever'." in adapted.stderr
    assert (names["answers"].prediction == names["truth"]).mean() > 0.88
    assert 50 <= names["answers"].ask.sum() <= 70
    for part in "against the frozen template", "labels asked for", "overlap", "not guessing":
        assert part in resumed.stderr
