"""The job of `live` behind HTTP, for `streamshift serve`. It needs the extra `serve`."""

__all__: list[str] = []
