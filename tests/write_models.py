"""Writes model files of the present format: `python -m tests.write_models`.

Run it for each new format, and for each new estimator. A file that exists is never written again.
"""

import json
from pathlib import Path

import streamshift
from streamshift._engine.estimator import FORMAT
from tests.support import answer, answers, is_all_ours, messy_rows, numbers_in, public_estimators

FOLDERS = Path(__file__).with_name("models")


def one_of_each():
    models = reversed(list(filter(is_all_ours, public_estimators())))
    return {type(model).__name__: model for model in models}


def write(model, path):
    """Save a young model with a pending event and, beside it, some rows with its answers."""
    answers(model, messy_rows(model, 60))
    model.learn_one({"a": 1.0}, None, event_id="pending")
    streamshift.save(model, path)
    cases = [(x, numbers_in(answer(model, x))) for x, _ in messy_rows(model, 4, seed=1)]
    path.with_suffix(".json").write_text(json.dumps(cases) + "\n")


if __name__ == "__main__":
    (folder := FOLDERS / f"format-{FORMAT}").mkdir(parents=True, exist_ok=True)
    for name, model in one_of_each().items():
        if not (folder / f"{name}.ssm").exists():
            write(model, folder / f"{name}.ssm")
