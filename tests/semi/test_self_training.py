import pickle

import numpy as np
import pytest
from river import base, dummy, linear_model, naive_bayes
from scipy import special

from streamshift import evaluate, semi, tracking
from tests.semi import streams
from tests.support import answers, as_rows, messy_rows, state_of


class Parity(base.Classifier):
    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return {int(x[1] % 2): 1.0}


def wrapped(**arguments):
    return semi.SelfTraining(tracking.LinearClassifier(), **arguments)


def line(rows=8000):
    return streams.line(np.random.default_rng(0), rows)


def in_an_outage(rows=400):
    X, y = line(rows)
    model = wrapped()
    model.learn_many(X, streams.first_labels(y))
    return model, dict(enumerate(X[-1].tolist())), int(y[-1])


@pytest.mark.parametrize("stream", [streams.line, streams.rotation])
@pytest.mark.parametrize("is_awkward", [False, True])
def test_it_follows_the_drift_when_labels_stop(stream, is_awkward):
    random = np.random.default_rng(1)
    X, y = stream(random)
    X = streams.awkward(random, X) if is_awkward else X
    assert streams.outage_accuracy(tracking.LinearClassifier(), X, y) < 60
    assert streams.outage_accuracy(wrapped(), X, y) > 95


def test_gaps_categories_and_wild_readings_do_not_throw_it_off():
    X, y = streams.rotation(np.random.default_rng(1))
    rows = as_rows(X, streams.first_labels(y))
    for t, (x, _) in enumerate(rows):
        x |= {"town": f"town {t % 3}", "rare": float(t % 7) if t % 5 == 0 else None}
        if t in (0, 120, 3000):
            x[0] = 1e30
    assert np.mean((evaluate.prequential(rows, wrapped()).predictions == y)[150:]) > 0.95


def test_neighbors_follow_classes_that_means_cannot_tell_apart():
    random = np.random.default_rng(0)
    X, corner = streams.rotation(random, radius=10)
    model = wrapped()
    assert streams.outage_accuracy(model, X, corner % 2) > 95
    assert model.is_acting


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.5])
def test_scattered_labels_are_no_outage(rate):
    X, y = streams.line(np.random.default_rng(0), 20_000, speed=0.01)
    shown = np.where(np.random.default_rng(1).random(len(y)) < rate, y, np.nan)
    model, plain = wrapped(), streams.predictions(tracking.LinearClassifier(), X, shown)
    assert np.array_equal(streams.predictions(model, X, shown), plain)
    assert model.guesses == 0


def test_it_starts_after_twenty_rows_and_counts_its_guesses():
    for rows, guesses in (170, 0), (171, 1), (400, 230):
        model, _, _ = in_an_outage(rows)
        assert (model.is_acting, model.guesses) == (guesses > 0, guesses)


@pytest.mark.parametrize("is_announced", [False, True])
def test_a_label_or_its_announcement_ends_the_outage(is_announced):
    model, x, y = in_an_outage()
    assert model.predict_proba_one(x) != model.model.predict_proba_one(x)
    model.learn_one(x, None if is_announced else y, event_id="a")
    assert not model.is_acting
    assert model.predict_proba_one(x) == model.model.predict_proba_one(x)


def test_late_labels_are_no_outage():
    X, y = line(2000)
    model = wrapped()
    model.learn_many(X[:150], y[:150])
    model.learn_many(X[150:], event_id=range(150, 2000))
    assert (model.is_acting, model.guesses) == (False, 0)


def test_it_stays_out_without_evidence():
    X, y = line(1000)
    in_runs = np.argsort(y[:150], kind="stable")
    cases = {
        "few labels": (X, streams.first_labels(y, 49)),
        "noise": (X, streams.first_labels(np.roll(y, 1))),
        "labels repeat": (np.r_[X[in_runs], X], streams.first_labels(np.r_[y[in_runs], y])),
        "one class": (X, streams.first_labels(0 * y)),
    }
    for name, (inputs, shown) in cases.items():
        model = wrapped()
        model.learn_many(inputs, shown)
        assert model.guesses == 0, name


def test_it_stays_out_where_the_model_is_clearly_better():
    # One row in 14 lies among the other class. Only the parity of a code gives it away.
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    side = y ^ (np.arange(400) % 14 == 0)
    X = np.c_[random.normal(10 * side), 2 * random.integers(1000, size=400) + y]
    for is_perfect in False, True:
        model = semi.SelfTraining(Parity() if is_perfect else dummy.PriorClassifier())
        model.learn_many(X, streams.first_labels(y, 300))
        assert model.is_acting != is_perfect


def test_chance_does_not_make_it_step_down():
    for seed in range(20):
        X, y = streams.rotation(np.random.default_rng(seed))
        model = wrapped()
        model.learn_many(X, streams.first_labels(y))
        assert model.is_acting, seed


def test_it_steps_down_when_one_class_swallows_the_other():
    # The classes close in on the boundary, where the model still tells them apart.
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    X = np.where(np.arange(3000) < 150, np.where(y, 1.0, -9.0), np.where(y, 1.0, -3.0))
    X = random.normal(X, 0.3)[:, None]
    model = semi.SelfTraining(linear_model.LogisticRegression(intercept_lr=0))
    model.learn_many(X[:600], streams.first_labels(y)[:600])
    assert model.guesses > 0
    assert not model.is_acting
    assert model.predict_one({0: -3.0}) == 0

    # After a label, it has to earn its trust anew.
    outage = model._state.outage
    strayed = outage.acting[0]
    model.learn_many(X[600:700], streams.first_labels(y[600:700], 1))
    assert outage.acting[0] != strayed


@pytest.mark.parametrize("change", ["both classes leap", "one class is gone"])
def test_it_hands_back_for_good_once_it_has_lost_touch(change):
    random, t = np.random.default_rng(0), np.arange(1500)
    y = random.integers(2, size=1500)
    if change == "both classes leap":
        centers = 6 * y + np.clip((t - 500) / 10, 0, 6)
    else:
        centers = np.where(t // 500 == 1, 0, 6 * y)
    X, model = random.normal(centers, 0.5)[:, None], wrapped()
    model.learn_many(X[:500], streams.first_labels(y)[:500])
    assert model.is_acting
    model.learn_many(X[500:])
    assert not model.is_acting
    assert model.predict_proba_one({0: 3.0}) == model.model.predict_proba_one({0: 3.0})


def test_the_model_never_learns_a_guess():
    model, _, _ = in_an_outage()
    plain, (X, y) = tracking.LinearClassifier(), line(400)
    plain.learn_many(X[:150], y[:150])
    assert model.model.weights == plain.weights


def test_it_resumes_exactly_in_an_outage():
    model, _, _ = in_an_outage()
    twin, rows = pickle.loads(state_of(model)), as_rows(line(400)[0][300:], np.full(100, np.nan))
    assert answers(twin, rows) == answers(model, rows)
    assert (twin.is_acting, twin.guesses) == (True, 330)


def test_it_works_around_a_river_model():
    X, y = streams.line(np.random.default_rng(0), 1500, speed=2)
    assert streams.outage_accuracy(naive_bayes.GaussianNB(), X, y) < 75
    assert streams.outage_accuracy(semi.SelfTraining(naive_bayes.GaussianNB()), X, y) > 92


def test_class_means_answer_as_a_plain_version():
    X, y = line(400)
    means, counts, variances, seen = np.zeros((2, 2)), np.zeros(2), np.zeros(2), 0
    for t, (x, k) in enumerate(zip(X[:150], y, strict=False)):
        counts[k] += 1
        if t < 3:  # there is no scale yet
            continue
        if not means[k].any():
            means[k] = x
            continue
        seen += 1
        variances += max(1 / seen, 0.025 / 2) * ((x - means[k]) ** 2 - variances)
        means[k] += max(1 / counts[k], 0.05) * (x - means[k])
    for x in X[170:]:
        p = special.softmax(np.log(counts) - ((x - means) ** 2 / variances).sum(axis=1) / 2)
        k = p.argmax()
        variances += max(1 / (seen := seen + 1), 0.025 / 2) * ((x - means[k]) ** 2 - variances)
        means[k] += 0.05 * (x - means[k])
    x = means.mean(axis=0) + 0.2
    p = special.softmax(np.log(counts) - ((x - means) ** 2 / variances).sum(axis=1) / 2)
    given = in_an_outage()[0].predict_proba_one(dict(enumerate(x)))
    assert given == pytest.approx(dict(enumerate(p)), abs=3e-3)  # it also has a least variance


def test_classic_self_training_matches_a_plain_loop():
    plain, guesses = tracking.LinearClassifier(tracking.Constant(0.1)), 0
    model = semi.SelfTraining(plain.clone(), threshold=0.8, strength=0.5)
    X, y = line(300)
    for x, label in as_rows(X, streams.first_labels(y, 30)):
        p = plain.predict_proba_one(x)
        assert model.predict_proba_one(x) == p
        model.learn_one(x, label, w=3)
        if not np.isnan(label):
            plain.learn_one(x, label, w=3)
        elif max(p.values()) >= 0.8:
            plain.learn_one(x, max(p, key=p.get), w=1.5)
            guesses += 1
    assert 0 < model.guesses == guesses < 270


@pytest.mark.parametrize(
    "model",
    [wrapped(strength=0), wrapped(strength=0, threshold=0), semi.LowDensityClassifier(strength=0)],
    ids=str,
)
def test_at_strength_zero_unlabeled_rows_change_nothing(model):
    X, y = line(150)
    alone, unlabeled = model.clone(), 3 * np.random.default_rng(1).normal(size=(50, 2))
    for x, label in as_rows(X, y):
        assert model.predict_proba_one(x) == alone.predict_proba_one(x)
        alone.learn_one(x, label)
        model.learn_one(x, label)
        model.learn_many(unlabeled)
    model.learn_many(np.tile(unlabeled, (20, 1)))
    rows = messy_rows(model, 30)
    assert answers(model, rows) == answers(alone, rows)


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="wraps a River classifier"):
        semi.SelfTraining(tracking.LinearRegressor())
    for name in "threshold", "strength":
        with pytest.raises(ValueError, match=f"{name} must be .* at most 1"):
            wrapped(**{name: 90})
