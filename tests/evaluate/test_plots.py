import subprocess
import sys

import numpy as np
import pytest
from river import dummy, stats

from streamshift import evaluate, worlds


@pytest.fixture(scope="module")
def duel():
    return evaluate.compare(worlds.AbruptDrift(1000).take(2000))


def test_a_comparison_shows_scores_gain_and_experts(duel):
    rolling, gain, experts, _ = duel.plot().axes
    assert [text.get_text() for text in rolling.get_legend().texts] == list(duel.results)
    for line, result in zip(rolling.lines, duel.results.values(), strict=True):
        assert line.get_ydata()[-1] == (result.predictions == result.labels)[-100:].mean()
    assert gain.lines[-1].get_ydata()[-1] == pytest.approx(2000 * duel.difference.mean)
    assert experts.collections[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(1)


def test_less_error_is_a_gain():
    models = {"mean": stats.Mean(), "least": stats.Min()}
    duel = evaluate.compare(
        (np.ones((200, 1)), np.random.default_rng(0).normal(size=200)),
        {name: dummy.StatisticRegressor(each) for name, each in models.items()},
    )
    _, gain = duel.plot().axes
    saved = duel["least"].metrics["mae"] - duel["mean"].metrics["mae"]
    assert gain.lines[-1].get_ydata()[-1] == pytest.approx(200 * saved)


def test_a_lone_result_has_no_gain(duel):
    assert [len(duel[name].plot().axes) for name in ("tracking", "no-change")] == [3, 1]


def test_a_notebook_can_show_names_that_look_like_mathematics():
    names = [r"$\frac{$", "_$x$"]
    models = {name: dummy.PriorClassifier() for name in names}
    figure = evaluate.compare(worlds.AbruptDrift().take(50), models).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert [text.get_text() for text in figure.axes[0].get_legend().texts][:2] == names


def test_only_a_picture_loads_matplotlib_and_none_loads_pyplot():
    script = """
import sys
from streamshift import evaluate, worlds
assert "matplotlib" not in sys.modules
import streamshift.report
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
