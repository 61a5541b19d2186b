import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from river import base
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from streamshift import evaluate, monitor
from streamshift.compat import Frozen

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "net kg": np.where(RANDOM.random(300) < 0.1, np.nan, RANDOM.normal(size=300)),
        "town": pd.Categorical(RANDOM.choice(["Crail", "Aberly", None], 300)),
        "zone": pd.Categorical(RANDOM.choice([30, 10, 20], 300)),
    }
)
SIGNAL = FRAME["net kg"].fillna(1) + (FRAME["town"] == "Crail") - 2 * (FRAME["zone"] == 20)
LABELS = np.array(["early", "late", "lost"])[np.digitize(SIGNAL, [-1, 0.5])]
TREES = {"n_estimators": 10, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}


def encoded(model):
    encoders = (SimpleImputer(), ["net kg"]), (OneHotEncoder(), ["town", "zone"])
    return make_pipeline(make_column_transformer(*encoders), model)


def imputed(model):
    numbers = make_pipeline(FunctionTransformer(np.tanh), SimpleImputer())
    codes = make_pipeline(SimpleImputer(), OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(make_column_transformer((numbers, ["net kg"]), (codes, ["zone"])), model)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lightgbm.LGBMClassifier(**TREES), LABELS),
        (lightgbm.LGBMClassifier(**TREES), SIGNAL > 0),
        (lightgbm.LGBMRegressor(**TREES), SIGNAL),
        (HistGradientBoostingClassifier(max_iter=5), LABELS),
        (encoded(LogisticRegression()), LABELS),
        (encoded(RidgeClassifier()), LABELS),
        (encoded(Ridge()), SIGNAL),
        (imputed(Ridge()), SIGNAL),
        (make_pipeline("passthrough", encoded(Ridge())), SIGNAL),
        (FrozenEstimator(encoded(LogisticRegression()).fit(FRAME, LABELS)), LABELS),
        (GridSearchCV(lightgbm.LGBMRegressor(**TREES), {"max_depth": [2]}, cv=2), SIGNAL),
    ],
)
def test_it_answers_as_the_fitted_model_does_on_its_frame(model, y):
    frozen, rows = pickle.loads(pickle.dumps(Frozen(model.fit(FRAME, y)))).clone(), FRAME[:20]
    expected = pytest.approx(model.predict(rows).tolist())
    assert (
        isinstance(frozen, base.Regressor) == (y is SIGNAL) != isinstance(frozen, base.Classifier)
    )
    assert [frozen.predict_one(x | {"more": 1}) for x in rows.to_dict("records")] == expected
    result = evaluate.prequential((rows, y[:20]), monitor.ErrorMonitor(frozen, by="town"))
    assert result.predictions.tolist() == expected
    if hasattr(model, "predict_proba"):
        given = np.transpose([result.probabilities[label] for label in model.classes_])
        assert given == pytest.approx(model.predict_proba(rows))


def test_a_tuned_threshold_is_kept():
    model = FixedThresholdClassifier(encoded(LogisticRegression()), threshold=0.95)
    frozen, rows = Frozen(model.fit(FRAME, SIGNAL > 0)), FRAME[:20]
    assert [*map(frozen.predict_one, rows.to_dict("records"))] == model.predict(rows).tolist()
    assert (model.predict(rows) != model.predict_proba(rows).argmax(axis=1)).any()


@pytest.mark.parametrize("options", [{}, {"delay": 20}, {"key": "shop"}], ids=str)
def test_a_tuned_threshold_is_scored_and_its_probabilities_are_untouched(options):
    rows, y = FRAME[["net kg"]].fillna(0)[:80], np.where(SIGNAL > 0, "late", "early")[:80]
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(rows, y)
    table = rows.assign(y=y, shop=np.arange(80) % 2)
    duel = evaluate.compare(table, {"old": Frozen(model)}, target="y", alarms=False, **options)
    for result in duel["old"], evaluate.prequential(table, Frozen(model), target="y", **options):
        assert result.predictions.tolist() == model.predict(rows).tolist()
        assert result.metrics["accuracy"] == pytest.approx(model.score(rows, y))
        assert result.probabilities["late"] == pytest.approx(model.predict_proba(rows)[:, 1])
    assert (model.predict(rows) != model.estimator_.predict(rows)).any()


def test_a_gap_is_none_for_an_encoder_that_was_fitted_on_none():
    towns = pd.DataFrame({"town": ["Aberly", None, "Crail"]}, dtype=object)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()).fit(towns, [0, 9, 0])
    assert Frozen(model).predict_one({}) == pytest.approx(model.predict(towns)[1])


def test_columns_that_are_named_by_other_numbers_are_not_shifted():
    frame = pd.DataFrame(RANDOM.normal(size=(20, 3)))
    model, x = Ridge().fit(frame[[1, 2]], frame[0]), {1: 5.0, 2: 7.0}
    with pytest.raises(ValueError, match="features="):
        Frozen(model).predict_one(x)
    assert Frozen(model, [1, 2]).predict_one(x) == model.predict([[5, 7]])[0]


def test_several_targets_are_refused():
    with pytest.raises(ValueError, match="predicts 2 targets"):
        Frozen(Ridge().fit([[0], [1]], [[0, 1], [1, 0]])).predict_one({0: 1})


def test_a_booster_and_a_model_of_arrays():
    X = FRAME[["net kg"]].fillna(0).to_numpy()
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, X[:, 0] > 0)
    )
    assert Frozen(booster).predict_proba_one({0: 1.0})[True] == booster.predict([[1.0]])[0]
    ridge = Ridge().fit(X, SIGNAL)
    assert Frozen(ridge, ["kg"]).predict_one({"kg": 2}) == ridge.predict([[2]])[0]
    for fitted in booster, ridge:
        with pytest.raises(ValueError, match="features="):
            Frozen(fitted).predict_one({"kg": 2})


@pytest.mark.parametrize("model", [Ridge(), lightgbm.LGBMRegressor(), encoded(Ridge())])
def test_a_model_that_is_not_fitted_is_refused(model):
    with pytest.raises(ValueError, match="fit first"):
        Frozen(model)


def test_scikit_learn_is_not_imported():
    script = (
        "import sys; from streamshift import adapt, compat; assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
