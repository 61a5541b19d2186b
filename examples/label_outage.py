"""The lab stops grading parts after the first 300, while the gauge slowly drifts."""

import random

from streamshift import semi, tracking


def parts(count, seed=0):
    chance = random.Random(seed)
    for number in range(count):
        is_worn = chance.random() < 0.4
        x = {
            "width_mm": chance.gauss(20 - 0.4 * is_worn + number / 4000, 0.08),
            "mass_g": chance.gauss(310 - 6 * is_worn, 4),
        }
        yield number, x, "worn" if is_worn else "good"


frozen = tracking.TrackingClassifier()
following = semi.SelfTraining(tracking.TrackingClassifier())
right = {"frozen": 0, "following": 0}
for number, x, grade in parts(5000):
    for name, model in ("frozen", frozen), ("following", following):
        right[name] += model.predict_one(x) == grade
        model.learn_one(x, grade if number < 300 else None)
    if number % 1000 == 999:
        print(
            f"part {number + 1}: {right['frozen'] / 1000:.0%} right without self-training, "
            f"{right['following'] / 1000:.0%} with it, after {following.guesses} guesses"
        )
        right = dict.fromkeys(right, 0)
