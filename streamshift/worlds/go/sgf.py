"""Games in the Smart Game Format, version 4."""

from __future__ import annotations

from collections.abc import Sequence
from string import ascii_lowercase

from streamshift.worlds.go.rules import KOMI


def write(
    size: int, moves: Sequence[tuple[int, int] | None], black: str, white: str, result: str
) -> str:
    header = f"FF[4]GM[1]SZ[{size}]RU[Chinese]KM[{KOMI}]PB[{black}]PW[{white}]RE[{result}]"
    nodes = "".join(f";{'BW'[ply % 2]}[{_letters(move)}]" for ply, move in enumerate(moves))
    return f"(;{header}\n{nodes})\n"


def _letters(move: tuple[int, int] | None) -> str:
    if move is None:
        return ""
    row, column = move
    return ascii_lowercase[column] + ascii_lowercase[row]
