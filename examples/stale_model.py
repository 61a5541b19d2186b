"""The lab has closed for the summer. Is the model that grades the fruit still right?"""

import random

from streamshift import monitor, tracking

LAB_CLOSES, NEW_SUPPLIER = 3000, 5000  # whose fruit is nearer the line between the grades

chance = random.Random(0)
model = monitor.AccuracyEstimator(tracking.LinearClassifier())
detector = monitor.ShiftDetector()
right = 0
for number in range(1, 7001):
    x = {"sugar": chance.gauss(12, 3 if number <= NEW_SUPPLIER else 1), "g": chance.gauss(150, 20)}
    grade = "table" if x["sugar"] + chance.gauss(0, 1) > 12 else "juice"
    right += model.predict_one(x) == grade  # only a simulation can know this
    model.learn_one(x, grade if number <= LAB_CLOSES else None)
    detector.update(x)
    if detector.drift_detected:
        print(f"{number}: alarm on {detector.last_alarm.features}")
    if number % 1000 == 0:
        print(
            f"{number}: last known {model.last_known:.0%}, estimated {model.estimate:.0%}, "
            f"truly {right / 1000:.0%}"
        )
        right = 0
