"""The one rule for labels that people typed, in files and feeds.

Texts that differ only in case, spacing or a last full stop are one, but for codes in which case
matters. The rule keeps no state: the classes that are known so far are all that it needs.
"""

from __future__ import annotations

import functools
import re
import unicodedata
import warnings
from collections.abc import Collection, Hashable, Iterable
from typing import Any

from streamshift._engine import show

SPREADSHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!"),
)
NO_LABEL = ("", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", r"\n", *SPREADSHEET_ERRORS)
"""The marks of a missing label, in lower case. `None` is not one: it is a word."""

_LONGEST = 200  # anything longer is no label that somebody typed
_SPACING = re.compile(r"(?<!\d)\s+|\s+(?!\d)|(?<=[^.])\.$")
_WORD = re.compile(r"[^\W\d_]{3}")
_CAMEL_CODE = re.compile(r"(?=.{2,4}$).*[a-z][A-Z]")
_TWO_LETTERS = re.compile(r"([a-z])(?!\1)[a-z]|([A-Z])(?!\2)[A-Z]")
_SHORT_WORDS = {*"ynjtfm", "no", "ok", "ko", "up", "on", "in", "go", "hi", "lo", "ja", "si", "sí"}


def respell(label: Any, known: Collection[Hashable]) -> Any:
    """Give the known class that a label stands for, or None for no label, or else the label.

    >>> [respell(label, ["late", "on time"]) for label in ("LATE", "On  time.", "NA", "lost", 7)]
    ['late', 'on time', None, 'lost', 7]
    """
    if not isinstance(label, str) or label in known:
        return label
    texts = [each for each in known if isinstance(each, str)]
    return None if means_no_label(label, texts) else spellings([*texts, label])[label]


def means_no_label(text: str, labels: Iterable[str]) -> bool:
    """Tell a mark such as `?` from a class. Among other two-letter codes, NA is one of them."""
    if text.strip() != "NA":
        return text.strip().lower() in NO_LABEL
    others = [label for label in labels if label.strip().lower() not in NO_LABEL]
    codes = sum(bool(re.fullmatch("[A-Z]{2}", each)) for each in others if not _is_word(each))
    return 2 * codes < max(len(others), 1)


def spellings(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to the first that is spelled alike.

    Case never matters in a word. In short codes it does, unless all are like NY or ny.

    >>> spellings(["Yes", "YES", "no", "No."])
    {'Yes': 'Yes', 'YES': 'Yes', 'no': 'no', 'No.': 'no'}
    >>> set(spellings(["AA", "Aa", "aa"]).values()) == {"AA", "Aa", "aa"}
    True
    """
    bare = {text: _bare(text) if len(text) <= _LONGEST else text for text in texts}
    codes = {each for each in bare.values() if each.lower() != each.upper() and not _is_word(each)}
    if all(map(_TWO_LETTERS.fullmatch, codes)):
        codes = set()
    elif any(len(each) == 1 for each in codes):  # among other letters, n is no short "no"
        codes |= {each for each in bare.values() if len(each) == 1}
    first: dict[str, str] = {}
    return {
        text: first.setdefault(each if each in codes else each.casefold(), text)
        for text, each in bare.items()
    }


@functools.lru_cache(maxsize=4096)
def _bare(text: str) -> str:
    return _SPACING.sub("", " ".join(unicodedata.normalize("NFKC", text).split()))


def _is_word(text: str) -> bool:
    if text.casefold() in _SHORT_WORDS:
        return True
    return bool(_WORD.search(text)) and not _CAMEL_CODE.match(text)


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
