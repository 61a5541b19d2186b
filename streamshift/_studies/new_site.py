"""The models that go live at a new site, and those that they are to be compared with."""

from __future__ import annotations

import copy
from typing import Any

from river import base

from streamshift import active, adapt, semi
from streamshift._studies.domains import Pair
from streamshift._studies.training import make_learner, teach

_NO_BUDGET = 1e-300  # with no burst either, a sampler hides every label


def for_a_feed(model: Any, seed: int) -> Any:
    """Wrap a trained model so that it goes on at its target.

    Self-training starts blank: the source's labels say nothing of whether it can guess here.
    """
    if isinstance(model, base.Classifier):
        model = semi.SelfTraining(model, seed=seed)
    return adapt.AsTarget(model)


def lineup(pair: Pair, learner: str, task: str, budget: float, seed: int) -> dict[str, Any]:
    """Train on the source alone. Give that model and an adapting one, with no labels and some."""
    plain = make_learner(learner, task, seed)
    adapted = adapt.AutoAdapt(plain.clone(), seed=seed)
    for model in plain, adapted:
        teach(model, pair, seed, with_target=False)
    adapted = for_a_feed(adapted, seed)
    return {
        "adapted + budget": active.BudgetSampler(copy.deepcopy(adapted), budget, seed=seed),
        "frozen": active.BudgetSampler(copy.deepcopy(plain), _NO_BUDGET, burst=0),
        "adapted": active.BudgetSampler(adapted, _NO_BUDGET, burst=0),
        "unadapted + budget": active.BudgetSampler(plain, budget, seed=seed),
    }
