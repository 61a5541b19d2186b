"""Go on small boards: an agent that keeps learning where it stands beats one that has converged."""

from streamshift.worlds.go.agents import ConvergingAgent, TrackingAgent
from streamshift.worlds.go.board import Board
from streamshift.worlds.go.matches import match
from streamshift.worlds.go.results import PUBLISHED, Game, Illustration, Match

__all__ = [
    "PUBLISHED",
    "Board",
    "ConvergingAgent",
    "Game",
    "Illustration",
    "Match",
    "TrackingAgent",
    "match",
]
