import numpy as np
import pandas as pd
import pytest
from river import naive_bayes
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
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
