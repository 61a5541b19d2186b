"""Files, frames and iterables as typed chunks of rows, and the checks of a table."""

from streamshift.stream.source import Source, read

__all__ = ["Source", "read"]
