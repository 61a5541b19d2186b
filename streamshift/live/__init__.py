"""A model for each key of an event feed, with late labels and state that survives a crash."""

from streamshift.live.runner import run
from streamshift.live.step import KeyedStep
from streamshift.live.store import read_keys, read_model
from streamshift.live.summary import Summary

__all__ = ["KeyedStep", "Summary", "read_keys", "read_model", "run"]
