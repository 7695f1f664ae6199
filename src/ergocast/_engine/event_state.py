"""The part of a model that exists only once it has read a time or a covariate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Final, final

from mypy_extensions import i64

from .._index.history import FIRST_SYMBOL_CODE
from ..events import Event
from ..markers import BEGIN, GAP
from ..rules.covariates.context import EMPTY_EVENT_CONTEXT, EventContext
from ..rules.covariates.model import EMPTY_COVARIATE_MODEL, CovariateModel


@final
class EventLog:
    """A persistent list of the events in a history, newest first.

    After n learnt symbols, a marker has the index 2n and the next symbol 2n + 1.
    """

    def __init__(self, index: i64, event: Event[Any], previous: EventLog | None) -> None:
        self.index: Final = index
        self.event: Final = event
        self.previous: Final = previous


@final
class EventState:
    def __init__(
        self, log: EventLog | None, covariate_model: CovariateModel, context: EventContext | None
    ) -> None:
        self.log: Final = log
        self.covariate_model: Final = covariate_model
        self.context: Final = context  # None until the current sequence has an event

    def follow(self, code: i64, event: Event[Any] | None, is_end: bool) -> EventState:
        """Return the state whose context has read one more item, with nothing learnt."""
        return self.with_context(self._advance_context(code, event, is_end))

    def record(self, code: i64, event: Event[Any] | None, is_end: bool, count: i64) -> EventState:
        """Like `follow`, and log the event. `count` is the number of symbols learnt before it."""
        log, index = self.log, 2 * count + i64(code >= FIRST_SYMBOL_CODE)
        if log is not None and log.index == index:
            log = log.previous  # a marker replaces the marker before it
        if event is not None:
            log = EventLog(index, event, log)
        return EventState(log, self.covariate_model, self._advance_context(code, event, is_end))

    def with_context(self, context: EventContext | None) -> EventState:
        return EventState(self.log, self.covariate_model, context)

    def with_covariate_model(self, covariate_model: CovariateModel) -> EventState:
        return EventState(self.log, covariate_model, self.context)

    def get_events(self) -> dict[int, Event[Any]]:
        """Return the logged events by index, newest first."""
        events: dict[int, Event[Any]] = {}
        log = self.log
        while log is not None:
            events[log.index] = log.event
            log = log.previous
        return events

    def equals(self, other: EventState) -> bool:
        first, second = self.log, other.log
        while first is not second:
            if first is None or second is None:
                return False
            if first.index != second.index or first.event != second.event:
                return False
            first, second = first.previous, second.previous
        if self.context is None or other.context is None:
            return self.context is other.context
        return self.context.to_builtins() == other.context.to_builtins()

    def _advance_context(
        self, code: i64, event: Event[Any] | None, is_end: bool
    ) -> EventContext | None:
        is_marker = 0 <= code < FIRST_SYMBOL_CODE
        context = None if is_marker else self.context
        if is_end or (context is None and event is None):
            return None
        return (EMPTY_EVENT_CONTEXT if context is None else context).advance(code, event)


NO_EVENTS: Final = EventState(None, EMPTY_COVARIATE_MODEL, None)


def attach_events(symbols: Iterable[Any], events: dict[int, Event[Any]]) -> Iterator[Any]:
    """Yield a history's symbols, each replaced by the event at its `EventLog` index, if any."""
    count = 0
    for symbol in symbols:
        is_counted = int(symbol is not GAP and symbol is not BEGIN)
        yield events.get(2 * count + is_counted, symbol)
        count += is_counted
