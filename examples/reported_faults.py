"""Find the faulty meters when only one customer in ten reports a fault, and none a sound meter."""

import random

from streamshift import positive

chance = random.Random(0)
models = {
    "silence means sound": positive.PositiveUnlabeled(method="assume_negative"),
    "silence means little": positive.PositiveUnlabeled(),
}
found, wrongly = dict.fromkeys(models, 0), dict.fromkeys(models, 0)
faults = reports = 0
for _ in range(20_000):
    is_faulty = chance.random() < 0.2
    is_reported = is_faulty and chance.random() < 0.1
    x = {"jitter": chance.gauss(1 + 3 * is_faulty, 1), "age": chance.gauss(6 + 3 * is_faulty, 2)}
    faults, reports = faults + is_faulty, reports + is_reported
    for name, model in models.items():
        if model.predict_one(x):
            (found if is_faulty else wrongly)[name] += 1  # only a simulation can know which
        model.learn_one(x, True if is_reported else None)

print(f"{faults:,} meters were faulty, and {reports} were reported.")
for name in models:
    print(f"If {name}: {found[name]:,} are found, and {wrongly[name]} sound ones suspected.")
print(f"The share of faulty meters is put at {models['silence means little'].estimated_prior:.0%}.")
