"""Slow, plain Go: a point is `(row, column)`, and a board maps each to 0, 1 (Black) or 2."""

import itertools
import math
import random
from typing import NamedTuple

import numpy as np

from streamshift.worlds.go import rules

POINTS = list(itertools.product(range(5), repeat=2))


def around(point):
    row, column = point
    steps = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    return [(r, c) for r, c in steps if 0 <= r < 5 and 0 <= c < 5]


def region(board, point):
    """Give the points of one color connected to `point`, and the points that border them."""
    inside, border, frontier = {point}, set(), [point]
    while frontier:
        for other in around(frontier.pop()):
            if board[other] != board[point]:
                border.add(other)
            elif other not in inside:
                inside.add(other)
                frontier.append(other)
    return inside, border


def liberties(board, point):
    return {other for other in region(board, point)[1] if not board[other]}


class State(NamedTuple):
    board: dict = dict.fromkeys(POINTS, 0)
    mover: int = 1
    ko: tuple | None = None
    passes: int = 0

    def play(self, point):
        if point is None:
            return State(self.board, 3 - self.mover, None, self.passes + 1)
        board, captives = self.board | {point: self.mover}, set()
        for other in around(point):
            if board[other] == 3 - self.mover and not liberties(board, other):
                captives |= region(board, other)[0]
        board |= dict.fromkeys(captives, 0)
        is_alone = len(region(board, point)[0]) == 1
        is_ko = len(captives) == 1 and is_alone and liberties(board, point) == captives
        return State(board, 3 - self.mover, captives.pop() if is_ko else None)

    def is_eye(self, point):
        return all(
            self.board[other] == self.mover and len(liberties(self.board, other)) > 1
            for other in around(point)
        )

    def candidates(self):
        free = [point for point in POINTS if not self.board[point] and point != self.ko]
        return [p for p in free if liberties(self.play(p).board, p) and not self.is_eye(p)]

    def lead(self):
        def owners(point):
            border = [point] if self.board[point] else region(self.board, point)[1]
            return {self.board[other] for other in border}

        return sum((owners(point) == {1}) - (owners(point) == {2}) for point in POINTS) - 0.5


def features(board, level):
    active, offset = [], 0
    for side in range(1, level + 1):
        for top, left in itertools.product(range(6 - side), repeat=2):
            cells = [board[top + r, left + c] for r in range(side) for c in range(side)]
            active.append(offset + sum(cell * 3**j for j, cell in enumerate(cells)))
            offset += 3 ** len(cells)
    return active


def episode(weights, level, state, step_size, lag, draws):
    """Play one episode and learn from it. Give its length."""

    def logit(state):
        return weights[features(state.board, level)].sum()

    states = []
    while state.passes < 2 and len(states) < 100:
        states.append(state)
        moves = state.candidates()
        if moves and draws.uniform() < 0.1:
            moves = [moves[draws.below(len(moves))]]
        logits = [logit(state.play(move)) for move in moves]
        best = np.argmax if state.mover == 1 else np.argmin
        state = state.play(moves[best(logits)] if moves else None)

    values = [1 / (1 + math.exp(-logit(visited))) for visited in states]
    values += [float(state.lead() > 0)] * lag
    for t, visited in enumerate(states):
        active = features(visited.board, level)
        weights[active] += step_size / len(active) * (values[t + lag] - values[t])
    return len(states)


def to_move(point):
    return rules.PASS if point is None else point[0] * 6 + point[1]


def to_points(bitboard):
    return [point for point in POINTS if bitboard >> to_move(point) & 1]


def random_game(seed):
    """Yield each position of a random game, plain and as bitboards, with the move played there."""
    chance, state, position = random.Random(seed), State(), rules.Position.start()
    for _ in range(100):
        point = chance.choice(state.candidates() or [None])
        yield state, position, point
        if state.passes == 2:
            return
        state, position = state.play(point), position.play(to_move(point))
