"""Sorts or shuffles more rows than fit in memory: a merge sort whose runs wait on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from streamshift._parts.seeds import Draws
from streamshift.stream.chunk import Chunk, joined
from streamshift.stream.spool import Spool

_RUN = 32  # chunks that are sorted in memory at once
_PIECES = 4  # of a chunk. The merge holds one piece of each run

Keyed = tuple[np.ndarray, Chunk]


def by_time(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Rows of equal time keep their order, and one with none follows the row before it."""

    def keyed() -> Iterator[Keyed]:
        last = -np.inf
        for chunk in chunks:
            assert chunk.times is not None
            times = np.r_[last, chunk.times]
            times = times[np.maximum.accumulate(np.arange(len(times)) * ~np.isnan(times))]
            last = times[-1]
            yield times[1:], chunk

    return _sorted(keyed())


def shuffled(chunks: Iterable[Chunk], seed: int) -> Iterator[Chunk]:
    random = Draws.ROW_ORDER.generator(seed)
    return _sorted((random.random(len(chunk.y)), chunk) for chunk in chunks)


def _sorted(keyed: Iterable[Keyed]) -> Iterator[Chunk]:
    spool: Spool[Keyed] = Spool()
    runs: list[Iterator[Keyed]] = []
    held: list[Keyed] = []
    rows, size = 0, 1

    def write_run() -> None:
        start = len(spool)
        for piece in _pieces(held, -(-size // _PIECES)):
            spool.append(piece)
        runs.append(map(spool.__getitem__, range(start, len(spool))))
        held.clear()

    for keys, chunk in keyed:
        held.append((keys, chunk._replace(places=np.arange(rows, rows + len(keys)))))
        rows, size = rows + len(keys), max(size, len(keys))
        if len(held) == _RUN:
            write_run()
    if runs and held:
        write_run()
    for parts in _merge(runs) if runs else [held] * bool(held):
        yield from (chunk for _, chunk in _pieces(parts, size))


def _pieces(parts: list[Keyed], size: int) -> Iterator[Keyed]:
    """Sort some rows in memory, and cut them up."""
    keys, chunk = np.concatenate([keys for keys, _ in parts]), joined([each for _, each in parts])
    order = keys.argsort(kind="stable")
    for start in range(0, len(order), size):
        yield keys[order[start : start + size]], chunk.take(order[start : start + size])


def _merge(runs: list[Iterator[Keyed]]) -> Iterator[list[Keyed]]:
    """Yield, time and again, all the rows at hand that no row on disk can come before."""
    heads = {number: next(run) for number, run in enumerate(runs)}
    while heads:
        bound, owner = min((keys[-1], number) for number, (keys, _) in heads.items())
        parts = []
        for number, (keys, chunk) in list(heads.items()):
            if end := keys.searchsorted(bound, "right" if number <= owner else "left"):
                parts.append((keys[:end], chunk.take(slice(end))))
                heads[number] = keys[end:], chunk.take(slice(end, None))
            if end == len(keys):
                if following := next(runs[number], None):
                    heads[number] = following
                else:
                    del heads[number]
        yield parts
