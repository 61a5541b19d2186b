"""Clusters that all rows shape, and a few labels name."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift._engine import (
    MAX_FEATURES,
    MAX_PENDING,
    Classifier,
    Row,
    Scratch,
    Sizes,
    check_flag,
    check_integer,
    kernel,
    layer,
    state,
    within,
)
from streamshift._parts.labeled_rows import LabeledRows
from streamshift._parts.numerics import clear, normalize
from streamshift.semi import migrations
from streamshift.semi.fisher import FisherScaling
from streamshift.semi.points import Points

_MAX_CLUSTERS = 500
_MEMORY = 100.0  # the rows that a center averages
_PERIOD = 100  # the rows from one naming of all clusters to the next
_EDGE_DECAY, _SWEEPS = 0.999, 200
_SMOOTHING = 0.05  # the probability that is spread over all classes


class ClusterThenLabel(Classifier):
    """Online k-means on all rows, whose clusters take the classes of the labeled rows in them.

    It suits a handful of labels, and classes of any shape that are set apart by gaps. It looks at
    up to 512 features and categories, and its latest 500 labels vote.

    Parameters
    ----------
    clusters
        The number of clusters, at most 500. The first rows are their first centers.
    graph
        How a cluster with no label gets a class. With True, each row links its two nearest
        clusters and classes spread along the links. With False it copies the nearest labeled
        row, which suits round classes with about two clusters each.
    scale
        Whether to standardize the features. Give False if they share a unit, as pixels do.
    max_features
        How many numeric features and categories to keep. Later ones are counted in `dropped`.
    max_pending
        How many events may wait for their labels. The oldest is then counted in `dropped`.

    Examples
    --------
    Each of two rings gets one label, on opposite sides.

    >>> import numpy as np
    >>> from streamshift import semi
    >>> random = np.random.default_rng(0)
    >>> angle, radius = random.uniform(0, 2 * np.pi, 2000), random.choice([1, 2], (2000, 1))
    >>> model = semi.ClusterThenLabel()
    >>> model.learn_many(radius * np.c_[np.cos(angle), np.sin(angle)])
    >>> model.learn_many(np.array([[1, 0], [-2, 0]]), ["inner", "outer"])
    >>> model.predict_one({0: 2, 1: 0})
    'outer'

    References
    ----------
    [^1]: Martinetz and Schulten, 1994. Topology representing networks.
    [^2]: Zhu, Ghahramani and Lafferty, 2003. Semi-supervised learning using Gaussian fields and
        harmonic functions.

    """

    _upgrades = migrations.CLUSTER_THEN_LABEL

    def __init__(
        self,
        clusters: int = 50,
        *,
        graph: bool = True,
        scale: bool = True,
        max_features: int = MAX_FEATURES,
        max_pending: int = MAX_PENDING,
    ) -> None:
        self.clusters = check_integer("clusters", clusters, 2, _MAX_CLUSTERS)
        self.graph = check_flag("graph", graph)
        self.scale = check_flag("scale", scale)
        super().__init__(max_features, max_pending)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({}, {"clusters": 4, "graph": False, "scale": False})

    def _build(self, sizes: Sizes) -> LabeledClusters:
        return LabeledClusters(
            uses_graph=self.graph,
            clusters=Clusters.build(self.clusters, sizes, self.scale),
            labeled=LabeledRows.build(sizes),
            shares=np.zeros((self.clusters, sizes.outputs)),
            votes=np.zeros(self.clusters),
            gaps=np.zeros(self.clusters),
        )


@state
class Clusters(NamedTuple):
    """Centers, and links between those that are the two nearest to some recent row."""

    points: Points
    fisher: FisherScaling
    rows: np.ndarray
    centers: np.ndarray
    counts: np.ndarray
    links: np.ndarray
    distances: Scratch

    @classmethod
    def build(cls, count: int, sizes: Sizes, scales: bool) -> Clusters:
        points, fisher = Points.build(sizes.features, scales), FisherScaling.build(sizes)
        rows, links = np.zeros(1, np.int64), np.zeros((count, count))
        counts, distances = np.zeros(count), np.zeros(count)
        return cls(points, fisher, rows, points._centers(count), counts, links, distances)

    def size(self) -> int:
        return min(self.rows[0], len(self.counts))

    @kernel
    def find(self, row: Row) -> tuple[int, int]:
        """Fill `distances`, and give the nearest center and the next."""
        points = self.points
        points.read(row)
        for column in range(points.width() if points.scales else 0):
            slot = points.columns.slots[column]
            variance = points.scaler.moments.variance[slot]
            points.inverse[column] *= self.fisher.factor(slot, variance)
        distances, first, second = self.distances, 0, 0
        for cluster in range(self.size()):
            distances[cluster] = self.points.distance(self.centers[cluster])
            if distances[cluster] < distances[first]:
                first, second = cluster, first
            elif first == second or distances[cluster] < distances[second]:
                second = cluster
        return first, second

    @kernel
    def add(self, row: Row, w: float) -> None:
        """Move the nearest center by w / count of its offset, and link it to the next nearest.

        That is online k-means, with the competitive Hebbian links of Martinetz and Schulten (1994).
        """
        self.points.observe(row)
        first, second = self.find(row)
        if self.rows[0] < len(self.counts):
            first = self.rows[0]
            for column in range(self.points.width()):
                self.centers[first, column] = self.points.point[column]
            self.counts[first] = w
        else:
            self.counts[first] = min(self.counts[first] + w, _MEMORY)
            self.points.attract(self.centers[first], min(w / self.counts[first], 1.0))
            self.links[first, second] += w
            self.links[second, first] += w
        self.rows[0] += 1
        for cluster in range(self.size() if self.rows[0] % _PERIOD == 0 else 0):
            for other in range(self.size()):
                self.links[cluster, other] *= _EDGE_DECAY**_PERIOD

    def _is_sound(self) -> bool:
        return within(self.rows, 0, 2**62)


@layer
class LabeledClusters(NamedTuple):
    """Clusters with class shares, by their labels' votes or else along their links.

    Spreading converges to the harmonic function of Zhu, Ghahramani and Lafferty (2003).
    """

    uses_graph: bool
    clusters: Clusters
    labeled: LabeledRows
    shares: np.ndarray  # by cluster and class
    votes: np.ndarray  # the weight of the labels in each cluster
    gaps: Scratch  # from each center to the nearest labeled row

    def predict(self, row: Row, out: np.ndarray) -> None:
        nearest = self.clusters.find(row)[0]
        for k in range(len(out)):
            out[k] = (1 - _SMOOTHING) * self.shares[nearest, k] + _SMOOTHING / len(out)
        normalize(out)

    def observe(self, row: Row) -> None:
        self.add(row, 1.0)

    def learn(self, row: Row, y: float, w: float) -> None:
        self.labeled.add(row, int(y), w)
        self.clusters.fisher.learn(row, int(y))
        if self.labeled.ring.size() < _PERIOD:
            self.label_all()
        else:
            self.vote(self.clusters.find(row)[0], int(y), w)

    def learn_unlabeled(self, row: Row, w: float) -> None:
        self.add(row, w)

    def add(self, row: Row, w: float) -> None:
        self.clusters.add(row, w)
        rows = self.clusters.rows[0]
        if rows % _PERIOD == 0 or rows <= len(self.votes):
            self.label_all()

    def vote(self, cluster: int, label: int, w: float) -> None:
        self.votes[cluster] += w
        shares, rate = self.shares[cluster], w / self.votes[cluster]
        for k in range(len(shares)):
            shares[k] = (1 - rate) * shares[k] + rate * (k == label)

    @kernel
    def label_all(self) -> None:
        """Let the labeled rows vote anew. A cluster with no vote copies the nearest of them."""
        labeled, distances = self.labeled, self.clusters.distances
        for cluster in range(len(self.votes)):
            self.votes[cluster], self.gaps[cluster] = 0.0, math.inf
        for position in range(labeled.ring.size()):
            labeled.recall(position)
            label = labeled.labels[position]
            self.vote(self.clusters.find(labeled.row)[0], label, labeled.weights[position])
            for cluster in range(self.clusters.size()):
                if not self.votes[cluster] and distances[cluster] < self.gaps[cluster]:
                    self.gaps[cluster] = distances[cluster]
                    clear(self.shares[cluster])
                    self.shares[cluster, label] = 1.0
        for _ in range(_SWEEPS if self.uses_graph and labeled.ring.size() else 0):
            self.spread()

    def spread(self) -> None:
        """Give each cluster with no vote the mean shares of those that it is linked to."""
        links, shares = self.clusters.links, self.shares
        for cluster in range(self.clusters.size()):
            total = 0.0
            for other in range(0 if self.votes[cluster] else self.clusters.size()):
                if links[cluster, other]:
                    total += links[cluster, other]
                    rate = links[cluster, other] / total
                    for k in range(shares.shape[1]):
                        shares[cluster, k] += rate * (shares[other, k] - shares[cluster, k])
