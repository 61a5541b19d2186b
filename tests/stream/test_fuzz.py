"""Seeded random tables and LIBSVM files: whole ones are read exactly, damaged ones never crash."""

import csv
import io
import random

import pytest

DAMAGE = [*"\0\x1b\r\n\t ,;|:#\"'-.e9é", "", "\n\n", "1e999", "9" * 5000, "²", "nan", "qid:"]
SEEDS = range(25)


def table(chance):
    """Give the text of a table with what people put around it, and its rows."""
    names = [
        f"{chance.choice(['net kg', 'Größe', 'a/b'])}_{j}" for j in range(chance.randint(2, 5))
    ]
    words = "late", "on time", 'said "no"', "a, b; c"
    kinds = [
        lambda: round(chance.gauss(0, 50), 4),
        *[lambda: chance.choice(words)] * (len(names) > 2),
    ]
    draws = [kinds[0], *chance.choices(kinds, k=len(names) - 1)]
    rows = [
        {n: draw() for n, draw in zip(names, draws, strict=True)}
        for _ in range(chance.randint(8, 30))
    ]
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=chance.choice(",;\t|"),
        lineterminator=chance.choice(["\n", "\r\n"]),
        quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows(chance.choice([[], [[]], [["Parcels of the year"], []]]))
    writer.writerow(names)
    for row in rows:
        writer.writerows([row.values(), *[[]] * (chance.random() < 0.1)])
    return chance.choice(["", "\ufeff"]) + text.getvalue(), rows


def libsvm(chance):
    lines, rows = [], []
    for _ in range(chance.randint(2, 10)):
        indexes = sorted(chance.sample(range(1, 40), chance.randint(1, 5)))
        rows.append({str(index): chance.gauss(0, 1e3) for index in indexes})
        cells = [chance.choice(["+1", "-1"]), *(f"{j}:{value!r}" for j, value in rows[-1].items())]
        lines.append(
            chance.choice([" ", "  ", "\t"]).join(cells) + chance.choice(["", " ", " # 7:1"])
        )
    return chance.choice(["\n", "\r\n"]).join(lines), rows


formats = pytest.mark.parametrize(
    ("make", "name", "target"), [(table, "a.csv", None), (libsvm, "a.svm", "label")]
)


@formats
@pytest.mark.parametrize("seed", SEEDS)
def test_a_whole_file_is_read_exactly(read, make, name, target, seed):
    text, rows = make(random.Random(seed))
    assert [x for x, _ in read(text, target, name=name)] == rows


@formats
@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_file_is_read_to_its_end_or_refused_in_words(read, make, name, target, seed):
    chance = random.Random(seed)
    text, _ = make(chance)
    for _ in range(3):
        start = chance.randrange(len(text))
        text = text[:start] + chance.choice(DAMAGE) + text[start + chance.randrange(3) :]
        try:
            source, refusal = read(text, target, name=name), None
        except ValueError as error:
            refusal = str(error)
        if refusal is None:
            assert len(list(source)) == len(source)
        else:
            assert refusal.isprintable()
            assert refusal.endswith((".", "?"))
