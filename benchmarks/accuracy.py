"""Accuracy at the defaults, event by event: `python benchmarks/accuracy.py FOLDER`."""

import random

import numpy as np
from river import feature_extraction, forest, linear_model, preprocessing
from streams import CLASSIFICATION, REGRESSION, load, parser, show

from streamshift import evaluate, tracking

SETTINGS = {"all labels": {}, "50 rows late": {"delay": 51}, "10 % of labels": {"label_rate": 0.1}}


def table(folder, titles, scores, more=()):
    """Print scores in percent for the twelve streams, their mean, and then some more streams."""

    def line(name):
        figures = 100 * np.array(scores(load(folder, name)[0]))
        show(name, *np.round(figures, 2))
        return figures

    show("stream", *titles)
    show("mean", *np.round(np.mean([line(name) for name in CLASSIFICATION], axis=0), 2))
    for name in more:
        line(name)


def in_each_setting(folder, model, more=()):
    def scores(rows):
        runs = [evaluate.prequential(rows, model.clone(), **each) for each in SETTINGS.values()]
        return [*(run.metrics["accuracy"] for run in runs), runs[0].metrics["log_loss"]]

    table(folder, [*SETTINGS, "100 x log loss"], scores, more)


def default(folder):
    in_each_setting(folder, tracking.TrackingClassifier(), ["powersupply"])


def arf(folder):
    in_each_setting(folder, forest.ARFClassifier(seed=0))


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
    show(
        "stream",
        "tracking",
        "converging",
        "last value",
        "shuffled: tracking",
        "shuffled: converging",
    )
    for name in REGRESSION:
        rows, time = load(folder, name)
        ordered = evaluate.compare(rows, time=time, task="regression").results
        rows = random.Random(0).sample(rows, len(rows))
        shuffled = evaluate.compare(rows, time=time, task="regression").results
        results = [*ordered.values(), shuffled["tracking"], shuffled["converging"]]
        show(name, *(f"{result.metrics['mae']:.3g}" for result in results))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, order, text, regression, linear, arf)}
    options = parser(__doc__, parts).parse_args()
    for name in options.only:
        print(f"\n{name}")
        parts[name](options.folder)
