"""What can be stored, and how what an earlier version stored becomes today's."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from streamshift._engine.archive import from_archive, to_archive

Snapshot = dict[str, Any]
"""A `version`; and of an estimator its `arrays` by path, and its `workspace` if it has its own."""
Upgrade = Callable[[Snapshot, dict[str, Any]], None]
"""Changes a snapshot, and the arguments that go with it, from one version to the next."""


class NewerVersionError(ValueError):
    def __str__(self) -> str:
        return f"It has {self.args[0]}, so a newer streamshift wrote it. Upgrade streamshift."


class Saved:
    """Is stored as its public name, its arguments and a snapshot.

    A change to what it saves, or to what that means, adds a step to `_upgrades`.
    """

    _upgrades: ClassVar[tuple[Upgrade, ...]] = ()
    _mutable: ClassVar[tuple[str, ...]] = ()  # the arguments that `mutate` can change in flight
    _is_being_restored = False

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuse a new value for an argument, which the state that was built would not heed."""
        cls: type = type(self)
        if vars(self).get(name, value) is not value and name in _parameters(cls):
            raise AttributeError(
                f"{cls.__name__}'s {name} is fixed once it is made. Make another with "
                f"model.clone({{{name!r}: ...}})."
                + " The model's mutate changes it in flight."
                * (name in self._mutable)
            )
        super().__setattr__(name, value)

    def _snapshot(self) -> Snapshot:
        """Give what has been learnt. The arrays are not copied, so call this during `_hold`."""
        return {"version": 1 + len(self._upgrades)}

    def _restore(self, snapshot: Snapshot) -> None:
        """Take on a snapshot of the present version."""

    def _hold(self) -> Iterator[None]:
        """Yield once, and keep other threads from changing anything until then resumed."""
        yield

    def __reduce__(self) -> tuple[Any, ...]:
        objects: list[Any] = []  # they are pickled beside it, so that shared ones stay shared

        def set_aside(value: Any) -> int:
            objects.append(value)
            return len(objects) - 1

        next(hold := self._hold())
        content = to_archive(describe(self), set_aside)
        # Pickle runs through this iterator last, so the hold covers the layers below too.
        return restore, (content, *objects), None, hold


def restore(content: bytes, *objects: Any) -> Any:
    """Rebuild a pickled model. It is the only name of ours in a pickle, and `pickle` calls it.

    Examples
    --------
    >>> import pickle
    >>> from streamshift import tracking
    >>> content = pickle.dumps(tracking.Constant(0.5))
    >>> b"restore" in content, pickle.loads(content).size
    (True, 0.5)

    """
    name, arguments, snapshot = from_archive(content, objects.__getitem__)
    cls = public_class(name) if isinstance(name, str) else name
    if cls is None:
        raise NewerVersionError(f"a {name}")
    return rebuild(cls, arguments, snapshot)


restore.__module__ = "streamshift"


def describe(value: Saved) -> list[Any]:
    """Give the public name or else the class, the arguments and the snapshot."""
    return [public_name(type(value)) or type(value), arguments_of(value), value._snapshot()]


def rebuild(cls: type[Any], arguments: dict[str, Any], snapshot: Snapshot) -> Any:
    """Make today's object of what any version stored."""
    _upgrade(cls, snapshot, arguments)
    instance = object.__new__(cls)
    instance._is_being_restored = True
    instance.__init__(**arguments)
    del instance._is_being_restored
    instance._restore(snapshot)
    return instance


def refill(instance: Saved, snapshot: Snapshot) -> None:
    """Make an object that has the right arguments take on what any version stored."""
    _upgrade(type(instance), snapshot, arguments_of(instance))
    instance._restore(snapshot)


def _upgrade(cls: type[Saved], snapshot: Snapshot, arguments: dict[str, Any]) -> None:
    if (version := snapshot["version"]) > 1 + len(cls._upgrades):
        raise NewerVersionError(f"version {version} of {cls.__name__}")
    if version < 1:
        raise ValueError(f"there is no version {version}")
    for step in cls._upgrades[version - 1 :]:
        step(snapshot, arguments)
    snapshot["version"] = 1 + len(cls._upgrades)


def renamed(paths: Mapping[str, str]) -> Upgrade:
    """Make the step for fields that have new names. Each path stands for all arrays within it."""

    def move(path: str) -> str:
        for old, new in paths.items():
            if f"{path}.".startswith(f"{old}."):
                return new + path.removeprefix(old)
        return path

    def step(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
        snapshot["arrays"] = {move(path): array for path, array in snapshot["arrays"].items()}
        snapshot["fresh"] = list(map(move, snapshot.get("fresh", ())))

    return step


def added(*paths: str) -> Upgrade:
    """Make the step for new fields, which start as they are built."""

    def step(snapshot: Snapshot, arguments: dict[str, Any]) -> None:
        snapshot["fresh"] = [*snapshot.get("fresh", ()), *paths]

    return step


def arguments_of(instance: Any) -> dict[str, Any]:
    """Give the arguments as they are stored. A property of the same name may say something else."""
    stored, names = vars(instance), _parameters(instance.__class__)
    return {name: stored[name] if name in stored else getattr(instance, name) for name in names}


@functools.cache
def _parameters(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


def public_name(cls: type) -> str | None:
    """Give the name by which users know a class of ours, such as tracking.IDBD."""
    root, _, module = cls.__module__.partition(".")
    name = f"{module.partition('.')[0]}.{cls.__name__}"
    return name if root == "streamshift" and public_class(name) is cls else None


@functools.lru_cache(256)
def public_class(name: str) -> type | None:
    package, _, member = name.partition(".")
    root = importlib.import_module("streamshift")
    module = getattr(root, package) if package in root.__all__ else None
    found = getattr(module, member) if member in getattr(module, "__all__", ()) else None
    return found if isinstance(found, type) and issubclass(found, Saved) else None
