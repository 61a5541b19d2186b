"""Files as typed chunks of rows."""

from streamshift.stream.source import Source, read

__all__ = ["Source", "read"]
