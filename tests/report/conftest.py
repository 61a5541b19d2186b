import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--allow-file-access-from-files",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
# The report runs no script, so a page around it opens it at each width and takes its measure.
VIEWER = """<!doctype html>%s<script>
onload = () => document.body.textContent = encodeURIComponent(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    text: page.body.innerText,
    tags: [...page.querySelectorAll("*")].map(each => each.localName),
    overflow: Math.max(...[...page.querySelectorAll("html, .scrolls")].map(
      each => each.scrollWidth - each.clientWidth)),
    zooms: [...page.images].map(image => image.naturalWidth && image.width / image.naturalWidth),
  }))));
</script>"""


@pytest.fixture
def browse(tmp_path):
    """Give a function that tells how Chromium shows a file of `tmp_path` at some widths."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed (Debian: apt-get install chromium)")

    def look(name, widths):
        frames = (
            f'<iframe src="{name}" width="{width}" height="9000"></iframe>' for width in widths
        )
        viewer = tmp_path / "viewer.html"
        viewer.write_text(VIEWER % "".join(frames))
        command = [program, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        done = subprocess.run(
            [*command, viewer.as_uri()], capture_output=True, check=True, text=True, timeout=120
        )
        return json.loads(unquote(re.search("<body>(.*)</body>", done.stdout)[1]))

    return look
