"""`POST /events` and `POST /predict`."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from streamshift import active, live, tracking
from streamshift.live import journal, receipts
from streamshift.live.job import Job
from streamshift.live.rollback import roll_back
from streamshift.serve import connection, requests
from tests.live.feeds import Crash, after, as_text, crash, events, plain_loop, read

pytestmark = pytest.mark.filterwarnings("ignore:Line", "ignore:The field")
JSON, LINES = {"content-type": "application/json"}, {"content-type": "application/x-ndjson"}
ROW = {"id": 1, "x": {"a": 1}, "y": "yes"}


def learnt(client):
    return client.get("/status").json()["labels"]


def post(client, body, key):
    return client.post("/events", json=body, headers={"Idempotency-Key": key})


def test_each_form_gets_the_answers_of_a_plain_loop_in_that_form(serving):
    records, answers = events(300), []
    with serving(output=Path("answers.jsonl"), checkpoint_every=70) as client:
        for record in records[:100]:
            response = client.post("/events", content=json.dumps(record, indent=1), headers=JSON)
            assert response.status_code == (200 if "x" in record else 204)
            answers += [response.json()] if "x" in record else []
        body = json.dumps(records[100:200], indent=1)
        answers += client.post("/events", content=body, headers=JSON).json()
        body = b"\xef\xbb\xbf" + as_text(records[200:]).replace(b"\n", b"\r\n\n")
        response = client.post("/events", content=body, headers=LINES)
        assert response.headers["content-type"] == LINES["content-type"]
        answers += map(json.loads, response.content.splitlines())
        assert client.post("/events", json=[]).json() == []
    assert answers == plain_loop(tracking.LinearClassifier(), records)[0]
    assert read(Path("answers.jsonl")) == answers


def test_a_bad_event_gets_its_error_and_does_not_stop_the_others(client):
    bad = {"id": 2, "key": "k", "x": {"a": [1]}}
    with_nan = {"id": 3, "x": {"a": float("nan")}}
    body = json.dumps([ROW, bad, 7, with_nan])
    first, second, third, fourth = client.post("/events", content=body, headers=JSON).json()
    assert (first["id"], fourth["prediction"]) == (1, "yes")
    assert (second["id"], second["key"], second["index"], third["index"]) == (2, "k", 1, 2)
    assert "'a'" in second["error"]
    alone = client.post("/events", json=bad)
    assert (alone.status_code, alone.json()) == (422, second | {"index": 0})
    assert [letter["line"] for letter in read(Path("state/dead-letters.jsonl"))] == [2, 3, 5]


@pytest.mark.parametrize(
    ("body", "headers", "status", "message"),
    [
        (b"", JSON, 422, "empty"),
        (b"[{]", JSON, 422, "not JSON"),
        (b"[" * 100_000, JSON, 422, "not JSON"),
        (b'{"id": 1, "x": {"a": "two\nlines"}}', JSON, 422, "not JSON"),
        (as_text([ROW, ROW]), JSON, 422, "not JSON"),
        (b'{"id": "%s"}' % (b"7" * 2**20), JSON, 422, "1 MiB"),
        (json.dumps(ROW), {"content-type": "text/plain"}, 415, "Content-Type"),
        (json.dumps(ROW), {}, 415, "Content-Type"),
        (json.dumps(ROW), JSON | {"content-encoding": "gzip"}, 415, "Content-Encoding"),
        (json.dumps(ROW), JSON | {"idempotency-key": "k" * 256}, 422, "255"),
        (json.dumps([ROW] * 10_001), JSON, 413, "10,000 events"),
        (as_text([ROW] * 10_001), LINES, 413, "10,000 events"),
        (b" " * (2**22 + 1), JSON, 413, "4 MiB"),
        ([b" " * 2**20] * 5, JSON, 413, "4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_bad_request_is_refused_whole(client, body, headers, status, message):
    response = client.post("/events", content=body, headers=headers)
    assert (response.status_code, message in response.json()["error"]) == (status, True)
    assert learnt(client) == 0


def test_a_new_folders_doubts_are_errors_and_do_not_stop_the_server(serving):
    mistakes = {
        'Name that field "y"': {"id": 1, "x": {}, "label": 1},
        'an object in "x"': {"id": 1, "km": 4, "y": 1},
        "--task regression": {"id": 1, "x": {}, "y": 9.99},
    }
    with serving(is_guess=True) as client:
        for message, event in [*mistakes.items()] * 2:
            assert message in client.post("/events", json=event).json()["error"]
        assert client.post("/events", json=ROW).status_code == 200
    assert live.read_model("state").classes == ["yes"]


def test_a_request_that_comes_again_is_learnt_once_within_the_window(serving, monkeypatch):
    monkeypatch.setattr(receipts, "MAX_RECEIPTS", 3)
    with serving() as client, ThreadPoolExecutor(8) as pool:
        replies = set(pool.map(lambda _: post(client, [ROW, ROW, 7], "a").content, range(16)))
        assert (len(replies), learnt(client)) == (1, 2)
        assert "other events" in post(client, ROW, "a").json()["error"]
    with serving() as client:
        assert {post(client, [ROW, ROW, 7], "a").content} == replies
        for key in "bcdb":
            post(client, ROW, key)
        assert learnt(client) == 5
        post(client, [ROW, ROW, 7], "a")
        assert learnt(client) == 7


@pytest.mark.parametrize("is_run_between", [False, True])
def test_a_crash_loses_no_reply_whichever_command_recovers(serving, is_run_between):
    def until_a_crash():
        with serving(progress=after(2, crash)) as client:
            replies.extend(post(client, ROW, key).content for key in "ab")
            assert post(client, ROW, "c").status_code == 503

    replies = []
    with pytest.raises((Crash, httpx.TransportError)):
        until_a_crash()
    if is_run_between:
        Path("nothing").touch()
        live.run("nothing", tracking.LinearClassifier(), state="state", output="answers")
    with serving() as client:
        assert learnt(client) == 2
        assert [post(client, ROW, key).content for key in "ab"] == replies
        assert learnt(client) == 2


def test_waiting_requests_share_a_sync_and_a_full_queue_is_refused(serving, monkeypatch):
    syncs, is_free = [], threading.Event()
    monkeypatch.setattr(journal, "sync", lambda _: (syncs.append(1), is_free.wait()))
    monkeypatch.setattr(requests, "MAX_QUEUED_EVENTS", 8)
    with serving() as client, ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(client.post, "/events", json=ROW) for _ in range(8)]
        while client.get("/status").json()["queued_events"] < 8:
            time.sleep(0.01)
        refusal, early = client.post("/events", json=ROW), [each.done() for each in sent]
        is_free.set()
        assert [each.result().status_code for each in sent] == [200] * 8
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
        assert (any(early), len(syncs) <= 2, learnt(client)) == (False, True, 8)


def test_a_slow_client_holds_up_no_other_and_is_cut_off(client, monkeypatch):
    monkeypatch.setattr(connection, "MAX_SECONDS", 1)
    head = b"POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    address = "127.0.0.1", client.base_url.port
    with socket.create_connection(address) as slow, socket.create_connection(address) as slower:
        slow.sendall(head + b'Content-Length: 99\r\n\r\n{"id": 1, "x": {}, "y": 1}')
        slower.sendall(head)
        assert client.post("/events", json=ROW).status_code == 200
        assert slow.recv(12) == slower.recv(12) == b"HTTP/1.1 408"
    assert learnt(client) == 1


def test_headers_that_do_not_end_are_cut_off_and_a_large_body_is_not(client):
    assert client.post("/events", json=[ROW | {"x": {"a": "a" * 900_000}}] * 2).is_success
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as endless:
        endless.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: ")
        with pytest.raises(ConnectionError):
            endless.sendall(b"a" * 2**26)
    assert client.get("/status").is_success


def test_it_lives_before_it_is_ready(serving, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, seen = f"http://127.0.0.1:{listener.getsockname()[1]}", []

        def look(_):
            with httpx.Client(base_url=url, trust_env=False) as early:
                paths = "/health/live", "/metrics", "/health/ready", "/status"
                seen.extend(early.get(path).status_code for path in paths)
                seen.append(early.post("/events", json=ROW).status_code)

        monkeypatch.setattr("streamshift.serve.server._listen", lambda *_: listener)
        monkeypatch.setattr(Job, "compile", look)
        with serving() as client:
            assert client.get("/health/ready").status_code == 200
    assert seen == [200, 200, 503, 503, 503]


def test_predicting_changes_nothing(serving):
    template, records = active.BudgetSampler(tracking.LinearClassifier(), 0.5), events(80)
    answers = []
    with serving(template) as client:
        for record in records:
            row = {"key": record.get("key"), "x": record.get("x", {})}
            ahead, stranger = client.post("/predict", json=[row, row | {"key": "new"}]).json()
            answers += (now := client.post("/events", json=[record]).json())
            assert stranger == {"id": None, "key": "new", "prediction": None, "probabilities": {}}
            if "x" in record:
                assert ahead | {"id": record["id"], "ask": now[0]["ask"]} == now[0]
        assert client.post("/predict", json={"y": 1}).status_code == 422
        assert client.post("/predict?explain=perhaps", json=row).status_code == 422
    assert answers == plain_loop(template, records)[0]
    assert "new" not in live.read_keys("state")


def test_reasons_are_those_of_the_keys_model(serving):
    records, row = events(80, keys=["a"]), {"key": "a", "x": {"a": 2.0, "town": "town 1"}}
    dated = {"key": "a", "x": {"a": 2.0, "sent": "2024-05-01"}}
    with serving() as client:
        assert client.post("/predict?explain=true", json=row).json()["reasons"] == {}
        client.post("/events", json=records)
        reasons = client.post("/predict?explain=true", json=row).json()["reasons"]
        by_name = client.post("/predict?explain=true", json=dated).json()["reasons"]
    assert [name for name in by_name if name.startswith("sent")] == ["sent"]
    assert reasons == live.read_model("state", "a").explain_one(row["x"])
    assert reasons["a"]


def test_a_rollback_after_a_crash_keeps_the_acknowledged_events_to_undo_it_with(serving):
    def until_a_crash():
        with serving(keep_checkpoints=2, progress=after(1, crash)) as client:
            post(client, ROW, "a")

    with pytest.raises(Crash):
        until_a_crash()
    _, undoing = roll_back(Path("state"), 1)
    assert live.read_model("state").classes == []
    roll_back(Path("state"), undoing)
    assert live.read_model("state").classes == ["yes"]
