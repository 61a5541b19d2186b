"""Seeded random ARFF files: whole ones are read exactly, and damaged ones never crash."""

import random

import pytest

LETTERS = "ab1 ,'\"\\%{}?@\t\n\ré猫"
ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\r": r"\r"})
DAMAGE = [*LETTERS, "\0", "\x1b", "\x85", "", "@data\n", "@attribute ", "1e999", "9" * 5000, "²"]
SEEDS = range(30)


def word(chance):
    return f"w{''.join(chance.choices(LETTERS, k=chance.randrange(5)))}z"


def spell(value, chance):
    if not isinstance(value, str):
        return "?" if value is None else repr(value)
    quote = chance.choice(["'", '"', ""] if value.isalpha() else "'\"")
    return f"{quote}{value.translate(ESCAPES)}{quote}"


def arff(chance):
    """Give a file's text, and its rows."""
    lines, columns = [chance.choice(["@relation r", "% no name"])], {}
    for number in range(chance.randint(1, 4)):
        kind = chance.choice(["numeric", "REAL", "string", "nominal"])
        is_number = kind in ("numeric", "REAL")
        values = [0.0, chance.gauss(0, 1e6)] if is_number else [word(chance), word(chance)]
        if kind == "nominal":
            kind = f"{{{', '.join(spell(value, chance) for value in values)}}}"
        columns[name := f"{word(chance)}{number}"] = values, None if kind == "string" else values[0]
        lines.append(f"{chance.choice(['@attribute', '@ATTRIBUTE'])} {spell(name, chance)} {kind}")
    lines.append("@data")
    rows = [
        {name: chance.choice([*values, *[None] * (t > 0)]) for name, (values, _) in columns.items()}
        for t in range(chance.randint(1, 6))
    ]
    for row in rows:
        comma = chance.choice([",", ", ", " ,\t"])
        dense = comma.join(spell(value, chance) for value in row.values())
        sparse = comma.join(
            f"{index} {spell(value, chance)}"
            for index, (name, value) in enumerate(row.items())
            if value is None or value != columns[name][1]
        )
        lines.append(chance.choice([dense, f"{{{sparse}}}"]) + chance.choice(["", " % it's", "\n"]))
    text = chance.choice(["\n", "\r\n"]).join(lines)
    return text, [{name: value for name, value in row.items() if value is not None} for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_whole_file_is_read_exactly(read, seed):
    text, rows = arff(random.Random(seed))
    assert [x for x, _ in read(text, name="a.arff")] == rows


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_file_is_read_to_its_end_or_refused_with_a_remedy(read, seed):
    chance = random.Random(seed)
    text, _ = arff(chance)
    for _ in range(3):
        start = chance.randrange(len(text))
        text = text[:start] + chance.choice(DAMAGE) + text[start + chance.randrange(3) :]
        try:
            source, refusal = read(text, name="a.arff"), None
        except ValueError as error:
            refusal = str(error)
        if refusal is None:
            assert len(list(source)) == len(source)
        else:
            assert refusal.isprintable()
            assert refusal.startswith(("Line ", "Column ", "The ARFF", "The header", "The file "))
            assert "damaged" not in refusal  # which would mean that DuckDB choked on our copy
