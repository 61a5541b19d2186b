"""River's `mutate` and `repr`, for objects whose state is built from their arguments."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from river import base

from streamshift._engine.layout import roles_of
from streamshift._engine.saved import Saved, arguments_of
from streamshift._engine.values import show


def spell(instance: Any) -> str:
    """Give a repr in River's layout, with the arguments of nested models too."""
    lines = [
        f"{name}={spell(value) if issubclass(type(value), Saved) else _spell_other(value)}"
        for name, value in arguments_of(instance).items()
    ]
    return f"{type(instance).__name__} (\n{textwrap.indent(chr(10).join(lines), '  ')}\n)"


def _spell_other(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else getattr(value, "__name__", repr(value))


def mutate(shell: Any, changes: Mapping[str, Any]) -> None:
    """Change some arguments of a stack. All are checked first, by their constructors."""
    with shell._holding():
        for model, change in list(_plan(shell, changes)):
            if isinstance(change, Mapping):  # a River model, which comes first and may refuse
                model.mutate(change)
                continue
            before = arguments_of(model)
            model._session.rebuild(_parts_replaced(model, change))
            vars(model).update(arguments_of(change), _traits=change._traits)
            model._session.built()
            model._after_mutation(before)


def _plan(shell: Any, changes: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    """Give each model that is to change, innermost first, with a twin on the new arguments."""
    arguments, own = arguments_of(shell), dict(changes)
    if isinstance(own.get("model"), Mapping) and arguments.get("model") is not None:
        inner = own.pop("model")
        for model in shell.model, *shell._clones:
            yield from _plan(model, inner) if issubclass(type(model), Saved) else [(model, inner)]
    _check_names(shell, own)
    for name, value in own.items():
        if isinstance(old := arguments[name], base.Base) and isinstance(value, Mapping):
            _check_names(old, value)
            own[name] = old.clone(dict(value))
    if own:
        twin = type(shell)(**arguments | own)
        _parts_replaced(shell, twin)
        yield shell, twin


def _check_names(instance: Any, changes: Mapping[str, Any]) -> None:
    for name in changes.keys() - set(instance._mutable):
        others = f" These can: {', '.join(instance._mutable)}." if instance._mutable else ""
        raise ValueError(
            f"{show(name)} is not a mutable attribute of {type(instance).__name__}, so it cannot "
            f"change in flight.{others} For a new model, use clone."
        )


def _parts_replaced(shell: Any, twin: Any) -> tuple[str, ...]:
    """Give the paths of the parts that the new arguments make of another class."""

    def compare(old: Any, new: Any, path: str, is_learnt: bool = True) -> Iterator[str]:
        if path == "base.":  # it has its own arguments
            return
        if isinstance(old, tuple) and type(old) is type(new):
            for name in vars(type(old))["_fields"]:
                fields = getattr(old, name), getattr(new, name)
                yield from compare(*fields, f"{path}{name}.", name not in roles_of(old.__class__))
        elif isinstance(old, tuple):
            yield path
        elif getattr(old, "shape", ()) != getattr(new, "shape", ()) and is_learnt:
            raise ValueError(
                f"These arguments make another kind of {type(shell).__name__}, so they cannot be "
                "taken on in flight. For a new model, use clone."
            )

    sizes = shell._space.sizes
    return tuple(compare(shell._build(sizes), twin._build(sizes), ""))
