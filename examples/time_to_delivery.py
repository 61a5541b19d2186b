"""Predict the hours until a parcel is delivered, and keep up when a depot slows down.

TD learns at every scan. The learner beside it has the same features, but has to wait for the
delivery to know its labels. Both are scored on the hours that were really left.
"""

import random

from streamshift import tracking

ROUTE = {"picked up": 3, "depot": 8, "on the road": 12, "local hub": 6, "in the van": 4}
PARCELS, SLOWDOWN = 4000, 2000


def journey(draws, depot_is_slow):
    """Give each scan of one parcel, with the hours until the next."""
    express = draws.random() < 0.3
    for stage, usual in ROUTE.items():
        hours = usual * (0.5 if express else 1) * (3 if depot_is_slow and stage == "depot" else 1)
        yield {"scan": f"{stage}{', express' * express}"}, draws.gammavariate(8, hours / 8)


draws = random.Random(0)
models = {"TD": tracking.TD(), "waiting for delivery": tracking.LinearRegressor()}
errors = dict.fromkeys(models, 0.0)
for parcel in range(PARCELS):
    scans = list(journey(draws, depot_is_slow=parcel >= SLOWDOWN))
    left = [sum(hours for _, hours in scans[start:]) for start in range(len(scans))]
    for (x, hours), truth in zip(scans, left, strict=True):
        for name, model in models.items():
            errors[name] += abs(model.predict_one(x) - truth) / (PARCELS * len(ROUTE))
        models["TD"].learn_one(x, hours, done=x is scans[-1][0])
    for (x, _), truth in zip(scans, left, strict=True):
        models["waiting for delivery"].learn_one(x, truth)

for name, model in models.items():
    now = model.predict_one({"scan": "picked up"})
    print(f"{name}: off by {errors[name]:.1f} hours on average; from pickup now {now:.0f} hours")
print(f"The true mean from pickup is now {sum(ROUTE.values()) + 2 * ROUTE['depot']} hours.")
