"""The way into scikit-learn, which is imported only when that is taken."""

from __future__ import annotations

from typing import Any

from river import base

from streamshift._engine import asks, show


def to_sklearn(model: Any) -> Any:
    """Make a classifier or regressor one of scikit-learn's, which leaves the given one as it is.

    `fit` trains a fresh clone on the rows in their order, and keeps it in `model_`. `partial_fit`
    goes on from there, or from a copy of the model if there was no `fit`. Frames may hold text,
    gaps, categories and dates. A search names the model's arguments like `model__effort`.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.model_selection import cross_val_score
    >>> from streamshift import compat, tracking
    >>> frame = pd.DataFrame({"town": ["Aberly", "Brook", None] * 100, "kg": [1.5, None] * 150})
    >>> estimator = compat.to_sklearn(tracking.LinearClassifier())
    >>> cross_val_score(estimator, frame, frame["town"] == "Brook", cv=3).tolist()
    [1.0, 1.0, 1.0]

    """
    if not isinstance(model, base.Classifier | base.Regressor):
        raise TypeError(f"to_sklearn takes a River classifier or regressor, not {show(model)}.")
    if asks(model):
        raise TypeError(
            "scikit-learn cannot answer a sampler's requests. Give the sampler's model."
        )
    try:
        from streamshift.compat import estimators
    except ImportError as error:  # an older one lacks `validate_data`
        raise ModuleNotFoundError(
            "to_sklearn needs scikit-learn 1.6 or later: pip install scikit-learn"
        ) from error
    is_classifier = isinstance(model, base.Classifier)
    return (estimators.StreamClassifier if is_classifier else estimators.StreamRegressor)(model)
