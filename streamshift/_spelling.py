"""Notices classes that are likely one class, typed in two ways."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Hashable, Iterable

from streamshift._engine import show


def warn_of_twins(labels: Iterable[Hashable]) -> None:
    """Name the first two labels that differ only in case, width, spacing or a full stop."""
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str):
            folded = unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".")
            if (twin := seen.setdefault(folded, label)) != label:
                warnings.warn(
                    f"The labels {show(twin)} and {show(label)} are two classes. "
                    "If they mean the same, spell them alike.",
                    stacklevel=1,
                )
                return
