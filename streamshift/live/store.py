"""The state folder: a SQLite database, with one transaction from checkpoint to checkpoint."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamshift import _store
from streamshift._engine import show
from streamshift.live import history, migrations, overflow, receipts
from streamshift.live.events import Key, clean_name
from streamshift.live.files import open_private
from streamshift.live.shared import SHARED
from streamshift.live.states import FORMAT
from streamshift.live.template import Template

DATABASE, LOCK = "state.sqlite", "lock"
_MAX_KEY_BYTES = 2**23  # as JSON with escapes, which shares a row with its state
_LOG_WITHOUT_INDEX = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"
_APPLICATION = int.from_bytes(b"sshf")


class CheckpointStore:
    """Holds the template, the last checkpoint's progress, each key's state, and all else."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.history = history.History(database)

    @classmethod
    @contextlib.contextmanager
    def writing(cls, path: Path, template: Template) -> Iterator[CheckpointStore]:
        """Open or make a folder, for this process alone. What is not committed is discarded."""
        if path.exists() and not path.is_dir():
            raise ValueError(f"The state needs a folder, but {show(str(path))} is a file.")
        path.mkdir(0o700, parents=True, exist_ok=True)
        for name in LOCK, DATABASE:  # SQLite gives its other files the mode of these
            if not (path / name).exists():
                open_private(path / name).close()
        with _connect(path, LOCK) as lock, _connect(path, DATABASE) as database:
            try:  # the system lets go of this lock however the process ends
                lock.executescript(
                    "PRAGMA busy_timeout=0; PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE"
                )
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise ValueError(
                    f"Another process is using the state folder {show(str(path))}. "
                    "Stop it, or give this one a folder of its own."
                ) from None
            version = _version(database, path)
            database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; "
                f"PRAGMA journal_size_limit={2**26}; BEGIN IMMEDIATE"
            )
            store = cls(database)
            if not version:
                store._create()
            elif not template.is_saved_in(store._fact("template")):
                raise ValueError(
                    f"The state folder {show(str(path))} was started with another template, a "
                    f"{store.template()}. Give the same model with the same settings and "
                    "training, or start a new folder."
                )
            elif (was_shared := bool(store._fact("shared"))) != template.is_shared:
                way, remedy = ("with", "Add") if was_shared else ("without", "Leave out")
                raise ValueError(
                    f"The state folder {show(str(path))} was started {way} --shared. {remedy} "
                    "--shared, or start a new folder."
                )
            migrations.upgrade_folder(database, version)
            store._claim(template)
            yield store

    @classmethod
    @contextlib.contextmanager
    def reading(cls, path: Path) -> Iterator[CheckpointStore]:
        """Open the last checkpoint, also of a folder that is in use or read-only."""
        if (path / DATABASE).is_file():
            with _connect(path, DATABASE, _how_to_read(path)) as database:
                database.execute("BEGIN")  # so that all that is read is of one checkpoint
                if _version(database, path):
                    yield cls(database)
                    return
        raise ValueError(f"{show(str(path))} holds no checkpoint. Give the state folder of a run.")

    def template(self) -> Template:
        model = _store.from_bytes(self._fact("template"), "The folder's template")
        return Template(model, is_shared=bool(self._fact("shared")))

    def progress(self) -> dict[str, Any]:
        return json.loads(self._fact("progress"))

    def keys(self) -> list[Key]:
        rows = self._database.execute("SELECT key FROM keys ORDER BY key")
        return [key for (text,) in rows if (key := json.loads(text)) != SHARED]

    def get(self, key: Key) -> bytes | None:
        rows = self._database.execute("SELECT state FROM keys WHERE key = ?", [json.dumps(key)])
        return next(rows, [None])[0]

    def has(self, key: Key) -> bool:
        return any(self._database.execute("SELECT 1 FROM keys WHERE key = ?", [json.dumps(key)]))

    def put(self, key: Key, state: bytes) -> None:
        if len(state) >= self._database.getlimit(sqlite3.SQLITE_LIMIT_LENGTH) - _MAX_KEY_BYTES:
            raise ValueError(f"A state of {len(state):,} bytes is more than SQLite can hold.")
        self.history.preserve(key)
        self._database.execute(
            "INSERT INTO keys VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET state = excluded.state",
            [json.dumps(key), state],
        )

    def overflow(self, *saved: int) -> overflow.DiskOverflow:
        return overflow.DiskOverflow(self._database, *saved)

    def receipts(self, *saved: int) -> receipts.Receipts:
        return receipts.Receipts(self._database, *saved)

    def set_cache(self, size: int) -> None:
        """Let SQLite keep so many bytes of the database in memory, or its usual 2 MB."""
        self._database.execute(f"PRAGMA cache_size={-max(size // 1024, 2000)}")

    def commit(self, progress: dict[str, Any]) -> None:
        execute = self._database.execute
        execute("UPDATE facts SET value = ? WHERE name = 'progress'", [json.dumps(progress)])
        execute("COMMIT")
        execute("BEGIN IMMEDIATE")

    def roll_back(self) -> None:
        self._database.execute("ROLLBACK")
        self._database.execute("BEGIN IMMEDIATE")

    def clear(self) -> None:
        """Make the folder a new one, which takes any template."""
        self.roll_back()
        for table in "facts", "keys", "waiting", "receipts", "checkpoints", "copies":
            self._database.execute(f"DROP TABLE {table}")
        self._database.execute("COMMIT")

    def _create(self) -> None:
        execute = self._database.execute
        execute(f"PRAGMA application_id={_APPLICATION}")
        execute("CREATE TABLE facts (name TEXT PRIMARY KEY, value)")
        execute("CREATE TABLE keys (key TEXT PRIMARY KEY, state BLOB NOT NULL)")
        execute("INSERT INTO facts VALUES ('template', NULL), ('progress', '{}')")

    def _claim(self, template: Template) -> None:
        """Mark the folder as this version's. Each key's state is upgraded when it is next used."""
        execute = self._database.execute
        execute(f"PRAGMA user_version={FORMAT}")
        for statement in *overflow.SCHEMA, *receipts.SCHEMA, *history.SCHEMA:
            execute(statement)
        execute("UPDATE facts SET value = ? WHERE name = 'template'", [template.content])
        execute("INSERT OR IGNORE INTO facts VALUES ('shared', ?)", [template.is_shared])

    def _fact(self, name: str) -> Any:
        rows = self._database.execute("SELECT value FROM facts WHERE name = ?", [name])
        return next(rows, [None])[0]


def read_keys(state: str | os.PathLike[str]) -> list[Any]:
    """List the keys that have a model in a state folder. Events with no key have the key None.

    Examples
    --------
    >>> import contextlib, pathlib, tempfile
    >>> from streamshift import live, tracking
    >>> line = '{"id": 1, "key": "pump 4", "x": {"heat": 96}, "y": "trips"}\\n'
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     _ = pathlib.Path("events").write_text(line)
    ...     summary = live.run("events", tracking.LinearClassifier(), state="state", output="out")
    ...     live.read_keys("state")
    ['pump 4']

    """
    with CheckpointStore.reading(Path(state)) as store:
        return store.keys()


def read_model(state: str | os.PathLike[str], key: Any = None) -> Any:
    """Give a copy of a key's model at the last checkpoint. The run need not be stopped.

    Where keys share a model, it is an `OnlineCorrection` with that model for its baseline.

    Examples
    --------
    >>> import contextlib, pathlib, tempfile
    >>> from streamshift import live, tracking
    >>> line = '{"id": 1, "key": "pump 4", "x": {"heat": 96}, "y": "trips"}\\n'
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     _ = pathlib.Path("events").write_text(line)
    ...     summary = live.run("events", tracking.LinearClassifier(), state="state", output="out")
    ...     live.read_model("state", "pump 4").predict_one({"heat": 90})
    'trips'

    """
    with CheckpointStore.reading(Path(state)) as store:
        packed = store.get(None if key is None else clean_name("key", key))
        if packed is None:
            raise KeyError(f"The key {show(key)} has no model. live.read_keys lists those that do.")
        return store.template().standalone(packed, store.get(SHARED))


def _how_to_read(folder: Path) -> str:
    """A reader shares an index of the log, which it cannot make in a folder that is read-only."""
    as_now = os.access in os.supports_effective_ids
    if all(os.access(path, os.W_OK, effective_ids=as_now) for path in (folder, folder / DATABASE)):
        return "mode=rw"
    if (folder / f"{DATABASE}-shm").exists():
        return "mode=ro"
    return _LOG_WITHOUT_INDEX if (folder / f"{DATABASE}-wal").exists() else "immutable=1"


@contextlib.contextmanager
def _connect(folder: Path, name: str, options: str = "mode=rw") -> Iterator[sqlite3.Connection]:
    uri = f"{(folder / name).absolute().as_uri()}?{options}"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as database:
            if options == _LOG_WITHOUT_INDEX:
                database.execute("PRAGMA locking_mode=EXCLUSIVE")  # it keeps the index in memory
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(
            f"The state folder {show(str(folder))} cannot be used ({error}). The last checkpoint "
            "is whole: see to the disk's room and permissions, and try again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(
            f"The state folder {show(str(folder))} is damaged ({error}). Restore it from a copy."
        ) from error


def _version(database: sqlite3.Connection, path: Path) -> int:
    """Give a database's format, or 0 if it is empty. Refuse one that is not ours to read."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master WHERE name NOT LIKE 'sqlite_%') "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION:
        raise ValueError(f"{show(str(path))} holds another program's {DATABASE}. Choose another.")
    if version > FORMAT:
        raise ValueError(
            f"The state folder {show(str(path))} has format {version}, which is newer than this "
            f"streamshift reads ({FORMAT}). Upgrade streamshift."
        )
    return version if tables else 0
