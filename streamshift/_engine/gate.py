"""Lets threads take turns on a model, at no cost to the events that stay in compiled code."""

from __future__ import annotations

import array
import threading

import numpy as np

CLOSED = 0


class Gate:
    """Tells the compiled drivers whether they may run.

    They hold the GIL from start to end, so they need no lock. All other work takes `lock` and
    closes the gate, which sends the calls of other threads to wait for that lock. The gate opens
    again only when the work is whole: after an error or Ctrl-C, Python takes the next call, and
    first brings the layers back in step.

    Attributes
    ----------
    word
        CLOSED, or else the generation. A layer may run only in the one that it was readied for.
    generation
        Counts the times that the features or the room have changed.
    predicted
        The digest of the row whose notes are still valid, or 0; and the domain that swayed them.

    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.word = array.array("q", [CLOSED])
        self.generation = 1
        self.predicted = np.zeros(2, np.int64)

    def close(self) -> None:
        self.word[0] = CLOSED
        self.predicted[0] = 0

    def open(self) -> None:
        self.word[0] = self.generation
