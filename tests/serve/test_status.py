"""The figures, the page and the OpenAPI document."""

import random
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamshift.live import Summary
from tests.report.conftest import FLAGS

pytestmark = pytest.mark.filterwarnings("ignore:Line", "ignore:The field")
KEY, LABEL = "<img src=x onerror=alert(1)>", "</td><script>document.title=1</script>"


@pytest.fixture
def taught(client):
    """One key's labels are a rule, and the other's are chance."""
    chance, rows = random.Random(0), []
    for n in range(200):
        rows.append({"id": n, "key": "easy", "x": {"a": n % 2}, "y": n % 2})
        rows.append({"id": n, "key": KEY, "x": {}, "y": chance.choice([LABEL, f"{LABEL}2"])})
    client.post("/events", json=[*rows, {"id": 0, "key": "easy", "x": {}}, 7])
    return client


def test_the_status_and_the_metrics_agree_and_only_the_status_names_keys(taught):
    status, text = taught.get("/status").json(), taught.get("/metrics").text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    values = {each.name.removeprefix("streamshift_"): each.value for each in samples}
    counts = {"events": 402, "labels": 400, "errors": 1, "alarms": 0}
    assert {name: values[f"{name}_total"] for name in counts} == counts
    assert counts.items() <= status.items()
    assert (values["pending_labels"], values["keys"], values["unsaved_events"]) == (1, 2, 402)
    assert values["recent_loss"] == status["recent_loss"]
    assert status["recent_loss"] == pytest.approx(sum(status["losses"]) / 4)
    assert 0 < values["checkpoint_age_seconds"] < 60
    assert 'streamshift_request_seconds_count{route="/events"} 1.0' in text
    assert {name for each in samples for name in each.labels} == {"route", "status", "le"}
    worst, best = status["worst_keys"]
    assert (worst["key"], best["key"], worst["labels"]) == (KEY, "easy", 200)
    assert best["loss"] < 0.1 < 0.4 < worst["loss"]


def test_a_rise_of_the_loss_is_one_alarm_and_chance_is_none():
    chance, summary = random.Random(0), Summary()
    for accuracy, labels, alarms in (0.9, 100_000, 0), (0.5, 1000, 1), (0.99, 10_000, 1):
        for _ in range(labels):
            summary._add(chance.random() < accuracy)
        assert summary._losses.alarms == alarms


def test_keys_and_labels_stay_text_in_a_browser(taught, tmp_path):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed (Debian: apt-get install chromium)")
    flags = [re.sub("NOTFOUND$", "NOTFOUND, EXCLUDE 127.0.0.1", flag) for flag in FLAGS]
    command = [program, *flags, "--no-proxy-server", f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run(
        [*command, "--dump-dom", str(taught.base_url)], capture_output=True, text=True, timeout=120
    )
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(done.stdout)
    assert f'"{KEY}"' in texts
    assert any(LABEL in text for text in texts)
    assert not {"img", "script"} & dict(tags).keys()
    assert len(dict(tags)["polyline"]["points"].split()) == 4
    assert {each.get("src") or each.get("href") for _, each in tags} == {None, "data:,"}
    assert "default-src 'none'" in taught.get("/").headers["content-security-policy"]


def test_schemathesis_finds_no_server_error_and_no_response_off_the_document(client):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json"]
    command += ["--checks", f"{checks},response_schema_conformance", "--seed", "0"]
    command += ["--max-examples", "25", "--phases", "examples,fuzzing"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert client.get("/status").json()["answers"] > 0
