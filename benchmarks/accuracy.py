"""Accuracy at the defaults, event by event: `python benchmarks/accuracy.py FOLDER`."""

import random

import numpy as np
from river import feature_extraction, forest, linear_model, preprocessing
from streams import CLASSIFICATION, REGRESSION, load, main, show

from streamshift import evaluate, tracking

SETTINGS = {"all labels": {}, "50 rows late": {"delay": 51}, "10 % of labels": {"label_rate": 0.1}}


def percent(scores):
    return [f"{100 * score:.2f}" for score in scores]


def table(folder, titles, scores):
    show("stream", *titles)
    rows = []
    for name in CLASSIFICATION:
        rows.append(scores(load(folder, name)[0]))
        show(name, *percent(rows[-1]))
    show("mean", *percent(np.mean(rows, axis=0)))
    show("less rialto", *percent(np.delete(rows, CLASSIFICATION.index("rialto"), 0).mean(axis=0)))


def in_each_setting(model):
    def scores(rows):
        runs = [evaluate.prequential(rows, model.clone(), **each) for each in SETTINGS.values()]
        return [*(run.metrics["accuracy"] for run in runs), runs[0].metrics["log_loss"]]

    return [*SETTINGS, "100 x log loss"], scores


def default(folder):
    titles, scores = in_each_setting(tracking.TrackingClassifier())
    table(folder, titles, scores)
    show("powersupply", *percent(scores(load(folder, "powersupply")[0])))


def fast(folder):
    table(folder, *in_each_setting(tracking.TrackingClassifier(effort="fast")))


def arf(folder):
    table(folder, *in_each_setting(forest.ARFClassifier(seed=0)))


def order(folder):
    """Tracking against converging, in file order and shuffled."""

    def scores(rows):
        ordered = evaluate.compare(rows).results
        shuffled = evaluate.compare(random.Random(0).sample(rows, len(rows))).results
        results = [*ordered.values(), shuffled["tracking"], shuffled["converging"]]
        return [result.metrics["accuracy"] for result in results]

    titles = ["tracking", "converging", "no-change", "shuffled: tracking", "shuffled: converging"]
    table(folder, titles, scores)


def linear(folder):
    def scores(rows):
        is_binary = len({y for _, y in rows}) == 2
        last = linear_model.LogisticRegression() if is_binary else linear_model.SoftmaxRegression()
        models = {
            "ours": tracking.LinearClassifier(),
            "River": preprocessing.StandardScaler() | last,
        }
        duel = evaluate.compare(rows, models)
        return [duel[name].metrics["accuracy"] for name in models]

    table(folder, ["LinearClassifier", "River"], scores)


def text(folder):
    rows, time = load(folder, "steel_load")
    steel = evaluate.prequential(rows, tracking.TrackingClassifier(), ignore=time)
    model = feature_extraction.BagOfWords(on="text") | tracking.TrackingClassifier()
    messages = evaluate.prequential(load(folder, "sms_spam")[0], model)
    show("steel_load, without its date", f"{100 * steel.metrics['accuracy']:.1f}")
    show("sms_spam, as a bag of words", f"{100 * messages.metrics['accuracy']:.1f}")


def regression(folder):
    models = "tracking", "converging", "last value"
    show("stream", *models, *(f"{rows}: {m}" for rows in ("late", "shuffled") for m in models[:2]))
    for name in REGRESSION:
        rows, time = load(folder, name)
        shuffled = random.Random(0).sample(rows, len(rows))
        results = list(evaluate.compare(rows, time=time, task="regression").results.values())
        for data, setting in (rows, {"delay": 51}), (shuffled, {"order": "file"}):
            duel = evaluate.compare(data, time=time, task="regression", **setting)
            results += duel["tracking"], duel["converging"]
        show(name, *(f"{result.metrics['mae']:.3g}" for result in results))


if __name__ == "__main__":
    main(__doc__, default, fast, order, text, regression, linear, arf)
