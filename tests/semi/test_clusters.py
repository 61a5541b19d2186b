import numpy as np
import pytest

from streamshift import semi
from tests.semi import streams


@pytest.mark.parametrize("graph", [False, True])
def test_it_matches_a_plain_version(graph):
    X, y, shown = streams.problems(streams.moons, 2, count=1)[0]
    X, shown, count = X[:100], shown[:100], 10
    centers, sizes, links = X[:count].copy(), np.ones(count), np.zeros((count, count))
    for x in X[count:]:
        first, second = np.argsort(((centers - x) ** 2).sum(axis=1))[:2]
        sizes[first] += 1
        centers[first] += (x - centers[first]) / sizes[first]
        links[[first, second], [second, first]] += 1
    distances, votes = ((centers[:, None] - X[:4]) ** 2).sum(axis=2), np.zeros((count, 2))
    np.add.at(votes, (distances.argmin(axis=0), y[:4]), 1)
    shares, named = np.eye(2)[y[distances.argmin(axis=1)]], votes.any(axis=1)
    shares[named] = votes[named] / votes[named].sum(axis=1, keepdims=True)
    for _ in range(5000 * graph):
        shares[~named] = links[~named] @ shares / links[~named].sum(axis=1, keepdims=True)

    model = semi.ClusterThenLabel(count, graph=graph, scale=False)
    model.learn_many(X, shown)
    assert model.predict_proba_many(centers) == pytest.approx(0.95 * shares + 0.025, abs=1e-3)


def test_few_clusters_beat_the_nearest_label_on_gaussians():
    runs = streams.problems(streams.gaussians, 5, count=20)
    score = streams.late_accuracy(semi.ClusterThenLabel(4, graph=False, scale=False), runs)
    assert score > streams.nearest_label_accuracy(runs) + 10


def test_the_graph_follows_the_moons():
    runs = streams.problems(streams.moons, 3, count=20)
    score = streams.late_accuracy(semi.ClusterThenLabel(scale=False), runs)
    assert score > streams.nearest_label_accuracy(runs) + 8


def test_units_make_no_difference():
    X, _, shown = streams.problems(streams.moons, 3, count=1)[0]
    plain = streams.predictions(semi.ClusterThenLabel(), X, shown)
    scaled = streams.predictions(semi.ClusterThenLabel(), X * [2.0**20, 2.0**-10], shown)
    assert np.array_equal(plain, scaled)


def test_categories_form_clusters():
    model = semi.ClusterThenLabel(6)
    for t in range(300):
        model.learn_one({"town": "ABC"[t % 3]}, "xyz"[t % 3] if t >= 297 else None)
    assert [model.predict_one({"town": town}) for town in "ABC"] == list("xyz")


def test_new_labels_outvote_old_ones_and_weights_count():
    model = semi.ClusterThenLabel(2)
    X = np.tile([[0.0], [1.0]], (400, 1))
    model.learn_many(X, ["a", "b"] * 400)
    model.learn_many(X, ["b", "a"] * 400)
    assert model.predict_proba_one({0: 0.0})["b"] == pytest.approx(0.975)
    model.learn_one({0: 0.0}, "c", w=1000)
    assert model.predict_one({0: 0.0}) == "c"


@pytest.mark.parametrize(("name", "value"), [("clusters", 1), ("clusters", 501), ("graph", 1)])
def test_bad_arguments_are_refused(name, value):
    with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
        semi.ClusterThenLabel(**{name: value})
