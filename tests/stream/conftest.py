import gzip

import pytest

from streamshift import stream


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it."""

    def write_and_read(content, target=None, *, name="rows.csv", **options):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)
        return stream.read(path, target, **options)

    return write_and_read


@pytest.fixture
def column(read):
    """The type and values of a column `v` that holds the given cells."""

    def type_and_values(*cells, **options):
        source = read("id;v\n" + "".join(f"1;{cell}\n" for cell in cells), **options)
        return source.columns["v"], [x.get("v") for x, _ in source]

    return type_and_values
