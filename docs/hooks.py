"""Brings the README and the examples, which lie outside this folder, into the MkDocs site."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    start = (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=start))
    for script in ROOT.glob("examples/*.py"):
        files.append(File.generated(config, f"examples/{script.name}", abs_src_path=str(script)))


def on_page_markdown(markdown, **_):
    return markdown.replace("](../examples/", "](examples/")
