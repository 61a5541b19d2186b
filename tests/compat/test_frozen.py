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
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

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
