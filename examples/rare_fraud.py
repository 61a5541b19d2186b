"""Catch fraud when one payment in a hundred is one, and a miss costs far more than a check."""

import random

from streamshift import evaluate, imbalance, tracking

MISS, CHECK = 200, 10  # the cost of a fraud that passes, and of holding up an honest payment


def payments(count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        is_fraud = chance.random() < 0.01
        x = {
            "log amount": chance.gauss(3 + 1.5 * is_fraud, 1),
            "shop": "abroad" if chance.random() < (0.6 if is_fraud else 0.1) else "home",
        }
        yield x, "fraud" if is_fraud else "honest"


models = {
    "plain": tracking.LinearClassifier(),
    "balanced": imbalance.Balanced(tracking.LinearClassifier()),
    "priced": imbalance.Balanced(
        tracking.LinearClassifier(), costs={"fraud": MISS, "honest": CHECK}
    ),
}
for name, model in models.items():
    result = evaluate.prequential(payments(30_000), model)
    is_fraud, is_held = result.labels == "fraud", result.predictions == "fraud"
    missed, needless = (is_fraud & ~is_held).sum(), (is_held & ~is_fraud).sum()
    print(
        f"{name}: misses {missed} of {is_fraud.sum()} frauds and holds up {needless:,} honest "
        f"payments, which costs {MISS * missed + CHECK * needless:,}"
    )
