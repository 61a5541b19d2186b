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
        fitted = getattr(fitted, "best_estimator_", fitted)  # of a search
        is_lightgbm = type(fitted).__module__.startswith("lightgbm.")
        self._model = (_LightGBM if is_lightgbm else _ScikitLearn)(fitted, self.features)
        self._last: tuple[Any, Any] = None, None  # some cells, and the answers for them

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
        """Give the model's own class or number. One with a tuned threshold keeps to it."""
        answers = self._ask("predict", x)
        if len(answers) > 1:
            raise ValueError(
                f"The model predicts {len(answers)} targets. Fit and freeze one for each."
            )
        return clean_class(answers[0]) if self._model.classes else float(answers[0])

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Give the probability of each class. A model that has none is taken to be sure."""
        if not self._model.classes:
            raise AttributeError("The model is a regressor, so it has no classes. Use predict_one.")
        return dict(zip(self._model.classes, self._ask("predict_proba", x), strict=True))

    def _ask(self, method: str, x: Mapping[Any, Any]) -> list[Any]:
        """A wrapper asks twice for an event, and the model is slow, so keep the last answers."""
        cells = [None if is_missing(cell) else cell for cell in self._model.cells(x)]
        names = self._model.names
        if len(x) >= len(names) == cells.count(None) and not any(name in x for name in names):
            raise ValueError(
                f"The row has none of the model's features, which are {show(names)}. If it was "
                "fitted on an array, name the columns: compat.Frozen(fitted, features=[...])."
            )
        if (
            self.features is None
            and names[0] == 0
            and len(names) in x
            and not all(name in x for name in names)
        ):
            raise ValueError(
                f"The model takes the features 0 to {len(names) - 1}, but the row has "
                f"{show(list(x))}. scikit-learn keeps no column names that are numbers, so give "
                "them: compat.Frozen(fitted, features=[...])."
            )
        last = self._last
        if cells != last[0]:
            self._last = last = cells, {}
        if method not in last[1]:
            last[1][method] = np.ravel(getattr(self._model, method)(cells)).tolist()
        return last[1][method]


def is_predictor(model: Any) -> bool:
    """Tell a model of scikit-learn's kind."""
    return callable(getattr(model, "predict", None))


class _ScikitLearn:
    def __init__(self, fitted: Any, features: list[Hashable] | None) -> None:
        self._fitted = fitted
        # A pipeline asks its first step for these, even if that is "passthrough".
        steps = [step for _, step in getattr(fitted, "steps", ()) if hasattr(step, "fit")]
        first = steps[0] if steps else fitted
        self.columns = list(getattr(first, "feature_names_in_", ()))
        width = len(self.columns) or getattr(first, "n_features_in_", 0)
        if not width:
            raise ValueError(
                f"This {type(fitted).__name__} has not been fitted on a table. Call its fit first."
            )
        self.names = _checked(features, self.columns or list(range(width)))
        self.classes = [clean_class(label) for label in getattr(fitted, "classes_", ())]
        self._codes: dict[Hashable, dict[Any, Any]] = {}
        for name, categories in _categories_within(fitted, self.columns or self.names):
            self._codes.setdefault(name, {}).update(_codes(categories))

    def cells(self, x: Mapping[Any, Any]) -> list[Any]:
        return [x.get(name) for name in self.names]

    def predict(self, cells: list[Any]) -> np.ndarray:
        return self._fitted.predict(self._table(cells))

    def predict_proba(self, cells: list[Any]) -> np.ndarray:
        if hasattr(self._fitted, "predict_proba"):
            return self._fitted.predict_proba(self._table(cells))
        return 1.0 * (self._fitted.classes_ == self.predict(cells)[0])

    def _table(self, cells: list[Any]) -> Any:
        row = dict(zip(self.columns or self.names, cells, strict=True))
        values = [
            self._codes.get(name, {}).get(cell, math.nan if cell is None else cell)
            for name, cell in row.items()
        ]
        X = np.array([values], object)
        if not self.columns:
            return X if any(isinstance(each, str | None) for each in values) else X.astype(float)
        import pandas

        # An encoder of text refuses a gap that is a float, and a function of numbers any other.
        gaps = {name: object for name in row if row[name] is None and name in self._codes}
        return pandas.DataFrame(X, columns=self.columns).infer_objects().astype(gaps)


def _categories_within(part: Any, names: Any) -> Iterator[tuple[Hashable, Any]]:
    """Yield each column that an encoder may see, with its categories where they are known.

    An encoder after an imputer was fitted on an array, and has the columns of its pipeline.
    """
    names = getattr(part, "feature_names_in_", names)
    if hasattr(part, "categories_"):
        is_aligned = len(names) == len(part.categories_)
        yield from zip(names, part.categories_ if is_aligned else [()] * len(names), strict=True)
    inner = vars(part).values() if hasattr(part, "get_params") else part
    for each in inner if isinstance(inner, list | tuple | ValuesView) else ():
        yield from () if isinstance(each, type) else _categories_within(each, names)


def _codes(categories: Any) -> dict[Any, Any]:
    """Give the categories that are no text by what a table makes of them. None is not NaN here."""
    if any(isinstance(value, str) for value in categories):
        return {None: None} if any(value is None for value in categories) else {}
    return {as_category(value): value for value in categories}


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

    def predict(self, cells: list[Any]) -> Any:
        outputs = self.predict_proba(cells)
        return self.classes[outputs.argmax()] if self.classes else outputs

    def predict_proba(self, cells: list[Any]) -> np.ndarray:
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
