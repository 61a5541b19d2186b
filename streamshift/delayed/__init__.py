"""For when labels come late, and silence is a label."""

from streamshift.delayed.deadline import Deadline

__all__ = ["Deadline"]
