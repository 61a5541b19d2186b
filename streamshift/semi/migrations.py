"""The steps from each stored version of an estimator to the next."""

from __future__ import annotations

from streamshift._engine import added, renamed

_SELF_TRAINING_NAMES = {
    "outage.understudies": "outage.fallbacks",
    "outage.record.added": "outage.history.ring.added",
    "outage.record": "outage.history",
    "outage.mixes.by_understudy": "outage.mixes.by_fallback",
    "outage.is_astray": "outage.has_diverged",
}
_RING = {"labeled.added": "labeled.ring.added"}

CLUSTER_THEN_LABEL = (renamed({"clusters.emphasis": "clusters.fisher"} | _RING),)
LOW_DENSITY = (renamed({"model.emphasis": "model.fisher"} | _RING),)
SELF_TRAINING = (
    renamed(_SELF_TRAINING_NAMES),
    added("outage.mixes.early", "outage.mixes.disagreement", "outage.fallbacks.means.trails"),
)
