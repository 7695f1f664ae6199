"""The bytes of one file to records, a chunk at a time. Files and live streams share this."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from ..errors import InputError
from .base import Parser, RecordBatch, Rejection, SourceLocation, concatenate_batches
from .options import Format, ReadOptions
from .registry import (
    SAMPLE_BYTE_COUNT,
    create_parser,
    detect_format,
    get_explicit_format,
    is_list_of_values,
)
from .splitting import Splitter, TokenBlock, check_encoding


@attrs.frozen(kw_only=True)
class ReadPosition:
    """Where reading resumes: seek to `offset`, and pass this value to `LiveReader`.

    Attributes:
        offset: The byte offset of the first record that is not completely consumed.
        line_number: The number of the line at `offset`.
        event_count: The number of events after `offset` that are already consumed.
        format: The detected format.
        header: The header that applies at `offset`.
        decoder_state: The byte order of UTF-16 or UTF-32 text.
        time: The time of the last event, which dates timestamps that lack a year.
    """

    offset: int = 0
    line_number: int = 1
    event_count: int = 0
    format: Format | None = None
    header: tuple[str, ...] = ()
    decoder_state: int | None = None
    time: float | None = None


class BadRecord(NamedTuple):
    """A record that was skipped, and why."""

    location: SourceLocation
    reason: str
    error_type: type[InputError] = InputError

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}"

    def to_error(self) -> InputError:
        """Return the exception that reports this record."""
        return self.error_type(str(self))


class ParsedChunk(NamedTuple):
    """The result of one call to a `RecordReader`."""

    batch: RecordBatch
    bad_records: list[BadRecord]
    notices: list[str]
    #: The tokens that the records came from, for their byte offsets.
    blocks: Sequence[TokenBlock] = ()


class RecordReader:
    """Detects the format, then decodes, splits and parses."""

    def __init__(
        self,
        name: str,
        options: ReadOptions,
        position: ReadPosition | None = None,
        *,
        is_live: bool = False,
        has_model: bool = False,
    ) -> None:
        check_encoding(options.encoding)
        self.name, self._options, self._is_live = name, options, is_live
        self._has_model = has_model
        self._start = position or ReadPosition()
        self.format = self._start.format
        self._prefix = b""  # held until the format is known
        self._stages: tuple[Splitter, Parser] | None = None
        self._blocks: list[TokenBlock] = []

    @property
    def options(self) -> ReadOptions:
        """The options, with the defaults of the format."""
        return self._stages[1].options if self._stages else self._options

    @property
    def unit(self) -> str:
        """What the record numbers count."""
        return self._stages[1].unit if self._stages else "line"

    @property
    def is_resumable(self) -> bool:
        """Whether parsing can resume at a record, rather than only at the start of the file."""
        return self._stages is None or self._stages[1].is_resumable

    @property
    def position(self) -> ReadPosition:
        """The position after the records returned so far."""
        if self._stages is None:
            return attrs.evolve(self._start, event_count=0)
        splitter, parser = self._stages
        if not parser.is_resumable:
            return ReadPosition(format=self.format)
        number = splitter.number - parser.pending_count
        offset = find_offset(self._blocks, number) if parser.pending_count else splitter.offset
        return ReadPosition(
            offset=offset,
            line_number=number,
            format=self.format,
            header=parser.header,
            decoder_state=splitter.decoder_state,
        )

    def feed(self, chunk: bytes) -> ParsedChunk:
        """Parse the next bytes."""
        with self._annotate_errors():
            if self._stages is None:
                self._prefix = self._skip_padding(self._prefix + chunk)
                if not self._is_detectable():
                    return ParsedChunk(RecordBatch(), [], [])
                chunk = b""
            return self._collect([self._parse(chunk, is_final=False)])

    def flush(self) -> ParsedChunk:
        """Release the complete records that are withheld, because the source is idle."""
        with self._annotate_errors():
            if self._stages is None and not self._has_complete_line():
                return ParsedChunk(RecordBatch(), [], [])
            return self._collect([self._parse(b"", is_final=False), self._open()[1].flush()])

    def finish(self) -> ParsedChunk:
        """Parse the rest, at the end of the file."""
        with self._annotate_errors():
            if self._stages is None and not self._prefix:
                return ParsedChunk(RecordBatch(), [], [])
            return self._collect([self._parse(b"", is_final=True), self._open()[1].finish()])

    @contextlib.contextmanager
    def _annotate_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            # An undecodable line is the likely cause of a header that cannot be found.
            if self._stages and self._stages[1].rejections and not self._stages[1].header:
                raise self._locate(self._stages[1].rejections[0]).to_error() from None
            raise type(error)(f"{self.name}: {error}") from None

    def _skip_padding(self, prefix: bytes) -> bytes:
        """A writer without O_APPEND fills a truncated file with NUL up to its old offset."""
        options = self._options
        if not self._is_live or options.split == "bytes" or b"\0" in "a".encode(options.encoding):
            return prefix
        stripped = prefix.lstrip(b"\0")
        if padding_length := len(prefix) - len(stripped):
            self._start = attrs.evolve(self._start, offset=self._start.offset + padding_length)
        return stripped

    def _has_complete_line(self) -> bool:
        return re.search(rb"\S[^\r\n]*+[\r\n]", self._prefix) is not None

    def _is_detectable(self) -> bool:
        if len(self._prefix) >= SAMPLE_BYTE_COUNT or not (self._is_live and self._prefix):
            return len(self._prefix) >= SAMPLE_BYTE_COUNT
        if self.format or get_explicit_format(self._options):
            return True
        # These characters start formats whose signature spans several lines.
        return self._has_complete_line() and not self._prefix.lstrip().startswith(
            (b"<", b">", b"@", b"[")
        )

    def _open(self) -> tuple[Splitter, Parser]:
        if self._stages is None:
            start, options = self._start, self._options
            prefix = self._prefix[:SAMPLE_BYTE_COUNT]
            self.format = self.format or self._detect_format(prefix)
            parser = create_parser(self.format, self.name, options)
            if start.header:
                parser.restore_header(start.header)
            splitter = Splitter(
                parser.split,
                options.encoding,
                max_length=parser.max_line_length,
                offset=start.offset,
                number=start.line_number,
                decoder_state=start.decoder_state if start.offset else None,
            )
            self._stages = splitter, parser
        return self._stages

    def _detect_format(self, prefix: bytes) -> Format:
        file_format = detect_format(self.name, self._options, prefix)
        may_be_bare = self._has_model and file_format == "csv"
        return (
            "text"
            if may_be_bare and is_list_of_values(self.name, self._options, prefix)
            else file_format
        )

    def _parse(self, chunk: bytes, is_final: bool) -> RecordBatch:
        splitter, parser = self._open()
        block = splitter.feed(self._prefix + chunk, is_final=is_final)
        self._prefix = b""
        first_pending = block.first_number - parser.pending_count
        self._blocks = [b for b in self._blocks if b.first_number + len(b.tokens) > first_pending]
        self._blocks.append(block)
        parser.rejections += block.rejections
        skip = 0 if self._start.header or parser.unit == "row" else self._options.skip
        skipped_count = min(len(block.tokens), max(0, skip + 1 - block.first_number))
        if skipped_count:
            parser.rejections = [item for item in parser.rejections if item.number > skip]
        tokens = block.tokens[skipped_count:] if skipped_count else block.tokens
        return parser.parse(tokens, block.first_number + skipped_count)

    def _collect(self, batches: list[RecordBatch]) -> ParsedChunk:
        parser = self._open()[1]
        rejections = sorted(parser.rejections, key=lambda rejection: rejection.number)
        bad_records = list(map(self._locate, rejections))
        notices, parser.notices, parser.rejections = parser.notices, [], []
        return ParsedChunk(concatenate_batches(batches), bad_records, notices, tuple(self._blocks))

    def _locate(self, rejection: Rejection) -> BadRecord:
        unit = "line" if self.unit == "letter" else self.unit
        location = SourceLocation(self.name, unit, rejection.number)
        return BadRecord(location, rejection.reason, rejection.error_type)


def find_offset(blocks: Sequence[TokenBlock], number: int) -> int:
    """Return the byte offset of the token `number`, which one of `blocks` contains."""
    block = next(block for block in blocks if number < block.first_number + len(block.tokens))
    return block.offsets[number - block.first_number]
