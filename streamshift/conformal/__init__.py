"""How sure is the answer?"""

from streamshift.conformal.intervals import Intervals

__all__ = ["Intervals"]
