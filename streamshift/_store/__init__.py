"""Model files, and the table of the classes that they may hold."""

from streamshift._store.classes import stored_name
from streamshift._store.models import (
    FORMAT,
    compress,
    decompress,
    from_bytes,
    load,
    refuse,
    save,
    to_bytes,
)
from streamshift._store.writing import replacing, sync, sync_folder

__all__ = [
    "FORMAT",
    "compress",
    "decompress",
    "from_bytes",
    "load",
    "refuse",
    "replacing",
    "save",
    "stored_name",
    "sync",
    "sync_folder",
    "to_bytes",
]
