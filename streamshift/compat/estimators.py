"""A River estimator as scikit-learn's."""

from __future__ import annotations

import copy
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from streamshift._engine import (
    UNSET,
    Table,
    Teacher,
    arguments_of,
    class_probabilities,
    clean_class,
    is_ours,
)


class _Estimator(BaseEstimator):
    def __init__(self, model: Any) -> None:
        self.model = model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give `model` and, if `deep`, its arguments under names like `model__effort`."""
        return {"model": self.model} | (_arguments(self.model, "model") if deep else {})

    def set_params(self, **params: Any) -> Self:
        """Change arguments. One of the model's puts an untrained clone in its place."""
        self.model = params.pop("model", self.model)
        known = self.get_params()
        for path, value in params.items():
            if path not in known:
                raise ValueError(f"Invalid parameter {path!r}. Valid ones are {sorted(known)}.")
            if value is not known[path]:
                self.model = _with_argument(self.model, path.split("__")[1:], value)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a fresh clone of the model on the rows, in their order. It is `model_`."""
        return self._learn(self.model.clone(), X, y, sample_weight, is_first=True)

    def _go_on(self, X: Any, y: Any, w: Any, classes: Any = None) -> Self:
        is_first = not self.__sklearn_is_fitted__()
        model = copy.deepcopy(self.model) if is_first else self.model_
        return self._learn(model, X, y, w, is_first, classes)

    def _learn(
        self, model: Any, X: Any, y: Any, w: Any, is_first: bool, classes: Any = None
    ) -> Self:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        X, y = self._features(X, is_first), self._labels(column_or_1d(y, warn=True))
        check_consistent_length(X, y)
        if w is not None:
            w = check_array(np.full(len(y), w) if np.isscalar(w) else w, ensure_2d=False)
            if not w.any():
                raise ValueError("sample_weight must hold a weight that is not zero.")
        self._teach(model, X, y, w, is_first, classes)
        self.model_: Any = model
        return self

    def _teach(self, model: Any, X: Any, y: Any, w: Any, is_first: bool, classes: Any) -> None:
        if is_ours(model):
            model.learn_many(X, y, UNSET if w is None else w)
        else:
            teacher, weights = Teacher.of(model, 0), np.ones(len(y)) if w is None else w
            for x, label, weight in zip(_rows(X), y.tolist(), weights.tolist(), strict=True):
                teacher.teach(model, x, label, weight)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return check_array(y, ensure_2d=False, input_name="y")

    def _features(self, X: Any, is_first: bool = False) -> Any:
        """Check the columns. A frame stays as it is, with its text, gaps, categories and dates."""
        if nw.dependencies.is_into_dataframe(X):
            return validate_data(self, X, reset=is_first, skip_check_array=True)
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or its numbers would become text
        options = {"dtype": None, "accept_sparse": "csr", "ensure_all_finite": False}
        X = validate_data(self, X, reset=is_first, **options)
        if "feature_names_in_" not in vars(self):
            return X
        import pandas  # scikit-learn has warned that the names are lacking

        return pandas.DataFrame(X, columns=self.feature_names_in_)

    def _to_predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._features(X)


class StreamClassifier(ClassifierMixin, _Estimator):
    """What `compat.to_sklearn` makes of a classifier."""

    classes_: np.ndarray

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go on with more rows. The first call starts from a copy of the model, trained or not."""
        return self._go_on(X, y, sample_weight, classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each row's probabilities, in the order of `classes_`."""
        X, labels = self._to_predict(X), self._model_labels()
        if not is_ours(self.model_):
            answers = [class_probabilities(self.model_, x) for x in _rows(X)]
            return np.array([[each.get(label, 0.0) for label in labels] for each in answers])
        columns = np.asarray(self.model_.predict_proba_many(X)).T
        by_label = dict(zip(self.model_.classes, columns, strict=True))
        return np.array([by_label.get(label, 0 * columns[0]) for label in labels]).T

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's class."""
        X, places = self._to_predict(X), {k: place for place, k in enumerate(self._model_labels())}
        if not is_ours(self.model_):  # one with no answer gives the first class
            return self.classes_[[places.get(self.model_.predict_one(x), 0) for x in _rows(X)]]
        answers = np.asarray(self.model_.predict_many(X)).tolist()
        return self.classes_[[places[answer] for answer in answers]]

    def _model_labels(self) -> list[Any]:
        """Give `classes_` as the model knows them."""
        return [False, True] if self._is_boolean else [*map(clean_class, self.classes_.tolist())]

    def _teach(self, model: Any, X: Any, y: Any, w: Any, is_first: bool, classes: Any) -> None:
        if is_first:
            known = (
                model.classes if is_ours(model) else [*class_probabilities(model, Table.of(X)[0])]
            )
            # River's binary classifiers know only False and True, and take any label for a number.
            self._is_boolean = not is_ours(model) and [*map(type, known)] == [bool, bool]
            known = [] if self._is_boolean else known
        else:
            known = self.classes_
        lists = [each for each in (known, classes) if each is not None and len(each)]
        found = unique_labels(y, *lists)
        if self._is_boolean and len(found) != 2:
            raise ValueError(
                f"{model} takes two classes, not {len(found)}. Give partial_fit both in "
                "classes=, or for more take a classifier of many classes."
            )
        super()._teach(model, X, y == found[1] if self._is_boolean else y, w, is_first, classes)
        if is_ours(model) and len(model.classes) > len(found):  # True has brought False along
            found = np.array(model.classes, None if y.dtype.kind == "U" else y.dtype)
        self.classes_ = found

    def _labels(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        return y


class StreamRegressor(RegressorMixin, _Estimator):
    """What `compat.to_sklearn` makes of a regressor."""

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on with more rows. The first call starts from a copy of the model, trained or not."""
        return self._go_on(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's number."""
        X = self._to_predict(X)
        if is_ours(self.model_):
            return np.asarray(self.model_.predict_many(X), float)
        return np.array([self.model_.predict_one(x) for x in _rows(X)], float)


def _rows(X: Any) -> list[dict[Any, Any]]:
    table = Table.of(X)
    return [table[index] for index in range(len(table))]


def _arguments(model: Any, path: str) -> dict[str, Any]:
    """Give the arguments of one of our estimators, and of those within it."""
    found: dict[str, Any] = {}
    for name, value in (arguments_of(model) if is_ours(model) else {}).items():
        found |= {f"{path}__{name}": value} | _arguments(value, f"{path}__{name}")
    return found


def _with_argument(model: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    return model.clone({name: _with_argument(getattr(model, name), rest, value) if rest else value})
