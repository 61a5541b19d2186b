"""The table that River's `debug_one` shows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from river.utils import pretty

from streamshift._engine import FeatureSlots, Row


def contributions_table(
    row: Row,
    features: FeatureSlots,
    weights: Mapping[Hashable, float],
    bias: float,
    score: float,
    decimals: int,
) -> str:
    """List each feature's weight times its value, greatest first. The lines add up to `score`."""
    names, lines = features.names(), [("Intercept", 1.0, bias)]
    for run in row.runs():
        for slot in row.slots(run):
            name, category = features.keys[slot]
            title = str(name) if category is None else f"{name}={category}"
            lines.append((title, float(row.values[slot]), weights[names[slot]]))
    parts = [value * weight for _, value, weight in lines]
    if abs(rest := score - sum(parts)) > 1e-9 * max(1.0, *map(abs, parts)):
        lines.append(("Missing or far values", 1.0, rest))
    lines.sort(key=lambda line: -line[1] * line[2])
    cells = [[name, *(f"{n: ,.{decimals}f}" for n in (x, w, x * w))] for name, x, w in lines]
    headers = ["Name", "Value", "Weight", "Contribution"]
    return pretty.print_table(headers, list(map(list, zip(*cells, strict=True))))
