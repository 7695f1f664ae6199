import pytest

from ergocast.adapters.formats import files, reader
from ergocast.adapters.pipeline import read


@pytest.fixture(params=[1, 7, files.BLOCK_SIZE])
def read_content(request, tmp_path, monkeypatch):
    """Read `content` from a file, with the parser receiving blocks of several sizes."""
    monkeypatch.setattr(files, "BLOCK_SIZE", request.param)
    parse = reader.RecordReader._parse

    def parse_in_blocks(self, chunk, is_final):
        # The reader withholds a prefix to detect the format, and would parse it in one call.
        self._open()
        data, self._prefix = self._prefix + chunk, b""
        blocks = [data[i : i + request.param] for i in range(0, len(data), request.param)]
        batches = [parse(self, block, False) for block in blocks]
        return reader.concatenate_batches([*batches, parse(self, b"", is_final)])

    monkeypatch.setattr(reader.RecordReader, "_parse", parse_in_blocks)

    def read_content(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options)

    return read_content
