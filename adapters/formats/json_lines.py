"""JSON Lines: one JSON value on each line."""

import json
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import msgspec

from ..errors import LimitError, format_value
from .base import LineParser, RecordBatch
from .columns import build_batch
from .json_fields import (
    DECODER,
    MAX_NESTING_DEPTH,
    NESTING_REASON,
    FieldError,
    FieldSelector,
    check_nesting,
)
from .options import ReadOptions

# Faster than `DECODER`, but it refuses NaN and lone surrogates.
_STRICT_DECODER = msgspec.json.Decoder(float_hook=str)
_FIELDS_SEEN = ("fields seen",)


class JsonLinesParser(LineParser):
    """Blank lines and comment lines are skipped."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._selector = FieldSelector(options)

    @property
    def header(self) -> tuple[str, ...]:
        return () if self._selector.unseen_names else _FIELDS_SEEN

    def restore_header(self, header: tuple[str, ...]) -> None:
        self._selector.unseen_names.clear()

    def parse(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        if lines and (batch := self._parse_flat_records(lines, first_number)):
            return batch
        for number, line in enumerate(lines, first_number):
            text = line.strip().removeprefix("\ufeff")
            if text and not text.startswith(("#", "//", "```")):
                self._add_line(text, number)
        return self._selector.take_batch()

    def finish(self) -> RecordBatch:
        return self._selector.take_batch(is_final=True)

    def _parse_flat_records(self, lines: Sequence[str], first_number: int) -> RecordBatch | None:
        """Parse by column. Return None unless every selected field is a top-level scalar."""
        bracket_count = sum(max(map(str.count, lines, repeat(bracket))) for bracket in "[{")
        if bracket_count > MAX_NESTING_DEPTH:
            return None
        try:
            records = list(map(_STRICT_DECODER.decode, lines))
            columns: dict[str | None, list[Any]] = {
                name: [record[name] for record in records] for name in self._selector.names
            }
        except (msgspec.DecodeError, LookupError, TypeError):
            return None
        if not all(set(map(type, values)) <= {str, int} for values in columns.values()):
            return None
        self._selector.unseen_names.clear()
        texts = {name: list(map(str.strip, map(str, values))) for name, values in columns.items()}
        numbers = range(first_number, first_number + len(lines))
        return build_batch(self.options, texts, numbers, lines)

    def _add_line(self, text: str, number: int) -> None:
        try:
            record = DECODER.decode(text)
            check_nesting(record, text)
            self._selector.add_record(record, number, text)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at character {error.pos + 1}"
            self.reject(number, f"each line must be one JSON value ({cause}): {format_value(text)}")
        except (RecursionError, LimitError):
            self.reject(number, NESTING_REASON, LimitError)
        except FieldError as error:
            self.reject(number, str(error))
