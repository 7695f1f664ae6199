"""Any iterable of symbols, validated and read one batch at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from .._index.history import FIRST_SYMBOL_CODE
from ..errors import SettingError, SymbolError, format_value
from .model import Model

T = TypeVar("T")

BATCH_SIZE = 1 << 20
SMALL_BATCH_SIZE = 1 << 12
# Each batch visits the whole trie, so symbols that are already in memory use larger ones.
IN_MEMORY_BATCH_FACTOR = 4
# A conversion of this many items in C holds the GIL for a few milliseconds.
CONVERSION_CHUNK_SIZE = 1 << 16

_COLUMN_CONVERTERS = {"pandas": "tolist", "polars": "to_list", "pyarrow": "to_pylist"}


def iterate(values: Iterable[T], name: str = "symbols") -> Iterator[T]:
    """Return an iterator over `values`. The nulls of a data frame's column become NaN."""
    # A data frame would otherwise give its column names.
    if len(getattr(values, "shape", ())) > 1:
        raise SettingError(f"{name} must have one dimension: pass one column")
    converter_name = _COLUMN_CONVERTERS.get(type(values).__module__.partition(".")[0])
    if converter_name is not None and hasattr(values, converter_name):
        return chain.from_iterable(_convert_column(values, converter_name))
    try:
        return iter(values)
    except TypeError:
        raise SettingError(f"{name} must be iterable, not {format_value(values)}") from None


def iterate_symbols(symbols: Iterable[T], model: Model) -> Iterator[T]:
    """Like `iterate`, but refuse a string that `model` knows as one symbol."""
    is_word = isinstance(symbols, str) and len(symbols) > 1
    if is_word and model.alphabet.get_code(symbols) >= FIRST_SYMBOL_CODE:
        text = format_value(symbols)
        raise SettingError(
            f"{text} is a known symbol, but a string is read one character at a time: "
            f"pass [{text}] for the symbol, or list({text}) for its characters"
        )
    return iterate(symbols)


def reduce_batches(
    read: Callable[[T, list[Any] | bytes], T], batches: Iterable[list[Any] | bytes], value: T
) -> T:
    """Like `functools.reduce`, with each error's position relative to the whole input."""
    offset = 0
    for batch in batches:
        try:
            value = read(value, batch)
        except SymbolError as error:
            raise error.with_position(offset + error.position) from None
        offset += len(batch)
    return value


def split_batches(symbols: Any, model: Model, size: int) -> Iterator[list[Any] | bytes]:
    """Return `symbols` in batches of about `size`."""
    iterator = iterate_symbols(symbols, model)
    # NumPy's dates would lose their type if they were converted in bulk.
    is_array = type(symbols).__name__ == "ndarray" and symbols.dtype.kind not in "mM"
    if not (is_array or type(symbols) in (bytes, list, str, tuple)):
        return iter(lambda: _take(iterator, size), [])
    size *= IN_MEMORY_BATCH_FACTOR
    # A slice of a whole list would be a needless copy.
    slices = (
        symbols if len(symbols) <= size else symbols[start : start + size]
        for start in range(0, len(symbols), size)
    )
    return map(_convert_array if is_array else _convert_sequence, slices)


def _take(iterator: Iterator[Any], count: int) -> list[Any]:
    items: list[Any] = []
    for start in range(0, count, CONVERSION_CHUNK_SIZE):
        items += islice(iterator, min(count - start, CONVERSION_CHUNK_SIZE))
        if len(items) < start + CONVERSION_CHUNK_SIZE:
            break
    return items


def _convert_sequence(sequence: Any) -> list[Any] | bytes:
    return sequence if isinstance(sequence, list | bytes) else _take(iter(sequence), len(sequence))


def _convert_array(array: Any) -> Any:
    """Convert a NumPy array to Python values: bytes if they fit, which are the fastest."""
    if array.dtype.kind in "iu" and array.min() >= 0 and array.max() < 256:
        return array.astype("uint8").tobytes()
    items: list[Any] = []
    for start in range(0, len(array), CONVERSION_CHUNK_SIZE):
        items += array[start : start + CONVERSION_CHUNK_SIZE].tolist()
    return items


def _convert_column(column: Any, converter_name: str) -> Iterator[list[Any]]:
    by_position = getattr(column, "iloc", column)
    for start in range(0, len(column), CONVERSION_CHUNK_SIZE):
        values = getattr(by_position[start : start + CONVERSION_CHUNK_SIZE], converter_name)()
        yield [math.nan if value is None else value for value in values]
