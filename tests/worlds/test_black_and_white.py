import math

import numpy as np
import pytest

from streamshift import worlds

# The means of 30 runs of a separate program, which took the loss from the logit.
REFERENCE = {
    "step 1/16": 0.5993,
    "step 1/8": 0.5426,
    "step 1/4": 0.4720,
    "step 1/2": 0.3966,
    "step 1": 0.3276,
    "step 2": 0.2744,
    "step 4": 0.2472,
    "step 8": 0.2756,
    "converging": 0.6931,
}


def colors(world, looks):
    return np.array([y for _, y in world.take(looks)])


def plain_walk(size, look_probability, steps):
    random, place, seen = np.random.default_rng(5), 0, []
    for draw, move in zip(random.random(steps), random.choice([-1, 1], steps), strict=True):
        if draw < look_probability:
            seen.append(place < size // 2)
        else:
            place = (place + move) % size
    return np.array(seen)


def test_it_is_a_seeded_river_data_set():
    world = worlds.BlackAndWhite(seed=3)
    x, y = next(iter(world))
    assert (x, type(y)) == ({"x": 1.0}, bool)
    assert "look_probability" in repr(world)
    assert (colors(world, 9000) == colors(worlds.BlackAndWhite(seed=3), 9000)).all()
    assert (colors(world, 9000) != colors(worlds.BlackAndWhite(), 9000)).any()


def test_looks_differ_as_often_as_they_should():
    seen = colors(worlds.BlackAndWhite(), 400_000)
    assert np.diff(seen).mean() == pytest.approx(0.057735, abs=0.003)
    assert seen.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("size", "look_probability"), [(2, 0.7), (6, 0.2), (10, 0.5), (20, 1)])
def test_it_walks_as_a_plain_walker_does(size, look_probability):
    expected = plain_walk(size, look_probability, 200_000)
    seen = colors(worlds.BlackAndWhite(size, look_probability), 100_000)
    for gap in 1, 5:
        changes = (seen[gap:] != seen[:-gap]).mean()
        assert changes == pytest.approx((expected[gap:] != expected[:-gap]).mean(), abs=0.012)


@pytest.fixture(scope="module")
def full():
    return worlds.sweep()


def test_the_losses_are_those_of_the_reference(full):
    losses = {name: full.scores[name].loss for name in REFERENCE}
    assert losses == pytest.approx(REFERENCE, abs=0.005)
    assert full.best == "step 4"
    assert 0.0003 < full.scores["step 4"].standard_error < 0.002


@pytest.mark.parametrize(("name", "low", "high"), [("IDBD", 4.2, 4.8), ("Autostep", 3.5, 5)])
def test_the_step_size_rules_find_the_best_step(full, name, low, high):
    assert low < full.scores[name].last_step < high
    assert full.scores[name].loss < 0.252


def test_shuffled_colors_leave_nothing_to_track(full):
    losses = {name: score.shuffled_loss for name, score in full.scores.items()}
    assert min(losses.values()) > math.log(2) - 0.002
    assert losses["step 4"] == pytest.approx(1.15, abs=0.01)
    assert losses["IDBD"] < 0.7


@pytest.mark.parametrize(("size", "tolerance"), [(1, 1e-9), (16, 1e-9), (32, 1e-7), (64, 1e-3)])
def test_a_sweep_scores_as_a_plain_learner_does_from_the_logit(size, tolerance):
    world = worlds.BlackAndWhite(seed=7)
    weight, losses, chances = 0.0, [], []
    for is_black in colors(world, 4200):
        losses.append(np.logaddexp(0, -weight if is_black else weight))
        chances.append(1 / (1 + math.exp(-weight)))
        weight += size * (is_black - chances[-1])
    sweep = worlds.sweep(world, looks=4000, runs=1)
    score = sweep.scores[f"step {size}"]
    assert score.loss == pytest.approx(np.mean(losses[2000:4000]), abs=tolerance)
    assert sweep.predictions[f"step {size}"] == pytest.approx(chances[4000:], abs=1e-6)
    assert (sweep.colors == colors(world, 4200)[4000:]).all()


def test_the_verdict_owns_up_when_there_is_nothing_to_track():
    sweep = worlds.sweep(worlds.BlackAndWhite(2, 0.001), looks=20_000, runs=1)
    assert sweep.verdict.startswith("Tracking gains nothing")


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (worlds.BlackAndWhite, "size", 7),
        (worlds.BlackAndWhite, "size", 0),
        (worlds.BlackAndWhite, "look_probability", 0),
        (worlds.BlackAndWhite, "look_probability", 1.5),
        (worlds.BlackAndWhite, "seed", None),
        (worlds.sweep, "world", "ring"),
        (worlds.sweep, "looks", 1),
        (worlds.sweep, "looks", 10**12),
        (worlds.sweep, "runs", 0),
        (worlds.sweep, "progress", True),
    ],
)
def test_a_bad_argument_is_named(function, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        function(**{name: value})
