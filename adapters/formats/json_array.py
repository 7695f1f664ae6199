"""A JSON array of records, or concatenated JSON objects, in any layout."""

import json
import re
from collections.abc import Sequence

from ..errors import InputError, LimitError
from .base import MAX_LINE_LENGTH, Parser, RecordBatch
from .json_fields import DECODER, NESTING_REASON, FieldError, FieldSelector, check_nesting
from .options import ReadOptions

MAX_RECORD_LENGTH = MAX_LINE_LENGTH

_SEPARATOR = re.compile(r"(?:[\s,]+|(?://|#).*\n|```\w*\n)*+")
_NUMBER_TAIL = re.compile(r"[\d.eE+-]*\Z")


class JsonArrayParser(Parser):
    """Decodes one element at a time, so the whole document is never in memory."""

    split = "chars"

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._selector = FieldSelector(options)
        self._parts: list[str] = []
        self._length = 0
        self._retry_length = 0  # Doubling it keeps the time linear in a long element.
        self._line_number = 1
        self._is_in_array = self._has_started = False

    def parse(self, characters: Sequence[str], first_number: int) -> RecordBatch:
        self._parts.append(characters if isinstance(characters, str) else "".join(characters))
        self._length += len(characters)
        return self.flush() if self._length >= self._retry_length else RecordBatch()

    def flush(self) -> RecordBatch:
        self._decode_elements(is_final=False)
        return self._selector.take_batch()

    def finish(self) -> RecordBatch:
        self._parts.append("\n")
        self._decode_elements(is_final=True)
        if self._is_in_array:
            raise InputError(f"line {self._line_number - 1}: the JSON array is not closed")
        return self._selector.take_batch(is_final=True)

    def _decode_elements(self, is_final: bool) -> None:
        text, start = "".join(self._parts), 0
        while True:
            separator = _SEPARATOR.match(text, start)
            start = self._advance(text, start, separator.end() if separator else start)
            stop = self._decode_next(text, start, is_final) if start < len(text) else None
            if stop is None:
                break
            start = self._advance(text, start, stop)
        self._parts, self._length = [text[start:]], len(text) - start
        self._retry_length = min(2 * self._length, MAX_RECORD_LENGTH + 1)

    def _advance(self, text: str, start: int, stop: int) -> int:
        self._line_number += text.count("\n", start, stop)
        return stop

    def _decode_next(self, text: str, start: int, is_final: bool) -> int | None:
        """Consume a bracket or an element, and return its end. Return None if it is incomplete."""
        if text[start] == ("]" if self._is_in_array else "["):
            if self._has_started and not self._is_in_array:
                raise InputError(
                    f"line {self._line_number}: a second JSON array starts; if each line is a "
                    "sequence, pass `format` jsonl"
                )
            self._is_in_array, self._has_started = not self._is_in_array, True
            return start + 1
        try:
            record, stop = DECODER.raw_decode(text, start)
            if _NUMBER_TAIL.match(text, stop) and text[start] not in '{["':
                return None
            check_nesting(record, text[start:stop])
            self._selector.add_record(record, self._line_number, text[start:stop])
        except json.JSONDecodeError as error:
            self._check_incomplete(error, start, is_final)
            return None
        except (RecursionError, LimitError):
            raise LimitError(f"line {self._line_number}: {NESTING_REASON}") from None
        except FieldError as error:
            self.reject(self._line_number, str(error))
        return stop

    def _check_incomplete(self, error: json.JSONDecodeError, start: int, is_final: bool) -> None:
        # No JSON token spans lines, so an error before the last line is not due to truncation.
        if is_final or error.doc.find("\n", error.pos) >= 0:
            number = self._line_number + error.doc.count("\n", start, error.pos)
            raise InputError(f"line {number}: invalid JSON: {error.msg}")
        if len(error.doc) - start > MAX_RECORD_LENGTH:
            raise LimitError(
                f"line {self._line_number}: the JSON value is invalid or exceeds the limit of "
                f"{MAX_RECORD_LENGTH:,} characters"
            )
