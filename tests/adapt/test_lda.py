import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from streamshift import adapt
from tests.adapt.problems import accuracy, blobs, teach, zscore


def likelihoods(model, X, y, domain):
    rows = zip(X.tolist(), y.tolist(), strict=True)
    return np.array(
        [model.log_likelihood_one(dict(enumerate(x)), domain=domain)[k] for x, k in rows]
    )


def gains(model, X, y):
    return likelihoods(model, X, y, "target") - likelihoods(model, X, y, "source")


def shifted(seed, features, classes, rows):
    random = np.random.default_rng(seed)
    y = np.arange(2 * rows) % classes
    X = random.normal(size=(classes, features))[y] + random.normal(size=(2 * rows, features))
    target = X[rows:] @ random.normal(size=(features, features)) + random.normal(size=features)
    return X[:rows], y[:rows], target, y[rows:]


problems = st.builds(
    shifted, st.integers(0, 999), st.integers(1, 5), st.integers(2, 4), st.integers(4, 60)
)


def test_the_source_model_is_plain_lda():
    X, y = blobs(np.random.default_rng(0), 100, share=0.3)
    model = teach(adapt.TargetContrastiveLDA(floor=1e-6, scale=False), X, y, X)
    model.solve()
    residuals = X - np.array([X[y == k].mean(axis=0) for k in (0, 1)])[y]
    expected = stats.multivariate_normal(cov=residuals.T @ residuals / 100).logpdf(residuals)
    expected += np.log(np.bincount(y) / 100)[y]
    assert likelihoods(model, X, y, "source") == pytest.approx(expected)
    assert model.gain == pytest.approx(0, abs=1e-6)  # the target is the source


@given(problems, st.booleans())
def test_every_labeling_gains_at_least_the_certificate(problem, scale):
    source, y, target, truth = problem
    model = teach(adapt.TargetContrastiveLDA(floor=1e-3, scale=scale), source, y, target)
    model.solve(1e-4)
    worst = np.min([gains(model, target, np.full(len(y), k)) for k in set(y)], axis=0)
    assert gains(model, target, truth).mean() >= model.gain - 1e-8
    assert worst.mean() == pytest.approx(model.gain)
    assert worst.mean() >= -1e-9
    assert model.gap <= 1e-4


@given(problems)
def test_the_guarantee_holds_on_the_window_after_every_row(problem):
    source, y, target, truth = problem
    model = adapt.TargetContrastiveLDA(window=25)
    model.learn_many(source, y)
    for t, x in enumerate(target):
        model.learn_one(dict(enumerate(x)), truth[t] if t % 7 == 0 else None, domain="target")
        if t % 5 == 0:
            model.learn_one(dict(enumerate(source[t])), y[t])
        window = slice(max(t - 24, 0), t + 1)
        assert gains(model, target[window], truth[window]).mean() >= model.gain - 1e-8


def test_the_stream_adapts_by_itself_and_target_labels_move_the_boundary():
    random = np.random.default_rng(0)
    (source, y), (target, truth) = blobs(random, 300), blobs(random, 300)
    target[:, 0] += 3
    model = teach(adapt.TargetContrastiveLDA(300), source, y, target, "source first")
    assert model.gain > 0.5
    assert accuracy(model, target, truth) < 0.65
    model.learn_many(target, truth, domain="target")
    assert accuracy(model, target, truth) > 0.9


def test_solving_needs_both_domains():
    with pytest.raises(ValueError, match="Learn both first"):
        adapt.TargetContrastiveLDA().solve()


@pytest.mark.parametrize(
    ("first", "second", "published", "certificate"),
    [
        ("cleveland", "va", (-3680, -3190, 0.410, 0.395), 2.45357),
        ("cleveland", "hungarian", (-4970, -4690, 0.174, 0.174), 0.94166),
        ("va", "hungarian", (-5940, -4800, 0.221, 0.231), 3.85776),
        ("va", "cleveland", (-6410, -5080, 0.287, 0.300), 4.39757),
        ("hungarian", "cleveland", (-5350, -5000, 0.201, 0.208), 1.13561),
        ("hungarian", "va", (-3600, -3250, 0.415, 0.415), 1.71834),
    ],
)
def test_the_published_heart_disease_figures(data, first, second, published, certificate):
    def hospital(name):
        path = data / "domains" / "heart_disease" / f"processed.{name}.data"
        table = np.nan_to_num(np.genfromtxt(path, delimiter=","))
        return zscore(np.delete(table[:, :13], 11, axis=1), 1), 1 * (table[:, 13] > 0)

    (source, y), (target, truth) = hospital(first), hospital(second)
    model = teach(adapt.TargetContrastiveLDA(floor=1e-3, scale=False), source, y, target)
    model.solve()
    assert model.gain == pytest.approx(certificate, abs=1e-3)
    models = ("source", np.bincount(y) / len(y), 0.001), ("target", model.priors, 0.01)
    for k, (domain, priors, tolerance) in enumerate(models):
        assert likelihoods(model, target, truth, domain).sum() == pytest.approx(published[k], abs=5)
        densities = [
            likelihoods(model, target, 0 * truth + c, domain) - np.log(priors[c]) for c in (0, 1)
        ]
        error = np.mean(np.argmax(densities, axis=0) != truth)
        assert error == pytest.approx(published[2 + k], abs=tolerance)
