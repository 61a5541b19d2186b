"""The OpenAPI document. The job checks events, so no model of a web framework describes them."""

from __future__ import annotations

from typing import Any

import streamshift
from streamshift.serve.bodies import JSON, JSON_LINES, MAX_EVENTS
from streamshift.serve.status import COUNTERS, GAUGES

MAX_KEY_LENGTH = 255
Json = dict[str, Any]

_NAME = {"type": ["string", "number"]}
_NAME_OR_NULL = {"type": ["string", "number", "null"]}
_NUMBERS = {"type": "object", "additionalProperties": {"type": "number"}}
_ROW = {
    "id": _NAME,
    "key": _NAME_OR_NULL | {"description": "Each key has a model of its own."},
    "x": {
        "type": "object",
        "description": "The features. A string is a category, and null is missing.",
        "additionalProperties": {"type": ["number", "string", "boolean", "null"]},
    },
    "domain": {"enum": ["source", "target", None]},
    "time": _NAME_OR_NULL | {"description": "Seconds or an ISO date, if the template has a clock."},
}
_SCHEMAS = {
    "Row": {
        "type": "object",
        "required": ["x"],
        "properties": _ROW,
        "examples": [{"key": "north", "x": {"km": 40}}],
    },
    "Event": {
        "type": "object",
        "description": "With x alone, it waits for its label. With y alone, it is that label.",
        "required": ["id"],
        "anyOf": [{"required": ["x"]}, {"required": ["y"]}],
        "properties": _ROW
        | {
            "y": {"description": "The label, or null if none will come."},
            "w": {"type": ["number", "null"], "minimum": 0, "description": "The weight."},
        },
        "examples": [{"id": 7, "key": "north", "x": {"km": 40}}],
    },
    "Answer": {
        "type": "object",
        "required": ["id", "key", "prediction", "probabilities"],
        "properties": {
            "id": _NAME_OR_NULL,
            "key": _NAME_OR_NULL,
            "prediction": {
                "description": "A class or a number. It is null before the first class."
            },
            "probabilities": _NUMBERS | {"type": ["object", "null"]},
            "ask": {"type": "boolean", "description": "Whether a sampler wants the label."},
            "interval": {
                "type": "array",
                "items": {"type": ["number", "null"]},
                "description": "Its two ends, under Intervals. One that is null is unbounded.",
            },
            "prediction_set": {"type": "array", "description": "The classes, under Intervals."},
            "reasons": _NUMBERS | {"description": "Each feature's contribution, with explain."},
        },
    },
    "Error": {
        "type": "object",
        "required": ["error"],
        "properties": {
            "error": {"type": "string", "description": "The cause and the remedy."},
            "id": _NAME_OR_NULL,
            "key": _NAME_OR_NULL,
            "index": {"type": "integer", "description": "The event's place in the body, from 0."},
        },
    },
    "Status": {
        "type": "object",
        "properties": {
            name: {"type": ["number", "null"], "description": meaning}
            for name, meaning in (COUNTERS | GAUGES).items()
        },
    },
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that comes again under this key gets its first reply again.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}
_EXPLAIN = {
    "name": "explain",
    "in": "query",
    "description": "Adds each feature's contribution to the answer.",
    "schema": {"type": "boolean"},
}


def document(has_token: bool) -> Json:
    health = {"security": [], "responses": {"200": {"description": "Yes."}}}
    not_yet = health["responses"] | _errors({503: "It is starting or stopping."})  # type: ignore[operator]
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamshift", "version": streamshift.__version__},
        "paths": {
            "/events": _post("events", "Answer and learn events.", "Event", _IDEMPOTENCY_KEY),
            "/predict": _post("predict", "Answer rows, and change nothing.", "Row", _EXPLAIN),
            "/status": _get("status", "The figures.", JSON, _schema("Status")),
            "/": _get("page", "The figures, as a page.", "text/html", {"type": "string"}),
            "/metrics": _get("metrics", "The figures, for Prometheus.", "text/plain", {}),
            "/health/live": {"get": health | {"summary": "Is it running?"}},
            "/health/ready": {"get": health | {"summary": "Is it ready?", "responses": not_yet}},
        },
        "components": {
            "schemas": _SCHEMAS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] * has_token,
    }


def _post(name: str, summary: str, schema: str, parameter: Json) -> Json:
    lines = {"schema": {"type": "string", "description": "One JSON object on each line."}}
    events = {"type": "array", "items": _schema(schema), "maxItems": MAX_EVENTS}
    answers = {"type": "array", "items": {"anyOf": [_schema("Answer"), _schema("Error")]}}
    given = {JSON: {"schema": {"anyOf": [_schema(schema), events]}}, JSON_LINES: lines}
    answered = {JSON: {"schema": {"anyOf": [_schema("Answer"), answers]}}, JSON_LINES: lines}
    refusals = {
        408: "The request was too slow.",
        413: "The body is too large.",
        415: "The body has another type.",
        422: "The one event is bad, or the request as a whole is.",
    }
    responses = {"200": {"description": "The answers, in the form that came.", "content": answered}}
    if name == "events":
        responses["204"] = {"description": "The one event was a label, which has no answer."}
    operation = _operation(name, summary, responses | _errors(refusals))
    body = {"required": True, "content": given}
    return {"post": operation | {"parameters": [parameter], "requestBody": body}}


def _get(name: str, summary: str, kind: str, schema: Json) -> Json:
    responses = {"200": {"description": summary, "content": {kind: {"schema": schema}}}}
    return {"get": _operation(name, summary, responses)}


def _operation(name: str, summary: str, responses: Json) -> Json:
    refusals = {
        401: "The token is missing or wrong.",
        403: "The server has no token, and Host is not this machine.",
        503: "It is starting or stopping, or its queue is full. Try again.",
    }
    return {"operationId": name, "summary": summary, "responses": responses | _errors(refusals)}


def _errors(meanings: dict[int, str]) -> Json:
    content = {JSON: {"schema": _schema("Error")}}
    return {str(code): {"description": text, "content": content} for code, text in meanings.items()}


def _schema(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
