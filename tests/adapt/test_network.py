import numpy as np
import pytest

from streamshift import adapt
from tests.adapt.problems import accuracy, blobs, teach


def with_a_false_friend(random, rows, is_target):
    """In the source the last features give the class away. In the target they are noise."""
    X, y = blobs(random, rows, 6, gap=4)
    X[:, 3:] = 3 + 3 * X[:, 3:] if is_target else 2 * y[:, None] - 1 + 0.3 * X[:, 3:]
    return X, y


def score(order="interleaved", **arguments):
    scores = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        source, target = (with_a_false_friend(random, 600, each) for each in (False, True))
        model = adapt.AlignedNetwork(hidden=16, ramp=5000, replay=16, seed=seed, **arguments)
        scores.append(accuracy(teach(model, *source, target[0], order), *target))
    return np.mean(scores)


@pytest.mark.parametrize("alignment", ["reversal", "adda", "mmd", "coral", "confusion"])
def test_each_alignment_learns_to_distrust_what_differs(alignment):
    assert score(alignment=alignment) > score(strength=0) + 0.05


@pytest.mark.parametrize("order", ["source first", "target first"])
def test_either_domain_may_come_first(order):
    assert score(order) > score(order, strength=0) + 0.05


def test_it_learns_what_no_line_can_in_any_units():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y, model = X[:, 0] * X[:, 1] > 0, adapt.AlignedNetwork()
    model.learn_many(X * [1e-6, 1e6] + [0, 1e9], y)
    assert accuracy(model, X * [1e-6, 1e6] + [0, 1e9], y) > 0.93


def test_gradient_reversal_gains_from_usps_to_mnist(data):
    arrays = np.load(data / "domains" / "mnist_usps" / "mnist_usps.npz")
    source, target = (
        (arrays[f"{name}_X"] / 255, arrays[f"{name}_y"]) for name in ("usps", "mnist")
    )
    plain, aligned = (
        accuracy(
            teach(adapt.AlignedNetwork(strength=each, scale=False), *source, target[0]), *target
        )
        for each in (0, 1)
    )
    assert aligned > plain + 0.1


def test_coupled_generators_make_up_one_row_in_both_domains():
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 1000, gap=4), blobs(random, 1000, gap=4)
    target[:, 0] += 3
    plain, model = (
        teach(adapt.AlignedNetwork("cogan", strength=each, hidden=16), source, y, target)
        for each in (0, 1)
    )
    assert accuracy(model, target, truth) > accuracy(plain, target, truth) + 0.1
    generators, pairs = model._state.generators, np.zeros((200, 2, model._space.sizes.features))
    for pair in pairs:
        generators.draw()
        for domain in range(2):
            generators.generate(domain, pair[domain])
    assert np.corrcoef(pairs[:, :, 0].T)[0, 1] > 0.8
