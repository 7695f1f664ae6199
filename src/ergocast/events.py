"""A symbol with its time and covariates."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, final

import attrs

from .errors import SettingError, format_value
from .markers import Marker

if TYPE_CHECKING:
    from pyrsistent.typing import PMap

S = TypeVar("S")

CovariateValue: TypeAlias = str | float | None


@final
@attrs.frozen(init=False, repr=False, weakref_slot=False)
class Event(Generic[S]):
    """A symbol with its time and covariates, accepted wherever a symbol is.

    The time and covariates describe this event, so they inform later forecasts
    and never its own. The blend uses both. Other rules ignore times and refuse
    covariates.

    Args:
        symbol: The symbol, or a marker.
        time: Seconds, or a `datetime`. One without a time zone is taken as UTC.
        covariates: Strings, numbers or None, by name. NaN is taken as None.
        utc_offset: For a `time` in seconds, how far local time is ahead of it.

    Raises:
        SettingError: If `time` or a covariate has another type, or is infinite.

    Example:
        >>> event = Event("triage", time=datetime(1970, 1, 2), covariates={"age": 85})
        >>> event.time, event.covariates["age"]
        (86400.0, 85.0)
    """

    symbol: S
    #: Seconds since the Unix epoch, or since any origin if given as a number.
    time: float | None
    #: Seconds to add to `time` for the local hour and weekday.
    utc_offset: float
    #: The names of `covariates`, sorted. Events with the same names share this tuple.
    covariate_names: tuple[str, ...]
    #: The values of `covariates`, in the order of their names.
    covariate_values: tuple[CovariateValue, ...]

    def __init__(
        self,
        symbol: S,
        *,
        time: float | date | None = None,
        covariates: Mapping[str, CovariateValue] | None = None,
        utc_offset: float = 0.0,
    ) -> None:
        if type(symbol) is Event:
            raise SettingError(f"symbol must not be an Event itself: {format_value(symbol)}")
        if isinstance(time, date):
            time, utc_offset = _convert_datetime(time)
        elif time is not None and not (type(time) is float and math.isfinite(time)):
            time = _convert_number("time", time, "a finite number of seconds or a datetime")
        if type(utc_offset) is not float or not math.isfinite(utc_offset):
            utc_offset = _convert_number("utc_offset", utc_offset, "finite seconds") or 0.0
        names, values = ((), ()) if covariates is None else _convert_covariates(covariates)
        set_field = object.__setattr__
        set_field(self, "symbol", symbol)
        set_field(self, "time", time)
        set_field(self, "utc_offset", 0.0 if time is None else utc_offset)
        set_field(self, "covariate_names", names)
        set_field(self, "covariate_values", values)

    @property
    def covariates(self) -> PMap[str, CovariateValue]:
        """The covariates, as a persistent map. Numbers are floats."""
        from pyrsistent import pmap  # built on demand: a map for each event would cost 1 kB

        return pmap(dict(zip(self.covariate_names, self.covariate_values, strict=True)))

    def __repr__(self) -> str:
        arguments = [repr(self.symbol)]
        if self.time is not None:
            arguments.append(f"time={self.time!r}")
        if self.covariate_names:
            covariates = dict(zip(self.covariate_names, self.covariate_values, strict=True))
            arguments.append(f"covariates={covariates!r}")
        if self.utc_offset:
            arguments.append(f"utc_offset={self.utc_offset!r}")
        return f"Event({', '.join(arguments)})"


#: Anything that a state over symbols of type S can read.
Item: TypeAlias = Event[Any] | Marker | S


def get_symbol(item: Any) -> Any:
    """Return the symbol of an `Event`, or any other item unchanged."""
    return item.symbol if type(item) is Event else item


def _convert_datetime(value: date) -> tuple[float | None, float]:
    """Return the seconds since the epoch and the UTC offset, whatever the machine's zone."""
    if value != value:  # pandas.NaT
        return None, 0.0
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    offset = moment.utcoffset()
    if offset is None:
        return moment.replace(tzinfo=UTC).timestamp(), 0.0
    return moment.timestamp(), offset.total_seconds()


def _convert_number(name: str, value: Any, expected: str) -> float | None:
    """Return a finite float, or None for a missing value."""
    type_name = type(value).__name__
    if type_name == "datetime64":
        value = (value - type(value)(0, "s")).astype("timedelta64[us]").item()
        return None if value is None else float(value.total_seconds())
    if type_name == "NAType":
        return None
    try:
        number = math.inf if isinstance(value, str | bytes) else float(value)
    except (TypeError, OverflowError):
        number = math.inf
    if math.isinf(number):
        raise SettingError(f"{name} must be {expected}, not {format_value(value)}")
    return None if math.isnan(number) else number


def _convert_covariates(
    covariates: Mapping[str, Any],
) -> tuple[tuple[str, ...], tuple[CovariateValue, ...]]:
    if type(covariates) is not dict and not isinstance(covariates, Mapping):
        raise SettingError(f"covariates must be a mapping, not {format_value(covariates)}")
    names = _sort_names(tuple(covariates))
    values = [covariates[name] for name in names]
    for index, value in enumerate(values):
        if value is None or type(value) is str or (type(value) is float and math.isfinite(value)):
            continue
        if isinstance(value, str):
            values[index] = str(value)
        else:
            expected = "a string, a finite number or None"
            values[index] = _convert_number(f"covariate {names[index]!r}", value, expected)
    return names, tuple(values)


@functools.lru_cache(maxsize=1024)
def _sort_names(names: tuple[Any, ...]) -> tuple[str, ...]:
    for name in names:
        if not isinstance(name, str):
            raise SettingError(f"a covariate's name must be a string, not {format_value(name)}")
    return tuple(sorted(map(str, names)))
