"""Keep a model for each of five pumps, stop the run halfway, and go on from its checkpoint."""

import json
import random
import tempfile
from pathlib import Path

from streamshift import live, tracking

LIMITS = {f"pump {number}": 50 + 10 * number for number in range(5)}


def feed(count, seed=0):
    """Each pump trips at its own temperature, and we hear of that 30 readings later."""
    chance, labels = random.Random(seed), []
    for number in range(count):
        pump, heat = chance.choice(list(LIMITS)), chance.uniform(30, 110)
        yield {"id": number, "key": pump, "x": {"°C": heat}}
        labels.append({"id": number, "key": pump, "y": "trips" if heat > LIMITS[pump] else "runs"})
        if len(labels) > 30:
            yield labels.pop(0)


with tempfile.TemporaryDirectory() as folder:
    events, state, output = (Path(folder, name) for name in ("events", "state", "answers"))
    lines = [json.dumps(event) + "\n" for event in feed(4000)]
    for part in lines[:3000], lines[3000:]:
        with events.open("a") as file:
            file.writelines(part)
        # As `streamshift run events --state state --output answers` does.
        summary = live.run(events, tracking.TrackingClassifier(), state=state, output=output)
        print(f"{summary.answers} answers, {summary.pending} pending, {summary.score:.0%} right")
    print("The last answer:", output.read_text().splitlines()[-1])
    for pump in live.read_keys(state):
        print(f"At 75 °C, {pump}", live.read_model(state, pump).predict_one({"°C": 75}))
