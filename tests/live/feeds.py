"""Seeded feeds of events, and the plain loop that says what their answers must be."""

import copy
import json
import random
from pathlib import Path

KEYS = [None, "a", 7, "7", "../../etc/é", "'); DROP TABLE keys; --", '東京"\\\n\0', ""]
BAD_LINES = [
    b'{"id": 1, "x": {"a"',
    b'{"id": 1, "x": {"a": [1]}}',
    b'{"id": "nobody", "key": "a", "y": 1}',
    b"\xff\xfe",
    b"",
]
ROW = b'{"id": 1, "x": {"a": 1}, "y": true}'


class Crash(BaseException):
    pass


def crash():
    raise Crash


def after(lines, action):
    """Make a progress callback that acts once, when so many lines have been read."""
    waiting = [action]
    return lambda summary: summary.lines >= lines and waiting and waiting.pop()()


def append(text):
    with open("events.jsonl", "ab") as file:
        file.write(text)


def written():
    return [Path(name).read_bytes() for name in ("answers.jsonl", "state/dead-letters.jsonl")]


def events(count, keys=KEYS, seed=0, regression=False):
    """Rows whose labels come at once, late or never, and those late labels."""
    chance, due, made = random.Random(seed), {}, []
    for number in range(count):
        position = chance.randrange(len(keys))
        a, b = chance.gauss(position, 1), chance.random()
        x = {"a": a, "town": f"town {chance.randrange(2 + min(number // 60, 3))}"}
        if chance.random() < 0.8:
            x["b"] = b
        y = a + 3 * b if regression else "third" if b > 0.9 else ["no", "yes"][a > position]
        head = {"id": number if number % 2 else f"№{number}/"}
        if keys[position] is not None:
            head["key"] = keys[position]
        fate = chance.choices(["now", "late", "lost", "never"], [4, 4, 1, 1])[0]
        made.append(head | {"x": x} | {"now": {"y": y}, "never": {"y": None}}.get(fate, {}))
        if fate == "late":
            due.setdefault(number + chance.randrange(40), []).append(head | {"y": y})
        made += due.pop(number, [])
    return made


def as_text(records, bad_every=0):
    lines = []
    for number, record in enumerate(records, 1):
        lines.append(json.dumps(record, ensure_ascii=number % 2).encode())
        if bad_every and number % bad_every == 0:
            lines.append(BAD_LINES[number // bad_every % len(BAD_LINES)])
    return b"".join(line + b"\n" for line in lines)


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def plain_loop(template, records, models=None):
    """Give the answers and each key's model, through the estimators' public methods alone.

    No event expires, as if `max_pending` had no end.
    """
    models, answers = dict(models or {}), []
    for record in records:
        key, event_id = record.get("key"), record["id"]
        if key not in models:
            models[key] = copy.deepcopy(template)
        model = models[key]
        model._space.pending.expires = False
        if "x" not in record:
            if event_id in model._space.pending.events:
                model.learn_one(None, record["y"], event_id=event_id)
            continue
        x, answer = record["x"], {"id": event_id, "key": key, "probabilities": None}
        is_sampler = hasattr(model, "budget")
        if hasattr(model, "classes"):
            answer["probabilities"] = (model.model if is_sampler else model).predict_proba_one(x)
        if is_sampler:
            answer["prediction"], answer["ask"] = model.predict_one(x)
        else:
            answer["prediction"] = model.predict_one(x)
        answers.append(answer)
        if not answer.get("ask", True):
            model.learn_one(x, None)
        elif "y" in record:
            model.learn_one(x, record["y"])
        else:
            model.learn_one(x, None, event_id=event_id)
    return answers, models
