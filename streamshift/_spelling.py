"""The one rule for labels that people typed, in files and feeds.

Texts that differ only in case, spacing or a last full stop are one, but for codes in which case
matters. The rule keeps no state: the classes that are known so far are all that it needs.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import Any

SPREADSHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!"),
)
NO_LABEL = ("", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", r"\n", *SPREADSHEET_ERRORS)
"""The marks of a missing label, in lower case. `None` is not one: it is a word."""

_LONGEST = 200  # anything longer is no label that somebody typed
_SPACING = re.compile(r"(?<!\d)\s+|\s+(?!\d)")
_FULL_STOP = re.compile(r"(?<=[^.])\.$")
_WORD = re.compile(r"[^\W\d_]{3}")
_CAMEL = re.compile(r"[a-z][A-Z]")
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
    mixed = Counter(map(str.casefold, {bare[text] for text in bare if _CAMEL.search(text)}))
    codes |= {each for each in bare.values() if mixed[each.casefold()] > 1}  # aBcde and abCde
    first: dict[str, str] = {}
    return {
        text: first.setdefault(each if each in codes else each.casefold(), text)
        for text, each in bare.items()
    }


@functools.lru_cache(maxsize=4096)
def _bare(text: str) -> str:
    text = _FULL_STOP.sub("", " ".join(unicodedata.normalize("NFC", text).split())).rstrip()
    return _SPACING.sub("", unicodedata.normalize("NFKC", text)) if _WORD.search(text) else text


def _is_word(text: str) -> bool:
    if text.casefold() in _SHORT_WORDS:
        return True
    return bool(_WORD.search(text)) and not (len(text) <= 4 and _CAMEL.search(text))
