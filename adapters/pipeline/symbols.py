"""Texts to symbols, readings and covariate values."""

import bisect
import functools
import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import ergocast as ec

from ..formats.options import ReadOptions
from ..records import MARKER_BY_LABEL, index_by_label
from .numbers import is_missing_number, parse_any_number, parse_reading, try_parse_number
from .schema import CATEGORICAL, MAX_SPELLING_COUNT, InputSchema

MAX_CACHE_SIZE = 1 << 16

Converter = Callable[[Any], Any]


class SymbolConverter(dict[Any, Any]):
    """A bounded cache from text to symbol. Looking up a new text converts it."""

    def __init__(self, options: ReadOptions, schema: InputSchema, alphabet: Iterable[Any]) -> None:
        super().__init__()
        self._options, self._schema = options, schema
        self._labels = schema.bins.labels if schema.bins else ()
        known = {} if schema.has_readings else index_by_label(alphabet)
        self._exact = known | {label: label for label in self._labels} | MARKER_BY_LABEL
        self._is_missing = create_missing_test(options)
        #: With `ignore_case`, the first spelling of each symbol by its normalized text.
        self.spellings = {options.normalize_text(text): text for text in schema.spellings}
        self._known = {
            options.normalize_text(text): symbol
            for text, symbol in reversed(known.items())
            if not isinstance(symbol, ec.Marker)
        }
        self._match_template: Converter | None = None
        if schema.format == "log":
            from .templates import create_template_matcher

            self._match_template = create_template_matcher(schema.templates or ())

    def __missing__(self, text: Any) -> Any:
        if len(self) >= MAX_CACHE_SIZE:
            self.clear()
        symbol = self[text] = self.convert(text)
        return symbol

    def convert(self, text: Any) -> Any:
        """Convert without the cache. Raise `CellError` if a reading is not a number."""
        if type(text) is not str:
            return text
        if self._is_missing(text):
            return ec.GAP
        if text in self._exact:
            return self._exact[text]
        if self._schema.has_readings:
            return self._convert_reading(text)
        return self._normalize(self._match_template(text) if self._match_template else text)

    def list_readings(self, texts: Sequence[Any], symbols: Sequence[Any]) -> list[Any]:
        """Return the number behind each of the binned `symbols`. A label gives its bin's mean."""
        means = (self._schema.bins.means if self._schema.bins else None) or {}
        readings: list[Any] = []
        for text, symbol in zip(texts, symbols, strict=True):
            if type(symbol) is ec.Marker:
                readings.append(symbol)
            else:
                is_label = text in self._exact
                readings.append(means.get(text, ec.GAP) if is_label else self._parse(text))
        return readings

    def _parse(self, text: str) -> float:
        return parse_reading(text, self._options.decimal or self._schema.decimal, self._schema.unit)

    def _convert_reading(self, text: str) -> Any:
        reading = self._parse(text)
        if math.isnan(reading):
            return ec.GAP
        bins = self._schema.bins
        return self._labels[bisect.bisect_right(bins.edges, reading)] if bins else reading

    def _normalize(self, text: str) -> Any:
        key = self._options.normalize_text(text)
        if key in self._known:
            return self._known[key]
        if not self._options.ignore_case:
            return key
        if len(self.spellings) < MAX_SPELLING_COUNT:
            self.spellings.setdefault(key, text)
        return unicodedata.normalize("NFC", self.spellings.get(key, key))


def create_symbol_converter(
    options: ReadOptions | None, schema: InputSchema | None, alphabet: Iterable[Any] = ()
) -> Converter:
    """Create the function that `read` applies to each value.

    Args:
        options: The input options of a model.
        schema: Its input schema.
        alphabet: Its symbols, whose spelling and type the results take.

    Returns:
        A function from text to a symbol, reading or marker, which raises `InputError`.

    Example:
        >>> convert = create_symbol_converter(ReadOptions(ignore_case=True), None, ["Open", 7])
        >>> [convert(text) for text in ["OPEN", "7", "<END>"]]
        ['Open', 7, END]
    """
    return SymbolConverter(options or ReadOptions(), schema or InputSchema(), alphabet).__getitem__


def create_missing_test(options: ReadOptions) -> Callable[[str], bool]:
    """Create the test for `options.missing`, in which -7999 also matches "-7999.0"."""
    texts = frozenset(["", *options.missing])
    numbers = set(map(parse_any_number, options.missing)) - {None}
    if not numbers:
        return texts.__contains__
    return lambda text: text in texts or parse_any_number(text) in numbers


def convert_covariates(
    fields: Mapping[str, Sequence[str]], options: ReadOptions, schema: InputSchema
) -> list[Mapping[str, Any]]:
    """Return the covariates of each record. Equal rows share one mapping."""
    names, decimals = options.covariates, dict(schema.covariate_decimals)
    is_missing = create_missing_test(options)

    @functools.cache
    def convert_value(name: str, text: str) -> str | float | None:
        mark = decimals.get(name, CATEGORICAL)
        if is_missing(text) or (mark != CATEGORICAL and is_missing_number(text)):
            return None
        number = None if mark == CATEGORICAL else try_parse_number(text, mark)
        return text if number is None else number

    @functools.cache
    def convert_row(*texts: str) -> Mapping[str, Any]:
        return dict(zip(names, map(convert_value, names, texts), strict=True))

    return list(map(convert_row, *(fields[name] for name in names)))


def get_alphabet(state: object) -> tuple[Any, ...]:
    """Return the symbols of `state`, or none if it is not a state over symbols."""
    return state.alphabet if isinstance(state, ec.State) else ()
