"""Results as one HTML page, which needs no network and runs no script."""

from streamshift.report.page import write

__all__ = ["write"]
