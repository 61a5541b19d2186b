import socket

import pytest
from typer.testing import CliRunner

from streamshift.cli import app
from streamshift.serve import access

ROW = {"id": 1, "x": {}}
READABLE = "/", "/status", "/metrics", "/openapi.json"


def test_without_a_token_it_answers_only_to_its_own_names(client):
    for host in "localhost", "LOCALHOST:80", "127.0.0.1:9", "[::1]:8000":
        assert client.post("/events", json=ROW, headers={"Host": host}).status_code == 200
    for host in "shop.example", "localhost.example", "127.0.0.1.example:80", "":
        assert client.post("/events", json=ROW, headers={"Host": host}).status_code == 403
        assert {client.get(path, headers={"Host": host}).status_code for path in READABLE} == {403}
    preflight = client.options("/events", headers={"Origin": "http://shop.example"})
    assert "access-control-allow-origin" not in preflight.headers


def test_a_token_guards_all_but_the_probes(serving, monkeypatch):
    monkeypatch.setenv(access.TOKEN, "sesame\n")
    right = {"Authorization": "Bearer sesame", "Host": "models.example"}
    with serving() as client:
        for given in "", "Bearer", "Bearer sesam", "sesame", "Basic a", "Bearer é".encode():
            headers = {"Authorization": given}
            assert client.post("/events", json=ROW, headers=headers).status_code == 401
            assert {client.get(path, headers=headers).status_code for path in READABLE} == {401}
        assert client.post("/predict", json=ROW, headers=right).status_code == 200
        assert client.get("/").headers["www-authenticate"].startswith("Basic")
        assert client.get("/", auth=("anyone", "sesame")).status_code == 200
        assert client.post("/events", json=ROW, auth=("anyone", "sesame")).status_code == 401
        assert {client.get(f"/health/{each}").status_code for each in ("live", "ready")} == {200}


def test_only_loopback_goes_without_a_token():
    for address in "127.0.0.1", "::1":
        access.check_address(address, "")
    for address in "0.0.0.0", "::", "192.0.2.1":
        access.check_address(address, "sesame")
        with pytest.raises(ValueError, match=access.TOKEN):
            access.check_address(address, "")


def test_a_port_that_is_taken_gets_a_sentence_and_no_folder(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = ["serve", "--state", tmp_path / "state", "--port", taken.getsockname()[1]]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert (result.exit_code, "Choose another --host or --port" in result.stderr) == (1, True)
    assert not (tmp_path / "state").exists()
