"""Arguments that cannot be changed behind a model's back."""

from __future__ import annotations

from typing import Any, NoReturn


class ReadOnlyDict(dict[Any, Any]):
    """A dict that refuses changes. It is copied and stored as a plain one."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            "A model has been built on this dict, so it cannot be changed. Make a model with "
            "another: model.clone({name: new_dict}, include_attributes=True) keeps what it learnt."
        )

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
