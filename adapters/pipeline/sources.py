"""A file or a data frame as batches of records."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import InputError
from ..formats.files import get_source_name, read_blocks
from ..formats.options import ReadOptions
from ..formats.reader import ParsedChunk, RecordReader
from .events import assign_keys
from .schema import InputSchema


def is_path(source: Any) -> bool:
    """Return whether `source` is a path rather than a data frame."""
    return isinstance(source, str | os.PathLike)


class SourceReader:
    """Iterates over the records of a file or data frame, with their keys assigned."""

    def __init__(
        self,
        source: Any,
        options: ReadOptions,
        schema: InputSchema | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self._source, self._progress = source, progress
        self.name = get_source_name(source) if is_path(source) else "data frame"
        self._reader = RecordReader(
            self.name, options, has_model=bool(schema and schema.is_inferred)
        )

    @property
    def options(self) -> ReadOptions:
        """The options, with the defaults of the format."""
        return self._reader.options

    @property
    def format(self) -> str | None:
        """The detected format."""
        return self._reader.format if is_path(self._source) else "frame"

    @property
    def unit(self) -> str:
        """What the record numbers count."""
        return self._reader.unit if is_path(self._source) else "row"

    def __iter__(self) -> Iterator[ParsedChunk]:
        for chunk in self._read_file() if is_path(self._source) else [self._read_frame()]:
            yield assign_keys(chunk, self.options, self.name, self.unit)

    def iterate_strictly(self) -> Iterator[ParsedChunk]:
        """Iterate, and raise the error of the first bad record."""
        for chunk in self:
            if chunk.bad_records:
                raise chunk.bad_records[0].to_error()
            yield chunk

    def _read_file(self) -> Iterator[ParsedChunk]:
        with contextlib.closing(read_blocks(self._source, self._progress)) as blocks:
            yield from map(self._reader.feed, blocks)
        yield self._reader.finish()

    def _read_frame(self) -> ParsedChunk:
        from ..formats.frames import read_frame

        try:
            return ParsedChunk(read_frame(self._source, self.options), [], [])
        except InputError as error:
            raise type(error)(f"{self.name}: {error}") from None
