"""The server's protocol, without I/O: a line in, a JSON estimate out."""

from collections.abc import Iterator
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric

from ..errors import CellError, InputError, LimitError, format_value
from ..formats.registry import create_parser
from ..formats.splitting import Splitter
from ..pipeline import InputSchema, ReadOptions
from ..pipeline.schema import ColumnSample, build_schema
from ..pipeline.symbols import SymbolConverter, get_alphabet
from ..records import MARKER_BY_LABEL, encode_json_line
from ..storage.model_file import ModelFile
from .encoding import build_record
from .forecasting import get_step_function

NUMERIC_NOTICE = "the lines are taken as numeric readings"


def _validate_positive(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
    if not (isinstance(value, int | float) and value > 0):
        raise ec.SettingError(f"`{field.name}` must be above 0; got {format_value(value)}")


@attrs.frozen(kw_only=True)
class ServerLimits:
    """What a server allows. A client that exceeds a limit gets an error and is disconnected.

    Attributes:
        max_connections: Clients at once.
        max_line: Characters in a line.
        max_idle: Seconds to wait for a complete line, or for the client to read its answers.
        max_symbols: Symbols that one connection may add to the model.
        max_new_symbols: Distinct new symbols that one connection may add.

    Raises:
        SettingError: A limit is not positive.

    Example:
        >>> ServerLimits(max_idle=60).max_line
        4096
    """

    max_connections: int = attrs.field(default=900, validator=_validate_positive)
    max_line: int = attrs.field(default=4096, validator=_validate_positive)
    max_idle: float = attrs.field(default=300.0, validator=_validate_positive)
    max_symbols: int = attrs.field(default=100_000, validator=_validate_positive)
    max_new_symbols: int = attrs.field(default=1000, validator=_validate_positive)


class Session:
    """One client's branch of a model."""

    def __init__(self, model: ModelFile, limits: ServerLimits, top: int | None) -> None:
        self._limits, self._top = limits, top
        self._initial_state = self._state = model.state
        self._options, self._schema = model.options or ReadOptions(), model.schema or InputSchema()
        self._splitter = Splitter("lines", max_length=limits.max_line)
        self._position = 0
        self._converter: SymbolConverter | None = None
        self._notice: str | None = None

    def answer_chunk(self, chunk: bytes) -> Iterator[bytes]:
        """Yield the answer to each line that `chunk` completes. An empty chunk ends the input.

        Raises:
            ErgocastError: A line is invalid or exceeds a limit. The earlier answers come first.
        """
        block = self._splitter.feed(chunk, is_final=not chunk)
        rejection = min(block.rejections, key=lambda item: item.number, default=None)
        count = rejection.number - block.first_number if rejection else len(block.tokens)
        for number, line in enumerate(block.tokens[:count], block.first_number):
            if text := self._extract_text(line):
                try:
                    yield self._answer(text)
                except CellError as error:
                    raise InputError(f"line {number}: {error}") from None
        if rejection:
            reason = rejection.reason.partition(": pass ")[0]  # a client cannot pass options
            raise rejection.error_type(f"line {rejection.number}: {reason}")

    def _extract_text(self, line: str) -> str:
        if self._schema.format != "log" or line.strip() in MARKER_BY_LABEL:
            return line.strip()
        parser = create_parser("log", "the input", self._options)
        return "".join([*parser.parse([line], 1).symbols, *parser.finish().symbols])

    def _answer(self, text: str) -> bytes:
        symbol = self._convert(text)
        step = get_step_function(self._state)
        try:
            self._state, estimate = step(self._state, symbol)
        except ec.SymbolError as error:
            raise error.with_position(self._position) from None
        self._position += 1
        self._check_limits()
        record = build_record(estimate, self._top)
        if self._notice:
            record["notice"], self._notice = self._notice, None
        if self._options.is_end_symbol(symbol):
            self._state = ec.fold([ec.END, ec.BEGIN], self._state)
        return encode_json_line(record)

    def _convert(self, text: str) -> Any:
        schema = self._schema
        if schema.numeric is None or (schema.has_readings and schema.decimal is None):
            sample = ColumnSample(
                name="", format=schema.format, symbols=[text], record_count=1, is_partial=True
            )
            self._schema = build_schema(sample, self._options, schema, get_alphabet(self._state))
        if self._schema.numeric and isinstance(self._state, ec.State):
            self._initial_state = self._state = numeric.start(window=self._state.window)
            self._notice = NUMERIC_NOTICE
        if self._converter is None or self._schema != schema:
            self._converter = SymbolConverter(
                self._options, self._schema, get_alphabet(self._state)
            )
        # A client's spellings are its own, and its lines are not cached, which bounds its memory.
        if len(self._converter.spellings) > len(schema.spellings) + self._limits.max_new_symbols:
            self._converter.spellings.popitem()
        return self._converter.convert(text)

    def _check_limits(self) -> None:
        limits, state, initial_state = self._limits, self._state, self._initial_state
        if state.count - initial_state.count > limits.max_symbols:
            raise LimitError(f"the connection is past its limit of {limits.max_symbols:,} symbols")
        if not isinstance(state, ec.State):
            return
        if len(state.estimate) - len(initial_state.estimate) > limits.max_new_symbols:
            raise LimitError(
                f"the connection is past its limit of {limits.max_new_symbols:,} new symbols"
            )
