"""Parquet, through pyarrow."""

import io

from ..errors import InputError
from ..extras import require_extra
from .base import RecordBatch
from .buffered import BufferedParser, check_limit
from .frames import read_frame, select_frame_columns

with require_extra("parquet", "reading Parquet"):
    import pyarrow
    import pyarrow.parquet

MAX_ROW_COUNT = 100_000_000


class ParquetParser(BufferedParser):
    """Decodes only the selected columns."""

    max_byte_count = 1 << 31

    def _parse_file(self, file: io.BytesIO) -> RecordBatch:
        try:
            source = pyarrow.BufferReader(file.getbuffer())
            parquet = pyarrow.parquet.ParquetFile(source)
            check_limit(parquet.metadata.num_rows, MAX_ROW_COUNT, "rows")
            # pandas saves an unnamed index under such a name.
            names = [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]
            names = select_frame_columns(self.options, names)
            table = parquet.read(names, use_threads=False)
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"the Parquet file is invalid: {error}") from None
        return read_frame(table, self.options)
