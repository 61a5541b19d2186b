"""One pass over a whole table that tallies the kinds of cell in each column."""

from typing import NamedTuple

from streamshift.stream.cells import Cells
from streamshift.stream.database import fetch
from streamshift.stream.table import RawTable


class Tally(NamedTuple):
    """The cells of one kind in one column."""

    first_row: int
    first_value: str
    cells: int
    varies: bool
    is_whole: bool


def survey(table: RawTable, indexes: list[int], cells: Cells) -> dict[int, dict[str, Tally]]:
    """Tallies by column and by the kinds of `Cells.kind`."""
    # Stacking the columns into one keeps the query small, however wide the table is.
    query = f"""
        WITH numbered AS (SELECT row_number() OVER () AS row, * FROM ({table.query})),
        stacked AS (
            SELECT row, unnest({indexes}) AS position,
                unnest([{", ".join(f"c{index}" for index in indexes)}]) AS cell
            FROM numbered),
        cleaned AS (SELECT row, position, {cells.text("cell")} AS text FROM stacked)
        SELECT position, {cells.kind("text")} AS kind, min(row), first(text), count(*),
            min(text) <> max(text), bool_and(trunc({cells.cast("text")}) = {cells.cast("text")})
        FROM cleaned GROUP BY position, kind"""
    tallies: dict[int, dict[str, Tally]] = {index: {} for index in indexes}
    for index, kind, *tally in fetch(query):
        tallies[index][kind] = Tally(*tally)
    return tallies
