"""The frozen template beside the learning one, and what the status says of a new site."""

import copy
import json
import random
import statistics

import pytest

from streamshift import active, adapt, semi, tracking
from streamshift.live.difference import Difference
from tests.live.feeds import Crash, after, as_text, crash, plain_loop


def site(count, slope, seed=0, regression=False):
    chance = random.Random(seed)
    for number in range(count):
        x = {"a": chance.gauss(0, 1), "b": chance.gauss(0, 1)}
        y = x["a"] + slope * x["b"] + chance.gauss(0, 0.3)
        yield {"id": number, "x": x, "y": y if regression else y > 0}


def trained(model, regression=False):
    for row in site(300, -1, regression=regression):
        model.learn_one(row["x"], row["y"])
    return model


def true_difference(template, rows, answers):
    def metric(prediction, y):
        return abs(prediction - y) if type(y) is float else prediction == y

    return statistics.fmean(
        metric(answer["prediction"], row["y"]) - metric(template.predict_one(row["x"]), row["y"])
        for row, answer in zip(rows, answers, strict=True)
    )


@pytest.mark.parametrize("kind", [tracking.LinearClassifier, tracking.LinearRegressor])
def test_with_every_label_the_difference_is_exact_across_a_crash(run, answers, kind):
    regression = kind is tracking.LinearRegressor
    template = trained(kind(max_pending=3), regression)
    rows, lines = list(site(600, 1, 1, regression)), []
    for part in (rows[n : n + 10] for n in range(0, 600, 10)):
        lines += [{"id": row["id"], field: row[field]} for field in "xy" for row in part]
    with pytest.raises(Crash):
        run(as_text(lines), template, checkpoint_every=105, progress=after(600, crash))
    summary = run(None, template)
    truth = true_difference(template, rows, answers())
    assert (truth < -0.3) if regression else (truth > 0.1)
    assert [summary.difference, *summary.difference_interval] == pytest.approx([truth] * 3)
    assert (summary.asked, summary.overlap, summary.guessing_keys) == (0, None, None)


@pytest.mark.parametrize("strategy", [None, "margin"])
def test_under_a_sampler_it_has_an_interval_unless_some_rows_have_no_chance(run, answers, strategy):
    template = active.BudgetSampler(trained(tracking.LinearClassifier()), 0.1, strategy=strategy)
    rows, client, lines = list(site(3000, 1, 1)), copy.deepcopy(template), []
    for row in rows:
        lines.append({"id": row["id"], "x": row["x"]})
        if ask := client.predict_one(row["x"])[1]:
            lines.append({"id": row["id"], "y": row["y"]})
        client.learn_one(row["x"], row["y"] if ask else None)
    summary = run(as_text(lines), template)
    assert summary.asked == summary.late_labels == client.asked
    if strategy:
        assert summary.difference is summary.difference_interval is None
    else:
        low, high = summary.difference_interval
        assert 0 < low < true_difference(template.model, rows, answers()) < high < low + 0.3


def test_an_untrained_template_is_no_rival(run):
    assert run(as_text(site(50, 1))).difference is None


def test_the_interval_holds_when_the_rows_that_are_asked_for_differ_and_labels_get_lost():
    chance, held, widths = random.Random(0), 0, []
    for _ in range(200):
        difference, total = Difference(), 0
        for _ in range(1000):
            is_hard, gap = chance.random() < 0.1, chance.random() < 0.4
            gain = gap * (1 if chance.random() < (0.3 if is_hard else 0.9) else -1)
            q, total = 0.5 if is_hard else 0.05, total + gain
            difference.add_row(gap, q, is_asked := chance.random() < q)
            if is_asked and chance.random() < 0.7:
                difference.add_label(gap, q, gain)
        _, low, high = difference.estimate()
        held += low < total / 1000 < high
        widths.append(high - low)
    assert held >= 180
    assert statistics.fmean(widths) < 0.4  # of the 0.8 that the gaps alone allow


def test_the_overlap_and_the_guessing_are_those_of_the_keys_models(run):
    template = trained(semi.SelfTraining(adapt.ImportanceWeighted(tracking.LinearClassifier())))
    rows = [
        {"id": row["id"], "key": key, "x": row["x"] | {"a": row["x"]["a"] + key}, "y": None}
        for key in (0, 1)
        for row in site(400, 1, key)
    ]
    summary = run(b"\n".join(json.dumps(row).encode() for row in rows), template, memory=0)
    models = plain_loop(template, rows)[1].values()
    assert summary.overlap == pytest.approx(statistics.fmean(m.model.overlap for m in models))
    assert summary.guessing_keys == sum(model.is_acting for model in models)
