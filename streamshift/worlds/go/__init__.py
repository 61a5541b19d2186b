"""5x5 Go: an agent that keeps learning where it stands beats one that has converged."""

from streamshift.worlds.go.matches import match
from streamshift.worlds.go.results import PUBLISHED, Game, Illustration, Match

__all__ = ["PUBLISHED", "Game", "Illustration", "Match", "match"]
