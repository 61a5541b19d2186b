"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from streamshift._engine import renamed

_WINDOWS = "outcomes", "labeled_confidences", "confidences"

ACCURACY_ESTIMATOR = (renamed({f"{name}.added": f"{name}.ring.added" for name in _WINDOWS}),)
SHIFT_DETECTOR = (renamed({"gauge": "reference", "bettor": "martingale", "witness": "features"}),)
