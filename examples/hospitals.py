"""A model learns at one hospital and goes to work at another, which has no labels yet.

    python examples/hospitals.py [FOLDER]

FOLDER holds processed.cleveland.data and processed.va.data, from the Heart Disease data of the
UCI repository (Janosi, Steinbrunn, Pfisterer and Detrano). Without it the patients are simulated.
"""

import sys
from pathlib import Path

import numpy as np

from streamshift import adapt, tracking

COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal"
LABELS = 40


def read(path):
    """Give each patient's measurements, and whether the disease was found. "?" becomes NaN."""
    table = np.genfromtxt(path, delimiter=",").tolist()
    return [(dict(zip(COLUMNS.split(), row[:-1], strict=True)), row[-1] > 0) for row in table]


def simulate(random, mean_age):
    """The risk is the same at both hospitals: it rises with cholesterol, but only in the old."""
    patients = []
    for _ in range(600):
        age, chol = random.normal(mean_age, 9), random.normal(240, 45)
        risk = (chol - 240) * np.clip(age - 50, -3, 15) / 120 + random.logistic()
        patients.append(({"age": age, "chol": chol}, bool(risk > 0)))
    return patients


def accuracy(model, patients):
    return np.mean([model.predict_one(x) == ill for x, ill in patients])


random = np.random.default_rng(0)
if len(sys.argv) > 1:
    old, new = (read(Path(sys.argv[1], f"processed.{name}.data")) for name in ("cleveland", "va"))
else:
    old, new = simulate(random, mean_age=46), simulate(random, mean_age=62)
old, new = ([patients[i] for i in random.permutation(len(patients))] for patients in (old, new))
followed_up, others = new[:LABELS], new[LABELS:]

plain = tracking.LinearClassifier()
weighted = adapt.ImportanceWeighted(tracking.LinearClassifier())
scaled = adapt.DomainScaler(tracking.LinearClassifier())
for model in plain, weighted, scaled:
    for x, ill in old:
        model.learn_one(x, ill)
    for x, _ in new:
        model.learn_one(x)  # no label, so a target row

print(f"The hospitals' patients overlap by {weighted.overlap:.0%}.")
print(f"The {len(old)} old patients are worth {weighted.effective_share * len(old):.0f} new ones.")

# Some diagnoses come back. The first model is certified by now, so it may not be retrained.
corrected = adapt.SourceFree(plain)
for x, ill in followed_up:
    corrected.learn_one(x, ill, domain="target")

print(f"\nAccuracy on the other {len(others)} new patients:")
for title, model in {
    "no adaptation": plain,
    "old patients weighted": weighted,
    "each hospital standardized": scaled,
    f"corrected with {LABELS} labels": corrected,
}.items():
    print(f"  {title:28}{accuracy(model, others):.1%}")
