import numpy as np
import pytest
from river import naive_bayes
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from streamshift import adapt, tracking
from streamshift.adapt import source_free
from tests.adapt.problems import accuracy, blobs, teach


@pytest.mark.parametrize("plain", [tracking.LinearClassifier, naive_bayes.GaussianNB])
def test_self_labeling_follows_clusters_that_moved(plain):
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 500, 2, gap=5), blobs(random, 1000, 2, gap=5)
    target[:, 0] += 2
    frozen, adapted = (
        accuracy(teach(adapt.SelfLabeling(plain()), source, y, rows, "source first"), target, truth)
        for rows in (target[:0], target)
    )
    assert adapted > frozen + 0.05


def test_source_free_corrects_a_classifier_and_leaves_it_alone():
    random, old = np.random.default_rng(0), tracking.LinearClassifier()
    old.learn_many(*blobs(random, 1000))
    target, truth = blobs(random, 1000)
    target[:, 0] += 3
    before, model = old.predict_proba_many(target), adapt.SourceFree(old)
    model.learn_many(target[:40], truth[:40], domain="target")
    assert accuracy(old, target, truth) < 0.65
    assert accuracy(model, target, truth) > 0.88
    assert (old.predict_proba_many(target) == before).all()


def test_source_free_hardly_harms_a_model_that_is_right():
    random, old = np.random.default_rng(0), naive_bayes.GaussianNB()
    X, y = blobs(random, 1000)
    for x, label in zip(X, y.tolist(), strict=True):
        old.learn_one(dict(enumerate(x)), label)
    model = adapt.SourceFree(old)
    model.learn_many(*blobs(random, 30))
    assert accuracy(model, X, y) > 0.92


def test_the_ridge_is_the_one_that_leaving_rows_out_chooses():
    random = np.random.default_rng(0)
    X = random.normal(size=(20, 3))
    errors = X[:, :1] + 0.5 * random.normal(size=(20, 1))
    fits = [KernelRidge(ridge) for ridge in source_free._RIDGES]
    losses = [
        np.sum((cross_val_predict(f, X, errors, cv=LeaveOneOut()) - errors) ** 2) for f in fits
    ]
    expected = fits[np.argmin(losses)].fit(X, errors).dual_coef_
    assert source_free._best_ridge_fit(X @ X.T, errors) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["em", "bbse"])
def test_label_shift_is_corrected_while_it_lasts(method):
    random = np.random.default_rng(0)
    model = adapt.LabelShift(tracking.LinearClassifier(), method)
    model.learn_many(*blobs(random, 4000, gap=1.5))
    for share in 0.5, 0.95, 0.5:
        target, truth = blobs(random, 1000, gap=1.5, share=share)
        model.learn_many(target)
        assert model.is_shifted == (share != 0.5)
        assert model.class_shares[1] == pytest.approx(share, abs=0.2)
        if model.is_shifted:
            assert accuracy(model, target, truth) > accuracy(model.model, target, truth) + 0.08
        else:
            assert (
                model.predict_proba_many(target) == model.model.predict_proba_many(target)
            ).all()


@pytest.mark.parametrize(
    "make",
    [adapt.AlignedNetwork]
    + [
        lambda wrapper=wrapper: wrapper(tracking.LinearClassifier())
        for wrapper in (
            adapt.ImportanceWeighted,
            adapt.DomainScaler,
            adapt.SubspaceAlignment,
            adapt.CORAL,
            adapt.SelfLabeling,
            adapt.SourceFree,
            adapt.LabelShift,
        )
    ],
)
def test_target_labels_teach_what_the_source_cannot(make):
    random, model = np.random.default_rng(0), make()
    (source, y), (target, truth) = blobs(random, 100, 2), blobs(random, 200, 2)
    target = target[:, ::-1]  # another feature tells the classes apart
    model.learn_many(source, y)
    assert accuracy(model, target, truth) < 0.7
    model.learn_many(target, truth, domain="target")
    assert accuracy(model, target, truth) > 0.8
