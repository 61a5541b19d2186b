"""A fitted scikit-learn or LightGBM model as a River estimator."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np
from river import base, dummy, stats

from streamshift._engine import as_category, as_number, clean_class, is_missing, show


class Frozen(base.Estimator):
    """Makes a fitted scikit-learn or LightGBM model a River estimator that does not learn.

    It is a classifier or a regressor, as that model is. A row's features are found by the names
    that the model was fitted on. Others are ignored, and a missing one is NaN.

    Parameters
    ----------
    fitted
        A fitted estimator or pipeline of scikit-learn's kind, or a LightGBM `Booster`.
    features
        The names of its columns, in order, if it was fitted on an array. By default 0, 1 and so on.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LinearRegression
    >>> from streamshift import compat
    >>> fitted = LinearRegression().fit(pd.DataFrame({"km": [1, 2, 3]}), [5, 7, 9])
    >>> round(compat.Frozen(fitted).predict_one({"km": 10, "town": "Aberly"}), 6)
    23.0

    """

    def __init__(self, fitted: Any, features: Sequence[Hashable] | None = None) -> None:
        self.fitted, self.features = fitted, None if features is None else list(features)
        if not is_predictor(fitted):
            raise TypeError(
                f"Frozen takes a fitted scikit-learn or LightGBM model, not {show(fitted)}."
            )
        is_lightgbm = type(fitted).__module__.startswith("lightgbm.")
        self._model = (_LightGBM if is_lightgbm else _ScikitLearn)(fitted, self.features)
        self._last: tuple[Any, Any] = None, None

    @property
    def _last_step(self) -> Any:
        """Make `isinstance` take it for a classifier or a regressor, as it does a pipeline."""
        if self._model.classes:
            return dummy.PriorClassifier()
        return dummy.StatisticRegressor(stats.Mean())

    @property
    def _multiclass(self) -> bool:
        return len(self._model.classes) > 2

    def learn_one(self, x: Any, y: Any = None, w: float = 1.0, **kwargs: Any) -> None:
        """Learn nothing."""

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> Any:
        """Give the most probable class, or the predicted number."""
        classes, outputs = self._model.classes, self._outputs(x)
        return classes[outputs.argmax()] if classes else outputs.item()

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Give the probability of each class. A model that has none is taken to be sure."""
        if not self._model.classes:
            raise AttributeError("The model is a regressor, so it has no classes. Use predict_one.")
        return dict(zip(self._model.classes, self._outputs(x).tolist(), strict=True))

    def _outputs(self, x: Mapping[Any, Any]) -> np.ndarray:
        """A wrapper asks twice for an event, and the model is slow, so keep the last answer."""
        cells = [None if is_missing(cell) else cell for cell in self._model.cells(x)]
        names = self._model.names
        if len(x) >= len(names) == cells.count(None) and not any(name in x for name in names):
            raise ValueError(
                f"The row has none of the model's features, which are {show(names)}. If it was "
                "fitted on an array, name the columns: compat.Frozen(fitted, features=[...])."
            )
        last = self._last
        if cells != last[0]:
            self._last = last = cells, np.ravel(self._model.predict(cells))
        return last[1]


def is_predictor(model: Any) -> bool:
    """Tell a model of scikit-learn's kind."""
    return callable(getattr(model, "predict", None))


class _ScikitLearn:
    def __init__(self, fitted: Any, features: list[Hashable] | None) -> None:
        self._fitted = fitted
        self.columns = list(getattr(fitted, "feature_names_in_", ()))
        width = len(self.columns) or getattr(fitted, "n_features_in_", 0)
        if not width:
            raise ValueError(
                f"This {type(fitted).__name__} has not been fitted on a table. Call its fit first."
            )
        self.names = _checked(features, self.columns or list(range(width)))
        self.classes = [clean_class(label) for label in getattr(fitted, "classes_", ())]
        self._codes = dict(_codes_within(fitted))

    def cells(self, x: Mapping[Any, Any]) -> list[Any]:
        return [x.get(name) for name in self.names]

    def predict(self, cells: list[Any]) -> np.ndarray:
        tables = [self._codes.get(name, {}) for name in self.columns or self.names]
        cells = [codes.get(cell, cell) for codes, cell in zip(tables, cells, strict=True)]
        X = np.array([[math.nan if cell is None else cell for cell in cells]], object)
        if self.columns:
            import pandas

            X = pandas.DataFrame(X, columns=self.columns).infer_objects()
            X = X.astype(dict.fromkeys(X.columns[[cell is None for cell in cells]], object))
        elif not any(isinstance(cell, str) for cell in cells):
            X = X.astype(float)
        if not self.classes:
            return np.asarray(self._fitted.predict(X), float)
        if hasattr(self._fitted, "predict_proba"):
            return self._fitted.predict_proba(X)
        return 1.0 * (self._fitted.classes_ == self._fitted.predict(X)[0])


def _codes_within(part: Any) -> Iterator[tuple[Hashable, dict[Any, Any]]]:
    """Find the encoders' categories that are no text, by the text that a table makes of them."""
    if hasattr(part, "categories_") and hasattr(part, "feature_names_in_"):
        for name, values in zip(part.feature_names_in_, part.categories_, strict=False):
            if not any(isinstance(value, str) for value in values):
                yield name, {as_category(value): value for value in values}
    inner = vars(part).values() if hasattr(part, "get_params") else part
    for each in inner if isinstance(inner, list | tuple | ValuesView) else ():
        yield from () if isinstance(each, type) else _codes_within(each)


class _LightGBM:
    """Asks the booster itself, which is thirty times as fast as a frame of one row."""

    def __init__(self, fitted: Any, features: list[Hashable] | None) -> None:
        self._booster = booster = getattr(fitted, "booster_", fitted)
        if not hasattr(booster, "feature_name"):
            raise ValueError(f"This {type(fitted).__name__} is not fitted. Call its fit first.")
        columns = booster.feature_name()
        is_unnamed = columns == [f"Column_{place}" for place in range(len(columns))]
        self.names = _checked(features, list(range(len(columns))) if is_unnamed else columns)
        text = booster.model_to_string(num_iteration=1)
        places = [int(place) for place in re.findall(r"\d+", _setting(text, "categorical_feature"))]
        categories = booster.pandas_categorical or []
        if categories and len(places) != len(categories):
            raise ValueError(
                "The model does not say which of its columns were pandas categoricals. Wrap it "
                "in a scikit-learn pipeline that encodes them, or use unordered categoricals."
            )
        self._codes = {
            place: {as_category(value): float(code) for code, value in enumerate(values)}
            for place, values in zip(sorted(places), categories, strict=False)
        }
        objective, count = _setting(text, "objective"), booster.num_model_per_iteration()
        own = [False, True] if objective == "binary" else range(count if count > 1 else 0)
        self.classes = [clean_class(label) for label in getattr(fitted, "classes_", own)]

    def cells(self, x: Mapping[Any, Any]) -> list[Any]:
        if not all(name in x for name in self.names):  # LightGBM writes _ for a space
            x = {name.replace(" ", "_"): x[name] for name in x if isinstance(name, str)} | dict(x)
        return [x.get(name) for name in self.names]

    def predict(self, cells: list[Any]) -> np.ndarray:
        X = np.array([[self._encode(place, cell) for place, cell in enumerate(cells)]])
        outputs = np.ravel(self._booster.predict(X, num_threads=1))
        return (
            np.array([1 - outputs[0], outputs[0]]) if len(self.classes) > len(outputs) else outputs
        )

    def _encode(self, place: int, cell: Any) -> float:
        if cell is None or place in self._codes:
            return self._codes.get(place, {}).get(as_category(cell), math.nan)
        try:
            return float(cell) if (number := as_number(cell)) is None else number
        except (TypeError, ValueError):
            raise TypeError(
                f"Feature {show(self.names[place])} is {show(cell)}, but the model was fitted on "
                "numbers there."
            ) from None


def _setting(model_text: str, name: str) -> str:
    found = re.search(rf"^\[{name}: (.*)\]$", model_text, re.MULTILINE)
    return found[1] if found else ""


def _checked(features: list[Hashable] | None, own: list[Hashable]) -> list[Hashable]:
    if features is not None and len(features) != len(own):
        raise ValueError(
            f"features has {len(features)} names, but the model was fitted on {len(own)} columns."
        )
    return features or own
