"""Adapts a model from one file to another, and says what was found and done."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift import adapt
from streamshift._engine import clean_class, show
from streamshift._parts import sample
from streamshift._studies.domains import Pair
from streamshift._studies.movements import Movement, movements
from streamshift._studies.training import MAX_ROWS, make_learner, predict, teach, teach_labeled
from streamshift.adapt import auto, lda
from streamshift.adapt.importance import LITTLE_OVERLAP
from streamshift.evaluate.comparison import infer_task, tiny_classes
from streamshift.evaluate.metrics import format_table
from streamshift.stream.chunk import Columns
from streamshift.stream.feeds import Finding
from streamshift.stream.messages import listing

_MAX_WORK = 2_000_000_000  # rows times the square of the features, which is what most methods cost
_MAX_WEIGHTS = 10_000_000  # classes times features, which take about 1 GB
_MUCH_OVERLAP = 0.9
_SHOWN_FEATURES = 10
_SOURCE_ONLY = "source-only"  # what "none" would be without the labeled target rows
_CORRECTIONS = {
    "scaling": "Some features were put back in the source's units.",
    "label-shift": "Probabilities were corrected for the target's mix of classes.",
    "weighting": "The model's errors were corrected on source rows that are like the target.",
    "labels": "The model's errors were corrected on the labeled target rows.",
}


class AdaptationMethod(NamedTuple):
    make: Callable[..., Any]  # takes the plain model and a seed
    deed: str
    regresses: bool = True
    max_features: float = sample.MAX_WIDTH


METHODS = {
    "none": AdaptationMethod(
        lambda model, seed: model, "The model learnt the source as it is.", True, math.inf
    ),
    "auto": AdaptationMethod(adapt.AutoAdapt, "It found nothing to correct.", True, math.inf),
    "scaling": AdaptationMethod(
        adapt.DomainScaler, "Each file was standardized by its own statistics.", True, math.inf
    ),
    "weighting": AdaptationMethod(
        adapt.ImportanceWeighted,
        "Source rows were weighted by how like the target they are.",
        True,
        math.inf,
    ),
    "subspace": AdaptationMethod(
        adapt.SubspaceAlignment, "The files' principal subspaces were aligned."
    ),
    "coral": AdaptationMethod(adapt.CORAL, "The source was given the target's correlations."),
    "lda": AdaptationMethod(
        lambda model, seed: adapt.TargetContrastiveLDA(seed=seed),
        "Linear discriminant analysis was adapted as far as is safe for its likelihood.",
        False,
        lda.MAX_WIDTH,
    ),
    "network": AdaptationMethod(
        lambda model, seed: adapt.AlignedNetwork(seed=seed),
        "A small network learnt features that hide which file a row is from.",
        False,
    ),
    "self-labeling": AdaptationMethod(
        adapt.SelfLabeling, "The model also learnt its surest guesses on the target.", False
    ),
    "label-shift": AdaptationMethod(adapt.LabelShift, _CORRECTIONS["label-shift"], False),
}


class TargetScore(NamedTuple):
    """Accuracy or mean absolute error, and its change from no adaptation with a 95% margin."""

    value: float
    change: float
    margin: float


@dataclasses.dataclass(repr=False)
class Adaptation:
    pair: Pair
    task: str
    movements: list[Movement]
    overlap: float | None
    method: str
    reason: str
    corrections: list[str]  # those that "auto" made
    model: Any
    notes: list[str]
    findings: list[Finding]
    predictions: dict[str, np.ndarray]  # by method
    scores: dict[str, TargetScore]  # empty if the target has no labels

    @property
    def metric(self) -> str:
        return "accuracy" if self.task == "classification" else "MAE"

    @property
    def verdict(self) -> str:
        moved = sum(movement.moved for movement in self.movements)
        sentences = [f"{moved} of {len(self.movements)} features moved."]
        if self.overlap is not None:
            sentences.append(f"The domains overlap by {self.overlap:.0%}.")
        if self.overlap is not None and self.overlap < LITTLE_OVERLAP and not self.pair.labeled:
            sentences.append("That is so little that no method can be trusted without labels.")
        sentences.append(f"The method is {self.method}, {self.reason}.")
        sentences += [_CORRECTIONS[name] for name in self.corrections] or [
            METHODS[self.method].deed
        ]
        if self.pair.labeled:
            count = _present(self.pair.labeled[1]).sum()
            sentences.append(f"It also learnt {count:,} labeled target rows.")
        if not self.scores:
            sentences.append(
                "The target has no labels to score by, so nothing here shows whether that helps."
            )
        return " ".join(sentences)

    def feature_table(self, count: int = _SHOWN_FEATURES) -> list[list[str]]:
        rows = [
            [show(each.feature), f"{each.distance:.2f}", each.source, each.target]
            for each in self.movements[:count]
            if each.moved
        ]
        return [["moved most", "distance", "source", "target"], *rows] if rows else []

    def score_table(self) -> list[list[str]]:
        rows: list[list[str]] = []
        for name, (value, change, margin) in self.scores.items():
            if self.task == "classification":
                cells = [f"{value:.1%}", f"{100 * change:+.1f} ± {100 * margin:.1f}"]
            else:
                cells = [f"{value:.4g}", f"{change:+.3g} ± {margin:.2g}"]
            title = "labels alone" if name == "none" else name
            rows.append([title, *cells] if rows else ["no adaptation", cells[0], ""])
        return [["method", self.metric, "change"], *rows] if rows else []

    def __repr__(self) -> str:
        tables = map(format_table, filter(None, [self.feature_table(), self.score_table()]))
        return "\n\n".join([*tables, self.verdict])


def study(
    pair: Pair,
    method: str | None = None,
    task: str | None = None,
    learner: str = "converging",
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Adaptation:
    """Adapt a model. The target file's labels are only ever used to score.

    With no method, `AutoAdapt` chooses, and a target with labels gets a score for every one.
    """
    labels, task, width = pair.source_labels, task_for(pair, task), _total_width(pair)
    findings = list(pair.findings)
    if task == "classification":
        findings += tiny_classes(Counter(labels[_present(labels)]), pair.label, is_balanced=False)
    obstacles = {name: _obstacle(name, task, width, pair) for name in METHODS}
    if method and obstacles[method]:
        raise ValueError(obstacles[method])
    names = [name for name in _names(pair, method) if not obstacles[name]]
    affordable, chosen = min(MAX_ROWS, _MAX_WORK // max(width, 1) ** 2), method or "auto"
    predictions: dict[str, np.ndarray] = {}
    for done, name in enumerate(names):
        progress(done, len(names))
        model = METHODS[name].make(make_learner(learner, task, seed), seed=seed)
        teach(model, pair, seed, MAX_ROWS if _is_cheap(name) else affordable)
        if name == "none" and pair.labeled:
            predictions[_SOURCE_ONLY] = predict(model, pair)
        teach_labeled(model, pair, seed)
        predictions[name] = predict(model, pair)
        if name == chosen:
            kept = model
    overlap = _overlap(kept if chosen == "auto" else None, pair, task, seed)
    corrections = [n for n in kept.method.split(" + ") if n != "none"] if chosen == "auto" else []
    reason = "as asked" if method else _reason(corrections, overlap)
    if not method and not corrections:
        chosen = "none"
        predictions.setdefault("none", predictions["auto"])
    notes = list(notes_on(pair, task))
    if (costly := [n for n in names if not _is_cheap(n)]) and _most_rows(pair) > affordable:
        notes.append(f"These learn a random {affordable:,} rows of a file: {listing(costly)}.")
    scores = _scores(pair, predictions, task) if _present(pair.target_labels).any() else {}
    found = movements(pair)
    outcome = chosen, reason, corrections, kept, notes, findings, predictions, scores
    return Adaptation(pair, task, found, overlap, *outcome)


def likely_models(pair: Pair, method: str | None, task: str | None, learner: str) -> list[Any]:
    """List the stacks that a study is likely to run, in its order, to compile them ahead."""
    task = task_for(pair, task)
    methods = (METHODS[name] for name in _names(pair, method))
    suited = (each for each in methods if each.regresses or task == "classification")
    return [each.make(make_learner(learner, task, 0), seed=0) for each in suited]


def _names(pair: Pair, method: str | None) -> list[str]:
    if not _present(pair.target_labels).any():
        return [method or "auto"]
    return list(dict.fromkeys(["none", method]) if method else METHODS)


def _is_cheap(name: str) -> bool:
    return METHODS[name].max_features == math.inf


def _most_rows(pair: Pair) -> int:
    return max(len(pair.source_labels), len(pair.target_labels))


def _overlap(judge: Any, pair: Pair, task: str, seed: int) -> float | None:
    if min(len(pair.source_labels), len(pair.target_labels)) < auto.FEWEST_ROWS:
        return None
    if judge is None:
        judge = teach(adapt.AutoAdapt(make_learner("linear", task, seed), seed=seed), pair, seed)
    return judge.overlap


def _present(labels: np.ndarray) -> np.ndarray:
    return np.array([label is not None for label in labels], bool)


def _width(source: np.ndarray, target: np.ndarray) -> int:
    return len({*source.tolist(), *target.tolist()} - {None}) if source.dtype == object else 1


def _total_width(pair: Pair) -> int:
    return sum(map(_width, pair.source.values(), pair.target.values()))


def task_for(pair: Pair, task: str | None) -> str:
    """Check the task or, if none is given, infer it from the source's labels."""
    task, width = task or infer_task([pair.source_labels]), _total_width(pair)
    labels = pair.source_labels[_present(pair.source_labels)]
    if task == "regression" and isinstance(labels[0], str):
        raise ValueError(
            f"{show(pair.label)} holds text such as {show(labels[0])}, so the task cannot be "
            "regression. Leave out --task."
        )
    if task == "classification" and (classes := len({*labels})) * width > _MAX_WEIGHTS:
        raise ValueError(
            f"{classes:,} classes with {width:,} features and categories take too much memory. "
            + _narrowing(pair)
        )
    return task


def _obstacle(name: str, task: str, width: int, pair: Pair) -> str | None:
    method = METHODS[name]
    if task == "regression" and not method.regresses:
        return f"The method {name} needs classes, but the task is regression. Choose another."
    if width <= method.max_features:
        return None
    return (
        f"The method {name} takes at most {method.max_features:,} features and categories, and "
        f"the files have {width:,}. {_narrowing(pair)}"
    )


def _narrowing(pair: Pair) -> str:
    widest = max(pair.source, key=lambda each: _width(pair.source[each], pair.target[each]))
    return f"Leave out columns such as {show(widest)} with --ignore."


def _reason(corrections: list[str], overlap: float | None) -> str:
    if corrections:
        return f"which chose {' + '.join(corrections)}"
    if overlap is None:
        return "since there are too few rows to judge what has changed"
    if overlap >= _MUCH_OVERLAP:
        return "since the domains hardly differ"
    return "since no correction is likely to help"


def notes_on(pair: Pair, task: str) -> Iterator[str]:
    for role, names in ("source", pair.source_only), ("target", pair.target_only):
        if names:
            yield f"Columns with values only in the {role} are left out: {listing(names)}."
    if _most_rows(pair) > MAX_ROWS:
        yield f"Models learn from a random {MAX_ROWS:,} rows of a file that has more."
    taught = pair.labeled[1] if pair.labeled else ()
    strangers = {*pair.target_labels} - {*pair.source_labels, *taught, None}
    if task == "classification" and strangers:
        named = listing(sorted(map(str, strangers)))
        yield f"The source lacks these classes of the target, so they count as errors: {named}."


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(clean_class, column.tolist()) for column in columns.values()), strict=True)


def _scores(pair: Pair, predictions: dict[str, np.ndarray], task: str) -> dict[str, TargetScore]:
    """Score against the first method, on the rows whose labels no model has had."""
    labels = pair.target_labels
    known = _present(labels)
    if pair.labeled:
        columns, y = pair.labeled
        learnt = set(itertools.compress(_rows(columns), _present(y)))
        known &= np.array([row not in learnt for row in _rows(pair.target)])
    if not known.any():
        return {}
    compare = np.equal if task == "classification" else lambda a, b: np.abs(a - b)
    by_row = {
        name: compare(each[known], labels[known]).astype(float)
        for name, each in predictions.items()
    }
    scores = {}
    for name, values in by_row.items():
        changes = values - next(iter(by_row.values()))
        margin = 1.96 * changes.std() / math.sqrt(len(changes))
        scores[name] = TargetScore(float(values.mean()), float(changes.mean()), float(margin))
    return scores
