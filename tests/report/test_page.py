import base64
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from river import dummy, linear_model, optim, stats

from streamshift import evaluate, report, worlds

HOSTILE = ["<script>alert(1)</script>", r"_$\frac{$ in $", "東京 \x1b& {{ 7 * 7 }}"]


@pytest.fixture(scope="module")
def results():
    return {
        "Drift": evaluate.compare(worlds.AbruptDrift(500).take(1000)),
        "Ring": worlds.sweep(looks=1000, runs=1),
        "Board": worlds.go.match(games=2, quick=True),
    }


@pytest.fixture(scope="module")
def hostile():
    models = {name: dummy.PriorClassifier() for name in HOSTILE}
    return evaluate.compare(worlds.AbruptDrift().take(100), models)


@pytest.fixture
def written(tmp_path):
    def write(result, **keywords):
        report.write(result, tmp_path / "report.html", **keywords)
        return (tmp_path / "report.html").read_text("utf-8")

    return write


def pictures(page):
    """Give the texts of each picture, which must be well-formed."""
    images = re.findall(r'src(?:set)?="data:image/svg\+xml;base64,([^"]*)"', page)
    trees = (ElementTree.fromstring(base64.b64decode(image)) for image in images)
    return [[text.text for text in tree.findall(".//{*}text")] for tree in trees]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("Drift", ["no-change", "right answers", "neighbors", "importance"]),
        ("Ring", ["Autostep", "probability of black"]),
        ("Board", ["published", "E"]),
    ],
)
def test_a_page_holds_its_verdict_and_pictures_and_links_to_nothing(results, written, name, labels):
    page = written(results[name])
    assert results[name].verdict in page
    narrow, wide = pictures(page)[::2], pictures(page)[1::2]
    for label, *versions in zip(labels, narrow, wide, strict=True):
        assert all(label in texts for texts in versions)
    assert not re.search(r'https?:|href|<script|url\(|src(set)?="(?!data:)', page)


def test_a_page_says_under_what_conditions_the_models_ran(written):
    rows = [({"shop": t % 2, "a": t}, t % 3) for t in range(30)]
    duel = evaluate.compare(
        rows, {"prior": dummy.PriorClassifier()}, key="shop", delay=5, label_rate=0.5
    )
    assert "a model for each 'shop', delay 5, 50% of the labels shown" in unescape(written(duel))


def test_equal_results_give_equal_files(results, written):
    assert written(results["Ring"]) == written(results["Ring"])


def test_a_users_names_stay_text(hostile, written):
    page = written(hostile, title="<b>$5 to $6</b> \udc80")
    assert "<h1>&lt;b&gt;$5 to $6&lt;/b&gt; ?</h1>" in page
    assert "<script" not in page
    assert {*HOSTILE[:2], "東京  & {{ 7 * 7 }}"} <= set(pictures(page)[0])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("labels", [[1.5], [0.0] * 50, [1e100, -1e100] * 200])
def test_odd_streams_get_a_page(written, labels):
    models = {
        "mean": dummy.StatisticRegressor(stats.Mean()),
        "wild": linear_model.LinearRegression(optim.SGD(1e200)),
    }
    duel = evaluate.compare((np.ones((len(labels), 1)), np.array(labels)), models)
    page = written(duel)
    assert duel.verdict in page
    assert len(pictures(page)) == 4


def test_what_cannot_be_shown_leaves_the_file_alone(results, written, tmp_path):
    before = written(results["Board"])
    for wrong in None, {}, {"Score": 0.5}, results["Drift"]["tracking"]:
        with pytest.raises(TypeError, match=r"evaluate\.compare"):
            written(wrong)
    assert (tmp_path / "report.html").read_text("utf-8") == before


def test_a_browser_shows_it_on_a_desk_and_on_a_phone(results, written, browse):
    written(results, title=HOSTILE[0])
    for view in browse("report.html", [1280, 375]):
        for text in HOSTILE[0], *results, *(result.verdict for result in results.values()):
            assert text in view["text"]
        assert "script" not in view["tags"]
        assert view["overflow"] == 0
        assert view["zooms"] == pytest.approx([1] * 8, abs=0.15)  # loaded, and of readable size
