"""Makes a round's calls on one model, or on one for each key."""

from __future__ import annotations

import contextlib
import copy
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamshift._engine import (
    Calls,
    Table,
    Teacher,
    asks,
    class_probabilities,
    is_ours,
    last_step,
    pairs_of,
    without_missing,
)
from streamshift.conformal import Intervals
from streamshift.evaluate.baselines import Baseline
from streamshift.evaluate.curve import Curve
from streamshift.evaluate.importances import ImportanceLog
from streamshift.evaluate.memory import MemoryGuard
from streamshift.evaluate.pipelines import PipelineTrainer
from streamshift.imbalance import AlertBudget
from streamshift.stream.checks.ids import MAX_KEYS, too_many_keys
from streamshift.stream.chunk import groups
from streamshift.tracking.mixture import MixtureOfExperts

_CALLS_A_JOB = 256  # of a keyed model: enough to be worth a thread


class Answers(NamedTuple):
    """The outputs for some of a round's calls: a probability for each label, or one number."""

    calls: Any
    labels: list[Any]
    outputs: np.ndarray
    details: np.ndarray | None = None  # of `Intervals`, or the place of a class that was chosen


class ModelRunner:
    """Runs our models on tables in the compiled loop, and everything else call by call."""

    def __init__(self, model: Any, is_keyed: bool, seed: int, explains: bool) -> None:
        self.model = model
        self.models: dict[Hashable, Any] = {}
        self.seconds = 0.0
        self.expert_weights: dict[int, dict[str, float]] = {}
        self.importances = ImportanceLog.of(model) if explains and not is_keyed else None
        self.spending = Curve() if asks(model) else None
        self._is_keyed = is_keyed
        self._has_details = type(last_step(model)) in (AlertBudget, Intervals)
        self._rows = 0
        self._memory = MemoryGuard()
        self._pipelines = PipelineTrainer()
        self._declined: set[Hashable] = set()
        self._is_multi_label = isinstance(model, base.MultiLabelClassifier)
        self._known_labels: dict[Hashable, bool] = {}
        is_foreign = not isinstance(model, Baseline) and not is_ours(last_step(model))
        self._teacher = Teacher.of(model, seed) if is_foreign else None
        self._decides = is_foreign and not self.spending and _has_own_rule(last_step(model))
        self._chosen: dict[Hashable, int] = {}  # the first labels of its answers, by place

    @contextlib.contextmanager
    def running(self, categorical: Iterable[Hashable]) -> Iterator[None]:
        """Compile now, so that it is not timed, and let no label expire, however late it is."""
        if is_ours(learner := last_step(self.model)):
            learner._run(Table({}, 0), Calls.predicting(np.arange(0)))
            learner._space.features.declare(categorical)
        _set_expiry(self.model, False)
        try:
            yield
        finally:
            for model in self.model, *self.models.values():
                _set_expiry(model, True)

    def start(
        self, rows: Any, keys: Any, calls: Calls, total: int | None, pool: Executor | None
    ) -> Callable[[], list[Answers]]:
        """Begin a round, and give a function that finishes it."""
        declined = self._recall_refusals(calls, len(rows))

        def run_job(job: Iterable[tuple[Any, Any]]) -> tuple[list[Answers], float]:
            seconds, answers = 0.0, []
            for model, part in job:
                start, own = time.thread_time(), calls.take(part)
                own = last_step(model)._with_details(own) if self._has_details else own
                own = own._replace(details=np.zeros((len(own.rows), 1))) if self._decides else own
                answers.append(Answers(part, *self._run(model, rows, own, declined), own.details))
                self._memory.check(model)
                seconds += time.thread_time() - start
            return answers, seconds

        jobs = self._keyed_jobs(keys[calls.rows]) if self._is_keyed else [self._job(calls, total)]
        # Only the compiled loop lets go of the GIL, so only it gains from a thread.
        is_compiled = is_ours(self.model) and isinstance(rows, Table) and self.model._is_compiled
        outcomes = pool.map(run_job, jobs) if pool and is_compiled else map(run_job, jobs)

        def finish() -> list[Answers]:
            answers = []
            for parts, seconds in outcomes:
                answers += parts
                self.seconds += seconds
            self._note_refusals(calls, declined)
            return answers

        return finish

    def _recall_refusals(self, calls: Calls, length: int) -> np.ndarray:
        """Mark the rows that a sampler declined in an earlier round, and whose labels now come."""
        declined = np.zeros(length, bool)
        if self._declined and calls.event_ids is not None:
            late = calls.event_ids[~calls.predicts]
            declined[calls.rows[~calls.predicts]] = [each in self._declined for each in late]
        return declined

    def _note_refusals(self, calls: Calls, declined: np.ndarray) -> None:
        if self.spending and calls.predicts.any():
            asked = ~declined[calls.rows[calls.predicts]]
            self.spending._add(asked)
        if self.spending and calls.event_ids is not None:
            self._declined.update(calls.event_ids[calls.predicts & declined[calls.rows]])
            self._declined.difference_update(calls.event_ids[~calls.predicts])

    def _keyed_jobs(self, keys: np.ndarray) -> list[list[tuple[Any, Any]]]:
        """Share out the keys' models, each with the positions of its calls."""
        jobs: dict[int, list[tuple[Any, Any]]] = {}
        before = 0
        for key, part in groups(keys).items():
            job = jobs.setdefault(before // _CALLS_A_JOB, [])
            job.append((self._model_for(key), np.array(part)))
            before += len(part)
        return list(jobs.values())

    def _job(self, calls: Calls, total: int | None) -> Iterator[tuple[Any, Any]]:
        is_mixture = issubclass(type(last_step(self.model)), MixtureOfExperts)
        if not (is_mixture or self.importances):
            yield self.model, slice(None)
            return
        # Stop now and then to look inside: about 200 times, whatever the length.
        size = max(50, (total or self._rows) // 200)
        for start in range(0, len(calls.rows), size):
            yield self.model, slice(start, start + size)
            self._rows += int(calls.predicts[start : start + size].sum())
            if is_mixture and self._rows >= next(reversed(self.expert_weights), -size) + size // 2:
                self.expert_weights[self._rows] = last_step(self.model).expert_weights
            if self.importances:
                self.importances.offer(self._rows, total)

    def _model_for(self, key: Hashable) -> Any:
        if key not in self.models:
            if len(self.models) == MAX_KEYS:
                raise too_many_keys()
            self.models[key] = copy.deepcopy(self.model)
            _set_expiry(self.models[key], False)
        return self.models[key]

    def _run(
        self, model: Any, rows: Any, calls: Calls, declined: np.ndarray
    ) -> tuple[list[Any], np.ndarray]:
        if isinstance(model, Baseline):
            return model.run(calls)
        if is_ours(model) and isinstance(rows, Table):
            return model._space.targets.labels, model._run(rows, calls, declined)
        answers = [
            self._call(model, rows, calls, call, declined) for call in range(len(calls.rows))
        ]
        if calls.labels is None:
            return [], np.array([answer or 0.0 for answer in answers], float)[:, None]
        labels = list(dict.fromkeys(k for each in (self._chosen, *answers) for k in each or ()))
        outputs = [[(answer or {}).get(label, 0.0) for label in labels] for answer in answers]
        return labels, np.array(outputs, float)

    def _call(self, model: Any, rows: Any, calls: Calls, call: int, declined: np.ndarray) -> Any:
        row = calls.rows[call]
        x = rows[row]
        if isinstance(x, Mapping) and not is_ours(model):
            x = without_missing(x)
        y, w = calls.label(call), float(calls.w[call])
        event_id = None if calls.event_ids is None else calls.event_ids[call]
        clock = {} if calls.times is None or self._teacher else {"time": float(calls.times[call])}
        if calls.done is not None:
            episode = None if calls.episodes is None else calls.episodes[call]
            clock |= {"done": bool(calls.done[call]), "episode": episode}  # type: ignore[dict-item]
        answer: Any = None
        if calls.predicts[call]:
            is_number = calls.labels is None
            answer = model.predict_one(x, **clock) if is_number else self._chances(model, x, clock)
            if calls.details is not None:
                calls.details[call] = self._details(model, x, answer)
            if self.spending:  # a sampler is taught only where it asks
                answer, wants_label = answer
                if not wants_label:
                    declined[row], y, event_id = True, None, None
        elif declined[row]:
            return None
        is_report = y is not None and event_id is not None and not self._teacher
        if is_report and last_step(model)._scheduler:  # with a row, a late one might pass for new
            self._pipelines.report(model, y, event_id, **clock)
        elif is_ours(model):
            model.learn_one(x, y, w=w, event_id=event_id, **clock)
        elif not self._teacher:
            self._pipelines.learn(model, x, y, w=w, event_id=event_id, **clock)
        elif y is not None:
            self._teacher.teach(model, x, self._spell(y), w)
        return answer

    def _details(self, model: Any, x: Any, chances: Any) -> Any:
        if not self._decides:
            learner = last_step(model)
            return learner._details(learner._state)
        if not chances:
            return 0
        if (label := model.predict_one(x)) is None:
            label = max(chances, key=chances.get)
        return self._chosen.setdefault(label, len(self._chosen))

    def _chances(self, model: Any, x: Any, clock: dict[str, float]) -> Any:
        if not self._is_multi_label:
            return model.predict_proba_one(x, **clock) if clock else class_probabilities(model, x)
        try:
            chances = model.predict_proba_one(x, **clock)
            return {label: p.get(True, 0.0) for label, p in chances.items()}
        except NotImplementedError:
            return model.predict_one(x)

    def _spell(self, y: Any) -> Any:
        """River's multi-label models want True or False for every label so far."""
        if not self._is_multi_label:
            return y
        marks = dict(pairs_of(y))
        self._known_labels |= dict.fromkeys(marks, False)
        return self._known_labels | marks


def _has_own_rule(learner: Any) -> bool:
    """Tell whether a classifier may answer with another class than its most probable."""
    if not isinstance(learner, base.Classifier) or isinstance(learner, base.MultiLabelClassifier):
        return False
    return type(learner).predict_one is not base.Classifier.predict_one


def _set_expiry(model: Any, expires: bool) -> None:
    if is_ours(learner := last_step(model)):
        learner._space.pending.expires = expires
