import io

import pytest

from ergocast.adapters import read, stream
from ergocast.adapters.pipeline import ReadOptions
from ergocast.adapters.streaming import template_fitting
from ergocast.adapters.streaming.template_fitting import prefetch_templates

pytestmark = pytest.mark.anyio

NAMES = ["ada", "grace", "alan", "edsger"]
LINES = [f"2024-03-01 10:00:00 login by {name}\n".encode() for name in NAMES]


async def generate_chunks(chunks):
    for chunk in chunks:
        yield chunk


@pytest.mark.parametrize("size", [1, 40, 1000])
async def test_templates_do_not_depend_on_chunk_size(size):
    data = b"".join(LINES)
    chunks = generate_chunks(data[start : start + size] for start in range(0, len(data), size))
    replayed, schema = await prefetch_templates(chunks, "pipe", ReadOptions(), None)
    assert b"".join([chunk async for chunk in replayed]) == data
    assert schema.templates == ("login by <*>",)


async def test_slow_log_is_fitted_on_what_has_arrived(monkeypatch):
    monkeypatch.setattr(template_fitting, "SAMPLE_TIMEOUT_SECONDS", 1e-12)
    chunks = generate_chunks([b"", LINES[0], b"", *LINES[1:]])
    _, schema = await prefetch_templates(chunks, "pipe", ReadOptions(), None)
    assert ([chunk async for chunk in chunks], schema.templates) == (LINES[1:], ())


async def test_other_format_is_not_read_ahead():
    chunks = generate_chunks([b"up\n", b"down\n"])
    _, schema = await prefetch_templates(chunks, "pipe", ReadOptions(), None)
    assert ([chunk async for chunk in chunks], schema) == ([b"down\n"], None)


async def test_stream_of_bytes_has_templates_of_file(tmp_path):
    path = tmp_path / "app.log"
    path.write_bytes(b"".join(LINES))
    estimates = [each async for each in stream(io.BytesIO(path.read_bytes()), format="log")]
    assert set(estimates[-1].state.alphabet) == set(read(path)) == {"login by <*>"}
