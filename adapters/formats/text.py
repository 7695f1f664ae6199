"""Plain text: a symbol for each line, word, character or byte, or a sequence for each line."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import ergocast as ec

from .base import LineParser, Parser, RecordBatch, delimit_sequence
from .options import ReadOptions

_UNIT_BY_SPLIT = {"words": "word", "chars": "character", "bytes": "byte"}


class TextParser(LineParser):
    """One symbol for each non-blank line."""

    def parse(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        symbols = list(map(str.strip, lines))
        if not "".join(symbols).isascii():
            # Concatenated files keep their byte order marks.
            symbols = [symbol.removeprefix("\ufeff") for symbol in symbols]
        return _drop_empty(symbols, first_number)


class TokenParser(Parser):
    """One symbol for each word, character or byte."""

    is_resumable = True

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self.split = options.split or "words"
        self.unit = _UNIT_BY_SPLIT[self.split]

    def parse(self, tokens: Sequence[Any], first_number: int) -> RecordBatch:
        return _drop_empty(tokens, first_number)


class TraceParser(LineParser):
    """One sequence of words or characters for each line."""

    def parse(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        symbols: list[str | ec.Marker] = []
        numbers: list[int] = []
        records: list[str] = []
        for number, line in enumerate(lines, first_number):
            texts = line.strip() if self.options.split == "chars" else line.split()
            sequence = delimit_sequence(texts, self.options)
            symbols += sequence
            numbers += [number] * len(sequence)
            records += [line] * len(sequence)
        return RecordBatch(symbols, numbers, records=records)


def _drop_empty(tokens: Sequence[Any], first_number: int) -> RecordBatch:
    numbers: Sequence[int] = range(first_number, first_number + len(tokens))
    if isinstance(tokens, list) and not all(tokens):
        tokens, numbers = list(filter(None, tokens)), list(compress(numbers, tokens))
    return RecordBatch(tokens, numbers, records=tokens if isinstance(tokens, list) else ())
