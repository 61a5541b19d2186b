"""`streamshift state`."""

from __future__ import annotations

import datetime
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import streamshift
from streamshift.cli.console import friendly, say, show, show_json
from streamshift.cli.options import Json

if TYPE_CHECKING:
    from streamshift.live.events import Key

Folder = Annotated[Path, Argument(metavar="DIR", help="The state folder of run or serve.")]
KeyText = Annotated[
    str | None, Option("--key", metavar="KEY", help="By default, that of events with no key.")
]

state = Typer(no_args_is_help=True, help="List checkpoints, go back to one, or move a model.")


@state.command("list")
@friendly
def list_checkpoints(
    folder: Folder,
    keys: Annotated[bool, Option("--keys", help="List the keys instead.")] = False,
    as_json: Json = False,
) -> None:
    """Show the checkpoints that are kept. The run need not be stopped."""
    from streamshift.live.store import CheckpointStore

    with CheckpointStore.reading(folder) as store:
        names, checkpoints = store.keys() if keys else [], store.history.checkpoints
        metric = store.template().metric or "score"
    rows = [each._asdict() | {"time": _local(each.time)} for each in checkpoints]
    if as_json:
        show_json({"keys": names} if keys else {"metric": metric, "checkpoints": rows})
    elif keys:
        for name in names:
            show(_as_typed(name))
    elif not rows:
        say("No earlier checkpoint is kept. Give run or serve --keep-checkpoints N.")
    else:
        show(f"{'checkpoint':>10}  {'time':<25}  {'lines':>13}  {'keys':>9}  {metric:>9}")
        for row in rows:
            score = "" if row["score"] is None else f"{row['score']:.4g}"
            line = "{number:>10}  {time}  {lines:>13,}  {keys:>9,}".format_map(row)
            note = f"before {row['before']}" if row["before"] else ""
            show(f"{line}  {score:>9}  {note}".rstrip())


@state.command()
@friendly
def rollback(
    folder: Folder,
    checkpoint: Annotated[int, Argument(help="Its number in the list.")],
    key: Annotated[
        list[str] | None, Option("--key", metavar="KEY", help="Only this key. May be repeated.")
    ] = None,
) -> None:
    """Take the models back to a checkpoint. The input and the outputs stay where they are."""
    from streamshift.live.rollback import roll_back

    keys = [_key(folder, each, must_exist=True) for each in key] if key else None
    count, undoing = roll_back(folder, checkpoint, keys)
    say(f"{count:,} model{'s' * (count != 1)} went back to checkpoint {checkpoint}.")
    _say_how_to_undo(folder, undoing)


@state.command("export")
@friendly
def export_model(
    folder: Folder,
    file: Annotated[Path, Argument(help="The model file to write.")],
    key: KeyText = None,
    checkpoint: Annotated[
        int | None, Option(metavar="N", help="A kept checkpoint. By default, the last one.")
    ] = None,
) -> None:
    """Write a key's model to a file. The run need not be stopped."""
    from streamshift.live import rollback

    if file.resolve().parent == folder.resolve() and file.exists():
        raise ValueError(f"{file} belongs to the state folder. Choose another path.")
    streamshift.save(rollback.export_model(folder, name := _key(folder, key), checkpoint), file)
    say(f"The model of the key {_as_typed(name)} is in {file}.")


@state.command("import")
@friendly
def import_model(
    folder: Folder,
    file: Annotated[Path, Argument(help="A model file with the template's classes and settings.")],
    key: KeyText = None,
) -> None:
    """Give a key, new or not, the model of a file."""
    from streamshift.live import rollback

    undoing = rollback.import_model(folder, name := _key(folder, key), streamshift.load(file))
    say(f"The key {_as_typed(name)} has the model of {file}.")
    _say_how_to_undo(folder, undoing)


def _key(folder: Path, text: str | None, must_exist: bool = False) -> Key:
    """Read a key. 7 might be a number or text, and the folder's own keys decide."""
    from streamshift.live.events import clean_name

    keys = streamshift.live.read_keys(folder)
    try:
        key = json.loads("null" if text is None else text)
        key = key if key is None else clean_name("key", key)
    except ValueError:
        key = text
    if isinstance(key, int | float) and key not in keys:
        kinds = {isinstance(each, str) for each in keys if each is not None}
        key = text if text in keys or kinds == {True} else key
    if must_exist and key not in keys:
        raise ValueError(f"The key {_as_typed(key)} has no model. `state list --keys` shows all.")
    return key


def _as_typed(key: Key) -> str:
    return json.dumps(key, ensure_ascii=False)


def _local(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _say_how_to_undo(folder: Path, checkpoint: int) -> None:
    say(f"To undo that: streamshift state rollback {folder} {checkpoint}")
