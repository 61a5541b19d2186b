"""Signs that a feed is not the one that its template was made for."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from streamshift._engine import Classes, show
from streamshift.live.events import with_dates

_MAX_COLUMNS = 200  # more may be a vocabulary, of which a row need hold nothing
_NAMED = 8


def misfit_of_features(model: Any, x: dict[str, Any]) -> str | None:
    """Say why a trained model would answer without seeing the row."""
    features = model._space.features
    known = {*features.numbers, *features.categories, *features.texts}
    row = with_dates(x, features.categories)
    if not row or not 0 < len(known) <= _MAX_COLUMNS:
        return None
    absent = {_letters(name): name for name in known - row.keys()}
    for name in row:
        if name not in known and (letters := _letters(name)) and letters in absent:
            return (
                f"The model learnt the feature {show(name)} as {show(absent[letters])}. "
                "Spell each name as it was in training."
            )
    if known.isdisjoint(row):
        names = ", ".join(sorted(map(show, known))[:_NAMED])
        return (
            f"The model knows none of the features, such as {show(next(iter(x)))}. It learnt from "
            f"those such as {names}. Give the model of this feed, or name the features as it does."
        )
    return None


def misfit_of_label(model: Any, y: Any) -> str | None:
    """Say why a label cannot be one of a trained classifier's, as True among words."""
    targets = model._space.targets
    classes = targets.labels if type(targets) is Classes and not isinstance(y, list | dict) else []
    # One class shows too little: it may be only the default of a `Deadline`.
    if classes[1:] and all(isinstance(each, str) != isinstance(y, str) for each in classes):
        return (
            f"The label {show(y)} is not like the model's classes, such as "
            f"{show(classes[0])}. Write each label as it was in training."
        )
    return None


def _letters(name: Hashable) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()
