"""The three forms of a request's body, and a response in the same form."""

from __future__ import annotations

import enum
import json

import msgspec
from jiter import from_json
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive

from streamshift.live.events import BOM, as_one_line, is_blank
from streamshift.live.receipts import Reply

JSON, JSON_LINES = "application/json", "application/x-ndjson"
MAX_BYTES, MAX_EVENTS = 2**22, 10_000
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Form(enum.Enum):
    OBJECT = enum.auto()
    ARRAY = enum.auto()
    LINES = enum.auto()


async def read(headers: dict[bytes, bytes], receive: Receive) -> tuple[list[bytes], Form]:
    """Give a line for each event. Whether it is a good one is for the job to say."""
    # A web page can post other types to any address without the browser's asking for leave.
    kind = headers.get(b"content-type", b"").decode("latin-1").partition(";")[0].strip().lower()
    if kind not in (JSON, JSON_LINES):
        raise HTTPException(415, f"Set the header Content-Type to {JSON} or {JSON_LINES}.")
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise HTTPException(415, "Send the body without a Content-Encoding.")
    _check_size(int(headers.get(b"content-length", 0)))
    body = (await _body(receive)).removeprefix(BOM).strip()
    if kind == JSON_LINES:
        _check_count(body.count(b"\n") + 1)
        return [line for line in body.split(b"\n") if not is_blank(line)], Form.LINES
    if body.startswith(b"["):
        return _elements(body), Form.ARRAY
    if not body:
        raise HTTPException(422, 'The body is empty. Send an event, such as {"id": 7, "x": {}}.')
    return [as_one_line(body)], Form.OBJECT


def respond(reply: Reply, form: Form) -> Response:
    if form is Form.LINES:
        return Response(reply.text, media_type=JSON_LINES)
    if form is Form.ARRAY:
        return Response(b"[%s]\n" % reply.text[:-1].replace(b"\n", b",\n"), media_type=JSON)
    if not reply.text:
        return Response(status_code=204)
    return Response(reply.text, 422 if reply.errors else 200, media_type=JSON)


async def _body(receive: Receive) -> bytes:
    parts, size = [], 0
    while (message := await receive())["type"] == "http.request":
        _check_size(size := size + len(message["body"]))
        parts.append(message["body"])
        if not message["more_body"]:
            return b"".join(parts)
    raise HTTPException(408, "The connection ended before the body did. Nothing was learnt.")


def _elements(array: bytes) -> list[bytes]:
    try:
        _check_count(len(elements := _split_array(array)))
        return [as_one_line(bytes(each)) for each in elements]
    except (ValueError, RecursionError):  # the fast parser takes no NaN, which Python writes
        try:
            _check_count(len(values := from_json(array)))
        except ValueError as error:
            raise HTTPException(422, f"The body is not JSON ({error}).") from None
        return [json.dumps(each).encode() for each in values]


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise HTTPException(413, "The body is past the limit of 4 MiB. Send it in parts.")


def _check_count(events: int) -> None:
    if events > MAX_EVENTS:
        raise HTTPException(413, f"A request may have {MAX_EVENTS:,} events. Send it in parts.")
