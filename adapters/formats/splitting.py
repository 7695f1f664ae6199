"""Bytes to lines, words or characters, with the same result wherever the chunks are cut."""

import codecs
import functools
import io
import re
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import attrs

import ergocast as ec

from ..errors import InputError, LimitError, format_value
from .base import MAX_LINE_LENGTH, Rejection
from .options import Split

# An undecodable byte, or the NUL that occurs in UTF-16 and binary files.
_INVALID_CHARACTER = re.compile("[\0\udc80-\udcff]")
_TOKEN = {
    "lines": re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"),
    "words": re.compile(r"\S+"),
    "chars": re.compile(r"\r\n|.", re.DOTALL),
}
_THROUGH_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


@attrs.frozen(slots=False)
class TokenBlock:
    """Consecutive tokens. An invalid one is "" and has an entry in `rejections`."""

    tokens: Sequence[Any]
    first_number: int
    rejections: Sequence[Rejection]
    _compute_offsets: Callable[[], Sequence[int]]

    @functools.cached_property
    def offsets(self) -> Sequence[int]:
        """The byte offset at which each token starts."""
        return self._compute_offsets()


class Splitter:
    """An incremental decoder and tokenizer. `offset` and `number` locate the next token."""

    def __init__(
        self,
        split: Split,
        encoding: str = "utf-8",
        *,
        max_length: int = MAX_LINE_LENGTH,
        offset: int = 0,
        number: int = 1,
        decoder_state: int | None = None,
    ) -> None:
        check_encoding(encoding)
        self.offset, self.number = offset, number
        self._split, self._encoding, self._max_length = split, encoding, max_length
        self._decoder = codecs.getincrementaldecoder(encoding)(errors="surrogateescape")
        if decoder_state is not None:
            self._decoder.setstate((b"", decoder_state))
        self._received_offset = offset
        self._is_at_start = offset == 0
        self._partial: list[str] = []  # the text after the last separator
        self._partial_length = 0
        self._is_discarding = False  # inside a token that exceeds `max_length`

    @property
    def decoder_state(self) -> int:
        """What the decoder has learnt from a byte order mark."""
        return self._decoder.getstate()[1]

    def feed(self, chunk: bytes, *, is_final: bool = False) -> TokenBlock:
        """Return the tokens that `chunk` completes. With `is_final`, an unterminated one too."""
        start_offset = self.offset
        self._received_offset += len(chunk)
        if self._split == "bytes":
            self.offset = self._received_offset
            offsets = range(start_offset, self.offset)
            return self._create_block(chunk, [], lambda: offsets)
        text = self._take_complete_text(self._decode(chunk, is_final), is_final)
        tokens, rejections = self._validate(self._tokenize(text), text)
        if self._partial_length > self._max_length:
            if not self._is_discarding:
                rejections.append(self._reject_long_token(self.number + len(tokens)))
            self._partial, self._partial_length, self._is_discarding = ["?"], 0, True
        offsets_of = functools.partial(self._compute_offsets, text, start_offset, self.offset)
        return self._create_block(tokens, rejections, offsets_of)

    def _create_block(
        self,
        tokens: Sequence[Any],
        rejections: list[Rejection],
        compute_offsets: Callable[[], Sequence[int]],
    ) -> TokenBlock:
        block = TokenBlock(tokens, self.number, rejections, compute_offsets)
        self.number += len(tokens)
        return block

    def _decode(self, chunk: bytes, is_final: bool) -> str:
        try:
            text = self._decoder.decode(chunk, is_final)
        except UnicodeError as error:
            raise InputError(f"after line {self.number - 1}: {self._invalid_reason}") from error
        if text and self._is_at_start:
            self._is_at_start = False
            return text.removeprefix("\ufeff")
        return text

    def _take_complete_text(self, text: str, is_final: bool) -> str:
        if self._partial and self._partial[-1].endswith("\r"):
            self._partial[-1], text = self._partial[-1][:-1], "\r" + text
            self._partial_length -= 1
        stop = len(text) if is_final else self._find_last_boundary(text)
        if not stop and not is_final:
            self._partial.append(text)
            self._partial_length += len(text)
            return ""
        complete, rest = "".join([*self._partial, text[:stop]]), text[stop:]
        self._partial, self._partial_length = [rest], len(rest)
        undecoded_count = len(self._decoder.getstate()[0])
        self.offset = self._received_offset - undecoded_count - self._count_bytes(rest)
        return complete

    def _find_last_boundary(self, text: str) -> int:
        if self._split == "words":
            match = _THROUGH_LAST_SPACE.match(text)
            return match.end() if match else 0
        text = text.removesuffix("\r")  # The next chunk may start with its LF.
        return len(text) if self._split == "chars" else max(text.rfind("\n"), text.rfind("\r")) + 1

    def _tokenize(self, text: str) -> Sequence[str]:
        if self._split == "words":
            return text.split()
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if self._split == "chars":
            return text
        return text.removesuffix("\n").split("\n") if text else []

    def _validate(self, tokens: Sequence[str], text: str) -> tuple[Sequence[str], list[Rejection]]:
        is_suspect = "\0" in text or (not text.isascii() and _INVALID_CHARACTER.search(text))
        if not (tokens and (is_suspect or self._is_discarding or len(text) > self._max_length)):
            return tokens, []
        valid, rejections = list(tokens), []
        if self._is_discarding:
            valid[0], self._is_discarding = "", False
        for index, token in enumerate(valid):
            if len(token) > self._max_length:
                rejections.append(self._reject_long_token(self.number + index))
                valid[index] = ""
            elif is_suspect and _INVALID_CHARACTER.search(token):
                rejections.append(Rejection(self.number + index, self._invalid_reason))
                valid[index] = ""
        return valid, rejections

    @property
    def _invalid_reason(self) -> str:
        return (
            f"the bytes are not {self._encoding} text: pass `encoding`, such as cp1252 or "
            "utf-16, or `split` bytes"
        )

    def _reject_long_token(self, number: int) -> Rejection:
        reason = f"its length exceeds the limit of {self._max_length:,} characters"
        return Rejection(number, reason, LimitError)

    def _count_bytes(self, text: str) -> int:
        mark_length = len("".encode(self._encoding))
        return len(text.encode(self._encoding, "surrogateescape")) - mark_length

    def _compute_offsets(self, text: str, start_offset: int, stop_offset: int) -> list[int]:
        # Counting back from the end is unaffected by a byte order mark or discarded text.
        starts = [match.start() for match in _TOKEN[self._split].finditer(text)]
        sizes = [self._count_bytes(text[a:b]) for a, b in pairwise([*starts[1:], len(text)])]
        return [start_offset, *[stop_offset - size for size in accumulate(reversed(sizes))][::-1]]


def check_encoding(encoding: str) -> None:
    """Raise a `SettingError` unless `encoding` names a text codec."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        message = f"`encoding` must name a text encoding; got {format_value(encoding)}"
        raise ec.SettingError(message) from None
