"""The results of anomaly detection."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

Kind: TypeAlias = Literal["new", "order", "counts", "delay", "silence", "value"]


class Anomaly(NamedTuple):
    """An anomalous event or, for an anomalous sequence, the event that best explains it."""

    #: The index of the event or sequence in `Findings.scores`.
    number: int
    #: The index of the event among the items given, markers included.
    position: int
    #: In bits, on the scale of `Findings.threshold`.
    score: float
    symbol: Any
    #: How unexpected the event alone is, in bits: its order score, or that of a reading.
    surprise: float
    #: The symbols before it that `reason` and `expected` refer to, oldest first.
    context: tuple[Any, ...]
    #: The likeliest other symbols, with their probabilities.
    expected: tuple[tuple[Any, float], ...]
    #: The check that failed.
    kind: Kind
    #: What was observed and what is normal, in words.
    reason: str
    #: The time of the event in seconds, if it has one.
    time: float | None = None
    #: The key of the event, if it was read with one.
    key: Any = None


def sort_anomalies(anomalies: Iterable[Anomaly]) -> tuple[Anomaly, ...]:
    """Sort by descending score, and ties by position."""
    return tuple(sorted(anomalies, key=lambda anomaly: (-anomaly.score, anomaly.position)))


@attrs.frozen
class Findings:
    """The anomalies in some data, the highest score first. All scores are in bits."""

    anomalies: tuple[Anomaly, ...] = attrs.field(converter=sort_anomalies)
    threshold: float
    #: One for each event, or for each sequence if `by_sequence`.
    scores: Sequence[float] = attrs.field(repr=False)
    by_sequence: bool
    #: The time of each score in seconds, NaN where there is none.
    times: Sequence[float] = attrs.field(default=(), repr=False, eq=False)
