import numpy as np
from sklearn import metrics

from streamshift import positive
from streamshift.positive.low_rank import LowRankScores


def test_the_factors_span_what_batch_principal_components_do():
    random, model = np.random.default_rng(0), LowRankScores.build(2, 8)
    scores = random.normal(random.normal(size=(3000, 2)) @ random.normal(0, 0.6, (2, 8)) - 1, 0.1)
    for row in scores:
        model.learn(row)
    offsets = scores - scores.mean(axis=0)
    basis = np.linalg.svd(offsets, full_matrices=False)[2][:2]
    row = random.normal(size=8)
    offset = row - scores.mean(axis=0)
    expected = row - 0.7 * (offset - offset @ basis.T @ basis)
    model.reconstruct(row)
    assert abs(row - expected).max() < 0.05


def test_labels_that_go_together_are_ranked_better():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 20))
    Y = X[:, :2] @ random.normal(size=(2, 20)) > 0.5
    shown = [int(random.choice(np.flatnonzero(y))) if y.any() else None for y in Y[:1000]]
    scores = []
    for rank in None, 2:
        model = positive.SinglePositive(rank=rank)
        for x, label in zip(X, shown, strict=False):
            model.learn_one(dict(enumerate(x)), label)
        answers = [model.predict_proba_one(dict(enumerate(x))) for x in X[1000:]]
        known = sorted(answers[0])
        chances = [[answer[label][True] for label in known] for answer in answers]
        scores.append(metrics.average_precision_score(Y[1000:, known], chances))
    assert scores[1] > scores[0] + 0.03
