"""The settings of Morvai and Weiss's forward estimator."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Any, ClassVar

import attrs

from ..._index.history import MAX_HISTORY_SIZE
from ..._index.trie import EMPTY_TRIE
from ...errors import SettingError, format_value, validate_integer
from ..base import MAX_ORDER, Rule
from .learner import ForwardLearner
from .schedule import Bounds, Schedule

MAX_DENOMINATOR = 1000
# No exponents: Fraction("1e999999999") would take minutes to parse.
_RATIONAL_TEXT = re.compile(r"\d{1,12}(\.\d{1,12}|/\d{1,12})?")


def _parse_fraction(name: str, maximum: int, value: Any) -> Fraction:
    """Return a number from 0 to `maximum` as a small fraction, so that 1/3 means a third."""
    try:
        if isinstance(value, str):
            value = Fraction(value) if _RATIONAL_TEXT.fullmatch(value) else value
        if 0 <= value <= maximum:
            fraction = Fraction(float(value)).limit_denominator(MAX_DENOMINATOR)
            if abs(float(fraction) - float(value)) < 1e-12:
                return fraction
    except (TypeError, ArithmeticError):
        pass
    raise SettingError(
        f"{name} must be a fraction from 0 to {maximum:,} "
        f"with a denominator of at most {MAX_DENOMINATOR:,}, not {format_value(value)}"
    )


def _convert_base_order(value: int) -> int:
    return validate_integer("base_order", value, 0, MAX_ORDER)


def _convert_order_growth(value: Fraction | float | str) -> Fraction:
    return _parse_fraction("order_growth", 16, value)


def _convert_occurrence_scale(value: Fraction | float | str) -> Fraction:
    return _parse_fraction("occurrence_scale", MAX_HISTORY_SIZE, value)


def _convert_occurrence_growth(value: Fraction | float | str) -> Fraction:
    return _parse_fraction("occurrence_growth", 1, value)


@attrs.frozen(kw_only=True, repr=False)
class Forward(Rule):
    """Forecast from the longest recent block that has occurred often enough.

    With n + 1 symbols learnt from an alphabet of size a, the block has at most
    K = max(1, base_order + ⌊order_growth · logₐ n⌋) symbols and at least
    J = max(1, ⌊occurrence_scale · n ** occurrence_growth⌋) earlier occurrences.
    `Forward()` is the rule "forward".

    Args:
        base_order: K₀, from 0 to 4,096.
        order_growth: c, a fraction from 0 to 16, such as "1/3".
        occurrence_scale: C, a positive fraction.
        occurrence_growth: γ, a fraction from 0 to 1.
        smooth: False for equations (1) to (4) exactly, zeros included.

    Raises:
        SettingError: If an argument is out of range.

    Example:
        >>> Forward(base_order=1, occurrence_growth="1/2").consistent
        True
    """

    kind: ClassVar[str] = "forward"

    base_order: int = attrs.field(default=4, converter=_convert_base_order)
    order_growth: Fraction = attrs.field(default=Fraction(1, 3), converter=_convert_order_growth)
    occurrence_scale: Fraction = attrs.field(
        default=Fraction(1), converter=_convert_occurrence_scale
    )
    occurrence_growth: Fraction = attrs.field(
        default=Fraction(1, 3), converter=_convert_occurrence_growth
    )
    smooth: bool = True

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.smooth, bool):
            raise SettingError(f"smooth must be True or False, not {format_value(self.smooth)}")
        if self.occurrence_scale == 0:
            raise SettingError("occurrence_scale must be above 0, not 0")

    @classmethod
    def fixed(cls, max_order: int, min_occurrences: int = 1, *, smooth: bool = True) -> Forward:
        """Return the rule with a constant K and J, which no guarantee covers."""
        return cls(
            base_order=validate_integer("max_order", max_order, 1, MAX_ORDER),
            order_growth=0,
            occurrence_scale=validate_integer(
                "min_occurrences", min_occurrences, 1, MAX_HISTORY_SIZE
            ),
            occurrence_growth=0,
            smooth=smooth,
        )

    @property
    def consistent(self) -> bool:
        """Whether the convergence guarantees cover this schedule, on one unbroken stream."""
        growths = self.order_growth, self.occurrence_growth
        return min(growths) > 0 and sum(growths) < 1

    def create_learner(self, declared_size: int) -> ForwardLearner:
        """Return the internal state before any data."""
        schedule = Schedule(
            self.base_order, self.order_growth, self.occurrence_scale, self.occurrence_growth
        )
        bounds = Bounds(schedule, 0, declared_size)
        return ForwardLearner(EMPTY_TRIE, declared_size, bounds, self.smooth, bounds.max_order)

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={value}"
            for field in attrs.fields(Forward)
            if (value := getattr(self, field.name)) != field.default
        ]
        return f"Forward({', '.join(changed)})"


PAPER = Forward(base_order=0, order_growth="1/10", occurrence_growth="1/2", smooth=False)
