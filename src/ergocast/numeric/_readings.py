"""Readings as plain floats: NaN is a missing reading, and infinity is a break."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Final, SupportsFloat, TypeAlias

from .._engine.batches import iterate
from ..errors import SymbolError
from ..events import Event
from ..markers import BEGIN, GAP, Marker

Reading: TypeAlias = SupportsFloat | Marker | Event[Any] | None

BREAK: Final = math.inf
#: Leaves room for sums and differences of readings below the largest float.
MAX_MAGNITUDE: Final = 1e290


def encode_reading(reading: Any, position: int) -> float:
    """Return `reading` as a float, or raise a `SymbolError` for `position`."""
    if isinstance(reading, float) and -MAX_MAGNITUDE <= reading <= MAX_MAGNITUDE:
        return float(reading) + 0.0  # the sum turns -0.0 into 0.0
    if isinstance(reading, Event):
        return encode_reading(reading.symbol, position)
    if isinstance(reading, Marker):
        return math.nan if reading is GAP else BREAK
    if reading is None or type(reading).__name__ == "NAType":  # pandas.NA
        return math.nan
    value = _convert_number(reading, position)
    if abs(value) > MAX_MAGNITUDE:
        reason = f"is not a finite number of magnitude at most {MAX_MAGNITUDE:g}"
        raise SymbolError(reading, position, reason)
    return math.nan if math.isnan(value) else value + 0.0


def _convert_number(reading: Any, position: int) -> float:
    if not isinstance(reading, str | bytes):  # `float` would parse them
        try:
            return float(reading)
        except OverflowError:
            return math.inf
        except (TypeError, ValueError):
            pass
    raise SymbolError(reading, position, "is not a number")


def encode_readings(readings: Iterable[Reading]) -> Iterator[tuple[Reading, float]]:
    """Lazily pair each reading with its encoded value. An error has the reading's index."""
    indexed = enumerate(iterate(readings, "readings"))
    return ((reading, encode_reading(reading, position)) for position, reading in indexed)


def decode_reading(value: float) -> float | Marker:
    """Invert `encode_reading`. A missing reading comes back as `GAP`, and a break as `BEGIN`."""
    if value == BREAK:
        return BEGIN
    return GAP if math.isnan(value) else value
