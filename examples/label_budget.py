"""Catch faulty parts when the lab can test only one in twenty, and its results take a while."""

import collections
import math
import random

from streamshift import active, tracking

LAB_DELAY = 30  # parts


def parts(count, seed=0):
    """The heat that spoils a part creeps up and down with the season."""
    chance = random.Random(seed)
    for number in range(count):
        x = {"heat": chance.gauss(200, 10), "pressure": chance.gauss(3, 0.2)}
        limit = 200 + 6 * math.sin(number / 2000) + 20 * (x["pressure"] - 3)
        yield number, x, "faulty" if x["heat"] > limit else "sound"


for strategy in "random", None:
    sampler = active.BudgetSampler(tracking.TrackingClassifier(), budget=0.05, strategy=strategy)
    in_the_lab = collections.deque()
    wrong = 0
    for number, x, truth in parts(20_000):
        verdict, ask = sampler.predict_one(x)
        wrong += verdict != truth  # only a simulation can know this
        sampler.learn_one(x, None, event_id=number if ask else None)
        if ask:
            in_the_lab.append((number, x, truth))
        while in_the_lab and in_the_lab[0][0] <= number - LAB_DELAY:
            tested, x, truth = in_the_lab.popleft()
            sampler.learn_one(x, truth, event_id=tested)

    error, standard_error = sampler.estimate
    print(
        f"{strategy or 'default'}: {sampler.asked} tests, {wrong / sampler.rows:.1%} wrong, "
        f"estimated from the tests alone as {error:.1%} ± {standard_error:.1%}"
    )
