import numpy as np
import pytest

from streamshift import worlds

STREAMS = [
    worlds.AbruptDrift,
    worlds.GradualDrift,
    worlds.RecurringDrift,
    worlds.CovariateShift,
    worlds.ClassMixShift,
]


def sample(stream, rows):
    """Give both features and the label, and whether each rule would give that label."""
    a, b, y = np.array([(x[0], x[1], y) for x, y in stream.take(rows)]).T
    return a, b, y, y == (a < np.sin(b)), y == (a < 0.5 + 0.3 * np.sin(3 * np.pi * b))


@pytest.mark.parametrize("cls", STREAMS)
def test_a_seed_gives_one_stream(cls):
    stream = cls(50, seed=1)
    assert all(first == second for first, second in zip(stream.take(200), stream, strict=False))
    assert list(stream.take(200)) == list(cls(50, seed=1).take(200)) != list(cls(50).take(200))
    assert cls.__name__ in repr(stream)


def test_abrupt_drift_comes_at_its_row():
    *_, old, new = sample(worlds.AbruptDrift(500), 1000)
    assert old[:500].all()
    assert new[500:].all()
    assert old[500:].mean() < 0.8


def test_gradual_drift_takes_its_width():
    *_, old, new = sample(worlds.GradualDrift(1000, 8000), 10_000)
    assert old[:1000].all()
    assert new[9000:].all()
    quarters = [slice(start, start + 2000) for start in range(1000, 9000, 2000)]
    shares = [new[part][(old != new)[part]].mean() for part in quarters]
    assert shares == pytest.approx([1 / 8, 3 / 8, 5 / 8, 7 / 8], abs=0.06)


def test_recurring_drift_takes_turns():
    *_, old, new = sample(worlds.RecurringDrift(100), 400)
    assert old.reshape(4, 100).all(axis=1).tolist() == [True, False, True, False]
    assert new.reshape(4, 100).all(axis=1).tolist() == [False, True, False, True]


def test_covariate_shift_moves_only_an_input():
    a, b, _, _, rule = sample(worlds.CovariateShift(3000), 6000)
    assert rule.all()
    assert a.reshape(2, -1).mean(axis=1) == pytest.approx([0.5, 0.5], abs=0.02)
    assert b.reshape(2, -1).mean(axis=1) == pytest.approx([0.25, 0.75], abs=0.02)


def test_class_mix_shift_moves_only_the_shares():
    a, _, y, _, rule = sample(worlds.ClassMixShift(4000, 0.7, 0.2), 8000)
    (a_before, a_after), (before, after) = a.reshape(2, -1), y.reshape(2, -1)
    assert rule.all()
    assert [before.mean(), after.mean()] == pytest.approx([0.7, 0.2], abs=0.025)
    for label in 0, 1:
        expected = a_before[before == label].mean()
        assert a_after[after == label].mean() == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (worlds.AbruptDrift, "position", -1),
        (worlds.GradualDrift, "width", 0),
        (worlds.RecurringDrift, "period", 2.5),
        (worlds.CovariateShift, "seed", None),
        (worlds.ClassMixShift, "after", 1.5),
    ],
)
def test_a_bad_argument_is_named(cls, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        cls(**{name: value})
