"""Ten million messy events: `python benchmarks/soak.py`. It needs Linux.

The concept drifts, values are missing or wild, and the rows have free text and ids that never stop
coming. The classifier hears only of positives, late, and learns the rest from a deadline.
"""

import collections
import itertools
import math
import resource

import numpy as np
from streams import show

from streamshift import delayed, tracking

BATCH, DELAY, DEADLINE = 10_000, 300, 1000


def events():
    random = np.random.default_rng(0)
    effects, first_shop, orders = random.normal(size=6), 0, itertools.count()
    while True:
        effects = 0.95 * effects + 0.3 * random.normal(size=6)
        X = random.normal(size=(BATCH, 6))
        y = X @ effects / np.linalg.norm(effects) + 0.2 * random.normal(size=BATCH)
        X[random.random(X.shape) < 0.05] = np.nan
        wild = random.random(X.shape) < 1e-5
        X[wild] = random.choice([1e100, -1e100, 1e9], wild.sum())
        first_shop += 500
        shops = first_shop + random.integers(1000, size=BATCH)
        for values, shop, label in zip(X.tolist(), shops.tolist(), y.tolist(), strict=True):
            size = "large" if label > 1.5 else "usual"
            note = f"the parcel of order {next(orders)} looked {size} to me"
            yield dict(zip("abcdef", values, strict=True), shop=f"shop {shop}", note=note), label


if __name__ == "__main__":
    classifier = delayed.Deadline(tracking.TrackingClassifier(), after=DEADLINE, default=False)
    regressor, reports = tracking.TrackingRegressor(), collections.deque()
    show("events", "peak MB", "answers not finite", "accuracy", "MAE", "values left out")
    stream = enumerate(events())
    for millions in range(1, 11):
        faults, right, error = 0, 0, 0.0
        for number, (x, y) in itertools.islice(stream, 10**6):
            p, guess = classifier.predict_proba_one(x).get(True, 0.5), regressor.predict_one(x)
            faults += not math.isfinite(p + guess)
            right += (p > 0.5) == (y > 0)
            error += abs(guess - y)
            classifier.learn_one(x, None, event_id=number)
            if y > 0:
                reports.append(number)
            while reports and reports[0] <= number - DELAY:
                classifier.learn_one(None, True, event_id=reports.popleft())
            regressor.learn_one(x, y)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        scores = f"{right / 1e6:.3f}", f"{error / 1e6:.3f}"
        show(f"{millions} million", peak, faults, *scores, classifier.dropped["features"])
