"""Adapts a model from one file to another, and says what was found and done."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamshift import adapt, tracking
from streamshift._engine import SOURCE, TARGET, Calls, Table, show
from streamshift._parts import sample
from streamshift._parts.seeds import Draws
from streamshift._studies.domains import Pair
from streamshift._studies.movements import Movement, movements
from streamshift.adapt import lda
from streamshift.adapt._weighting.ratio import WARM_UP
from streamshift.adapt.importance import LITTLE_OVERLAP
from streamshift.evaluate.comparison import infer_task, tiny_classes
from streamshift.evaluate.metrics import format_table
from streamshift.stream.chunk import Columns
from streamshift.stream.feeds import Finding
from streamshift.stream.messages import listing

MAX_ROWS = 50_000
"""The rows of each file to learn from. A larger one is sampled, and predicted in full."""

_MAX_SHUFFLES, _ROWS_WORTH_SHUFFLING = 8, 10_000
_MAX_WORK = 2_000_000_000  # rows times the square of the features, which is what most methods cost
_MAX_WEIGHTS = 10_000_000  # classes times features, which take about 1 GB
_MUCH_OVERLAP = 0.9
_SHOWN_FEATURES = 10


class AdaptationMethod(NamedTuple):
    make: Callable[..., Any]  # takes the plain model and a seed
    deed: str
    regresses: bool = True
    max_features: float = sample.MAX_WIDTH


METHODS = {
    "none": AdaptationMethod(
        lambda model, seed: model, "The model learnt the source as it is.", True, math.inf
    ),
    "scaling": AdaptationMethod(
        adapt.DomainScaler, "Each file was standardized by its own statistics.", True, math.inf
    ),
    "weighting": AdaptationMethod(
        adapt.ImportanceWeighted, "Source rows were weighted by how like the target they are."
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
    "label-shift": AdaptationMethod(
        adapt.LabelShift, "Probabilities were corrected for the target's mix of classes.", False
    ),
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
        if self.overlap is not None and self.overlap < LITTLE_OVERLAP:
            sentences.append("That is so little that no method can be trusted without labels.")
        sentences += [f"The method is {self.method}, {self.reason}.", METHODS[self.method].deed]
        if not self.scores:
            sentences.append("The target has no labels, so nothing here shows whether that helps.")
        return " ".join(sentences)

    def feature_table(self, count: int = _SHOWN_FEATURES) -> list[list[str]]:
        rows = [
            [show(each.feature), f"{each.distance:.2f}", each.source, each.target]
            for each in self.movements[:count]
            if each.moved
        ]
        return [["moved most", "distance", "source", "target"], *rows] if rows else []

    def score_table(self) -> list[list[str]]:
        rows = []
        for name, (value, change, margin) in self.scores.items():
            if self.task == "classification":
                cells = [f"{value:.1%}", f"{100 * change:+.1f} ± {100 * margin:.1f}"]
            else:
                cells = [f"{value:.4g}", f"{change:+.3g} ± {margin:.2g}"]
            rows.append(["no adaptation", cells[0], ""] if name == "none" else [name, *cells])
        return [["method", self.metric, "change"], *rows] if rows else []

    def __repr__(self) -> str:
        tables = map(format_table, filter(None, [self.feature_table(), self.score_table()]))
        return "\n\n".join([*tables, self.verdict])


def study(
    pair: Pair,
    method: str | None = None,
    task: str | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Adaptation:
    """Adapt a linear model. The target's labels are only ever used to score.

    With no method, the overlap picks one, and a target with labels gets a score for every one.
    """
    labels = pair.source_labels
    task = task or infer_task([labels])
    width = sum(map(_width, pair.source.values(), pair.target.values()))
    _check_task(pair, task, width)
    findings = list(pair.findings)
    if task == "classification":
        findings += tiny_classes(Counter(labels[_present(labels)]), pair.label, is_balanced=False)
    obstacles = {name: _obstacle(name, task, width, pair) for name in METHODS}
    if method and obstacles[method]:
        raise ValueError(obstacles[method])
    affordable = min(MAX_ROWS, _MAX_WORK // max(width, 1) ** 2)
    overlap = None if obstacles["weighting"] else _Trainer(pair, affordable, seed).overlap()
    chosen, reason = (method, "as asked") if method else _choose(overlap)
    has_labels = _present(pair.target_labels).any()
    names = ["none", chosen] if has_labels else [chosen]
    if has_labels and not method:
        names = [name for name in METHODS if not obstacles[name]]
    is_cheap = all(METHODS[name].max_features == math.inf for name in names)
    rows = _Trainer(pair, MAX_ROWS if is_cheap else affordable, seed)
    predictions: dict[str, np.ndarray] = {}
    for name in dict.fromkeys(names):
        progress(len(predictions), len(names))
        predictions[name] = rows.predict(METHODS[name], task)
    notes = [*_notes(pair, task, rows.limit), *filter(None, [obstacles["weighting"]])]
    scores = _scores(pair.target_labels, predictions, task) if has_labels else {}
    found = movements(pair)
    return Adaptation(
        pair, task, found, overlap, chosen, reason, notes, findings, predictions, scores
    )


def likely_models(pair: Pair, method: str | None) -> list[Any]:
    """List the stacks that a study is likely to run, in its order, to compile them ahead."""
    is_scored = method is None and _present(pair.target_labels).any()
    names = METHODS if is_scored else ["none", method or "weighting"]
    return [METHODS[name].make(tracking.LinearClassifier(), seed=0) for name in names]


def _present(labels: np.ndarray) -> np.ndarray:
    return np.array([label is not None for label in labels], bool)


def _width(source: np.ndarray, target: np.ndarray) -> int:
    return len({*source.tolist(), *target.tolist()} - {None}) if source.dtype == object else 1


def _check_task(pair: Pair, task: str, width: int) -> None:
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


def _choose(overlap: float | None) -> tuple[str, str]:
    if overlap is None:
        return "none", "since there are too few rows or too many features to judge the overlap"
    if overlap >= _MUCH_OVERLAP:
        return "none", "since the domains hardly differ"
    if overlap < LITTLE_OVERLAP:
        return "scaling", "since weighting needs more overlap"
    return "weighting", "since the source covers part of the target"


def _notes(pair: Pair, task: str, limit: int) -> Iterator[str]:
    for role, names in ("source", pair.source_only), ("target", pair.target_only):
        if names:
            yield f"Columns with values only in the {role} are left out: {listing(names)}."
    if max(len(pair.source_labels), len(pair.target_labels)) > limit:
        yield f"Models learn from a random {limit:,} rows of a file that has more."
    strangers = {*pair.target_labels} - {*pair.source_labels, None}
    if task == "classification" and strangers:
        named = listing(sorted(map(str, strangers)))
        yield f"The source lacks these classes of the target, so they count as errors: {named}."


def _scores(
    labels: np.ndarray, predictions: dict[str, np.ndarray], task: str
) -> dict[str, TargetScore]:
    known = _present(labels)
    compare = np.equal if task == "classification" else lambda a, b: np.abs(a - b)
    by_row = {
        name: compare(each[known], labels[known]).astype(float)
        for name, each in predictions.items()
    }
    scores = {}
    for name, values in by_row.items():
        changes = values - by_row["none"]
        margin = 1.96 * changes.std() / math.sqrt(len(changes))
        scores[name] = TargetScore(float(values.mean()), float(changes.mean()), float(margin))
    return scores


class _Trainer:
    """Feeds models both files, shuffled together. It never sees the target's labels."""

    def __init__(self, pair: Pair, limit: int, seed: int) -> None:
        self.limit, self.seed, self.labels = limit, seed, pair.source_labels
        self.source, self.target, self.codes = pair.source, pair.target, pair.codes
        self.counts = len(pair.source_labels), len(pair.target_labels)

    def teach(self, model: Any, shuffle: int) -> None:
        random, (sources, targets) = Draws.STUDY_ORDER.generator(self.seed, shuffle), self.counts
        chosen = [random.permutation(count)[: self.limit] for count in self.counts]
        rows = random.permutation(np.r_[chosen[0], sources + chosen[1]])
        columns = {name: np.r_[self.source[name], self.target[name]][rows] for name in self.source}
        y, tags = np.r_[self.labels, [None] * targets], np.where(rows < sources, SOURCE, TARGET)
        lessons = model._lessons(len(rows), y[rows])._replace(domains=tags)
        with warnings.catch_warnings():  # the verdict has its own word on the overlap
            warnings.filterwarnings("ignore", "The source and the target hardly overlap")
            model._run(Table(columns, len(rows), self.codes), lessons)

    def overlap(self) -> float | None:
        if min(self.counts) < WARM_UP:
            return None
        ratio = adapt.LogisticRatio(seed=self.seed)
        self.teach(ratio, 0)
        return float(np.minimum(_outputs(ratio, self.source, self.counts[0]), 1).mean())

    def predict(self, method: AdaptationMethod, task: str) -> np.ndarray:
        """Average over some shuffles, since one pass over few rows depends on their order."""
        shuffles = min(_MAX_SHUFFLES, math.ceil(_ROWS_WORTH_SHUFFLING / self.counts[0]))
        plain = tracking.LinearClassifier if task == "classification" else tracking.LinearRegressor
        totals: dict[Any, np.ndarray] = {}
        for shuffle in range(shuffles):
            model = method.make(plain(), seed=self.seed)
            self.teach(model, shuffle)
            outputs = _outputs(model, self.target, self.counts[1]) / shuffles
            labels = model._space.targets.labels or [None]
            for label, column in zip(labels, outputs.T, strict=True):
                totals[label] = totals.get(label, 0) + column
        if task == "regression":
            return totals[None]
        return np.fromiter(totals, object)[np.argmax(list(totals.values()), axis=0)]


def _outputs(model: Any, columns: Columns, count: int) -> np.ndarray:
    return model._run(Table(columns, count), Calls.predicting(np.arange(count)))
