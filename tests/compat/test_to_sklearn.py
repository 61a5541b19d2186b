import numpy as np
import pandas as pd
import pytest
from river import linear_model, naive_bayes
from sklearn import config_context
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from streamshift import compat, imbalance
from streamshift.tracking import ConvergingClassifier, ConvergingRegressor, LinearClassifier

ORDERED = "A weight is no repetition of a row, since the order of the rows counts."
LISTED = {
    "check_sample_weight_equivalence_on_dense_data": ORDERED,
    "check_sample_weight_equivalence_on_sparse_data": ORDERED,
}
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "town": RANDOM.choice(["Aberly", "Brook", None], 400),
        "kg": np.where(RANDOM.random(400) < 0.2, np.nan, RANDOM.normal(size=400)),
        "sent": pd.date_range("2025-01-01", periods=400, freq="h"),
    }
)
LABELS = np.where(FRAME["town"] == "Brook", "late", "on time")


@parametrize_with_checks(
    [compat.to_sklearn(ConvergingClassifier()), compat.to_sklearn(ConvergingRegressor())],
    expected_failed_checks=lambda _: LISTED,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_works_in_scikit_learns_tools_on_text_gaps_and_dates():
    pipeline = make_pipeline(FunctionTransformer(), compat.to_sklearn(ConvergingClassifier()))
    assert cross_val_score(pipeline, FRAME, LABELS, cv=3, scoring="roc_auc").min() > 0.99
    gains = permutation_importance(pipeline.fit(FRAME, LABELS), FRAME, LABELS, random_state=0)
    assert gains.importances_mean[0] > 0.3 > 0.01 > gains.importances_mean[1:].max()


def test_a_search_reaches_the_arguments_of_inner_models():
    estimator = compat.to_sklearn(imbalance.Balanced(LinearClassifier()))
    search = GridSearchCV(estimator, {"model__model__max_features": [1, 50]}, cv=2)
    with pytest.warns(UserWarning, match="max_features"):
        search.fit(FRAME, LABELS)
    assert search.best_estimator_.model_.model.max_features == 50
    assert estimator.model.model.max_features == 100_000


def test_partial_fits_are_one_fit_and_go_on_from_a_trained_model():
    model = LinearClassifier()
    whole = compat.to_sklearn(model).fit(FRAME, LABELS)
    model.learn_many(FRAME[:100], LABELS[:100])
    parts = compat.to_sklearn(model).partial_fit(FRAME[100:101], LABELS[100:101])
    assert parts.classes_.tolist() == ["late", "on time"]
    parts.partial_fit(FRAME[101:], LABELS[101:], classes=["late", "lost", "on time"])
    assert (parts.predict_proba(FRAME)[:, ::2] == whole.predict_proba(FRAME)).all()
    assert model._space.updates[0] == 100


def test_a_river_model_serves_too():
    X = RANDOM.normal(size=(200, 2))
    assert (
        compat.to_sklearn(naive_bayes.GaussianNB()).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.9
    )


@pytest.mark.parametrize("classes", [["early", "late"], [1, 2], [-1, 1], [False, True]])
def test_a_binary_river_model_takes_any_two_classes(classes):
    X = np.linspace(-9, 9, 100)[RANDOM.permutation(100), None]
    y, estimator = (
        np.take(classes, 1 * (X[:, 0] > 0)),
        compat.to_sklearn(linear_model.LogisticRegression()),
    )
    with pytest.raises(ValueError, match="two classes, not 1"):
        estimator.partial_fit(X[:1], y[:1])
    estimator.partial_fit(X[:1], y[:1], classes=classes).partial_fit(X[1:], y[1:])
    assert estimator.predict([[-5], [5]]).tolist() == classes
    assert estimator.predict_proba(X).sum(axis=1) == pytest.approx(1)
    with pytest.raises(ValueError, match="two classes, not 3"):
        estimator.fit(X, np.arange(100) % 3)


def test_a_trained_river_model_keeps_its_classes():
    model = naive_bayes.GaussianNB()
    for kg in -2, -1, 1, 2:
        model.learn_one({0: kg}, "late" if kg > 0 else "early")
    estimator = compat.to_sklearn(model).partial_fit([[3]], ["late"])
    assert estimator.predict([[-1.5], [1.5]]).tolist() == ["early", "late"]


def test_weights_are_routed_to_it():
    with config_context(enable_metadata_routing=True):
        estimator = compat.to_sklearn(LinearClassifier()).set_fit_request(sample_weight=True)
        estimator.set_score_request(sample_weight=False)
        weights = {"sample_weight": 1.0 * (LABELS == "late")}
        folds = cross_validate(estimator, FRAME, LABELS, params=weights, return_estimator=True)
    assert {*folds["estimator"][0].predict(FRAME)} == {"late"}


def test_a_river_model_keeps_its_own_threshold():
    class Wary(linear_model.LogisticRegression):
        def predict_one(self, x):
            return self.predict_proba_one(x)[True] > 0.9

    X = np.random.default_rng(0).normal(size=(300, 1))
    estimator = compat.to_sklearn(Wary()).fit(X, np.where(X[:, 0] > 0, "late", "early"))
    late = estimator.predict_proba(X)[:, 1]
    assert estimator.predict(X).tolist() == np.where(late > 0.9, "late", "early").tolist()
    assert ((late > 0.5) & (late < 0.9)).any()
