import pytest

from streamshift._spelling import means_no_label, respell, spellings


@pytest.mark.parametrize(
    ("texts", "classes"),
    [
        (["yes", "YES", "Yes.", " yes ", "\uff59\uff45\uff53", "no", "NO", "No"], ["yes", "no"]),
        (["not spam", "Not  Spam", "notspam", "spam"], ["not spam", "spam"]),
        ([">50K", " >50K.", "<=50K", "<=50K."], [">50K", "<=50K"]),
        (["Y", "y", "N", "n"], ["Y", "N"]),
        (["NY", "ny", "CA"], ["NY", "CA"]),
        (["McDonald", "MCDONALD", "class1", "CLASS1"], ["McDonald", "class1"]),
        (["Straße", "STRASSE"], ["Straße"]),
    ],
)
def test_spellings_of_one_class(texts, classes):
    assert list(dict.fromkeys(spellings(texts).values())) == classes
    known = []
    for text in texts:
        if (label := respell(text, known)) not in known:
            known.append(label)
    assert known == classes


@pytest.mark.parametrize(
    "texts",
    [
        ["a", "A", "n", "N"],
        ["AA", "Aa", "aa"],
        ["mW", "MW"],
        ["Co", "CO"],
        ["x1", "X1"],
        ["aBc", "AbC", "abc"],
        ["kXwpq", "kxWpq", "kxwpq"],
        ["1 2", "12", "1.2"],
        [".", "..", "..."],
    ],
)
def test_codes_stay_apart(texts):
    assert list(spellings(texts).values()) == texts


@pytest.mark.parametrize(
    ("text", "labels", "is_missing"),
    [
        *((mark, ["yes", "no"], True) for mark in ["", " ", "NA", "n/a", "?", "NULL", "#DIV/0!"]),
        ("NA", [], True),
        ("NA", ["NO", "YES"], True),
        ("NA", ["OK", "KO"], True),
        ("NA", ["DE", "FR", "NO"], False),
        ("?", ["DE", "FR"], True),
        ("None", ["Mild", "Severe"], False),
        ("-", ["+"], False),
    ],
)
def test_marks_of_no_label(text, labels, is_missing):
    assert means_no_label(text, labels) == is_missing
    assert (respell(text, labels) is None) == is_missing
