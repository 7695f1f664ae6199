"""The inside of a `State`, and the queries on it. `updates` creates its successors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Final, TypeVar, cast, final

from mypy_extensions import i64, mypyc_attr

from .._index.alphabet import Alphabet
from .._index.history import BEGIN_CODE, FIRST_SYMBOL_CODE, History
from ..markers import BEGIN, GAP
from ..rules.covariates.context import EventContext
from ..rules.covariates.model import Correction
from .event_state import NO_EVENTS, EventState
from .learner import Learner
from .mixture import Mixture

T = TypeVar("T")

LN_2: Final = math.log(2.0)
# What a new symbol pays for its identity, on top of the escape. It is the same for every model.
NEW_SYMBOL_BITS: Final = 16.0


@final
class Settings:
    """The arguments of `start`, from which a window starts each new model."""

    def __init__(self, rule: Any, alphabet: Alphabet, window: i64) -> None:
        self.rule: Final = rule
        self.alphabet: Final = alphabet
        self.window: Final = window  # 0 for none
        self.uses_events: Final[bool] = rule.uses_events
        self.learner: Final[Learner] = rule.create_learner(alphabet.size)

    def create_empty_model(self) -> Model:
        return Model(self, self.alphabet, self.learner, NO_EVENTS, None, None)

    def to_tuple(self) -> tuple[Any, tuple[Any, ...], int]:
        return self.rule, self.alphabet.get_symbols(), self.window


@final
@mypyc_attr(free_list_len=1)
class Model:
    def __init__(
        self,
        settings: Settings,
        alphabet: Alphabet,
        learner: Learner,
        events: EventState,
        successor_model: Model | None,
        frozen_context: History | None,
    ) -> None:
        self.settings: Final = settings
        self.alphabet: Final = alphabet
        self.learner: Final = learner
        self.events: Final = events
        self.successor_model: Final = successor_model  # takes over when the window is full
        self.frozen_context: Final = frozen_context
        # Caches. Threads that race to fill one compute equal values.
        self._forecast: Mixture | None = None
        self._correction: Correction | None = None

    def get_count(self) -> i64:
        return self.learner.trie.root.total

    def has_sequences(self) -> bool:
        """Return whether any learnt symbol started a sequence, or the next one will."""
        trie = self.learner.trie
        return trie.root.get_child(BEGIN_CODE).total > 0 or trie.history.get_recent(1) == BEGIN_CODE

    def get_context(self) -> History:
        frozen_context = self.frozen_context
        return self.learner.trie.history if frozen_context is None else frozen_context

    def get_recent_symbols(self, length: i64) -> tuple[Any, ...]:
        """Return the last `length` symbols of the context, oldest first."""
        context, alphabet = self.get_context(), self.alphabet
        return tuple([alphabet.get_symbol(context.get_recent(lag)) for lag in range(length, 0, -1)])

    def get_history(self, start: i64, stop: i64) -> list[Any]:
        """Return a range of the history as symbols and markers, without their events."""
        symbols = (GAP, BEGIN) + self.alphabet.get_symbols()  # noqa: RUF005
        history = self.learner.trie.history
        return [symbols[i64(code)] for code in history.get_range(start, min(stop, history.size))]

    def has_forecast(self) -> bool:
        return self._forecast is not None

    def forecast(self) -> Mixture:
        forecast = self._forecast
        if forecast is None:
            correction = self.get_correction()
            if correction is None:
                forecast = self.learner.forecast(self.get_context())
            else:
                forecast = correction.get_mixture()
            self._forecast = forecast
        return forecast

    def get_correction(self) -> Correction | None:
        """Return the covariate correction, or None if the current sequence has no events."""
        event_context = self.events.context
        if self._correction is None and event_context is not None:
            self._correction = self.events.covariate_model.correct(
                self.learner.forecast(self.get_context()), event_context, self.alphabet.size
            )
        return self._correction

    def compute_probabilities(self) -> dict[Any, float]:
        symbols = self.alphabet.get_symbols()
        masses = self.forecast().compute_distribution(self.alphabet.size)
        probabilities = self.alphabet.create_dict()
        for index in range(len(masses)):
            probabilities[symbols[index]] = masses[index]
        return probabilities

    def compute_surprise(self, symbol: object) -> float | None:
        """Return the cost of `symbol` in bits, or None for a marker that is not forecast."""
        code = self.alphabet.get_code(symbol)
        if 0 <= code < FIRST_SYMBOL_CODE:
            return None
        return compute_bits(self.forecast().compute_probability(code), code)

    def freeze(self) -> Model:
        return self.with_context(self.get_context(), self.events.context)

    def with_context(self, context: History, event_context: EventContext | None) -> Model:
        """Return a frozen model with what this one has learnt, at another context."""
        events = self.events
        if event_context is not events.context:
            events = events.with_context(event_context)
        suffix = context.get_suffix(self.learner.get_context_length())
        return Model(self.settings, self.alphabet, self.learner, events, None, suffix)

    def get_derived(self, factory: Callable[[Model], T]) -> T:
        """Return `factory(self)`, computed once for all frozen branches of this model.

        The result must depend only on what was learnt, not on the context.
        """
        values = self.learner.derived_values
        if values is None:
            values = self.learner.derived_values = {}
        if factory not in values:
            values[factory] = factory(self)
        return cast(T, values[factory])

    def equals(self, other: Model) -> bool:
        return (
            (self.frozen_context is None) == (other.frozen_context is None)
            and self.learner.trie.history.equals(other.learner.trie.history)
            and self.get_context().equals(other.get_context())
            and self.alphabet.get_symbols() == other.alphabet.get_symbols()
            and self.settings.to_tuple() == other.settings.to_tuple()
            and self.events.equals(other.events)
        )

    def compute_hash(self) -> int:
        log, event_context = self.events.log, self.events.context
        return hash(
            (
                self.learner.trie.history.compute_checksum(),
                self.get_context().compute_checksum(),
                self.alphabet.checksum,
                None if log is None else log.event,
                None if event_context is None else event_context.last_time,
            )
        )


def compute_bits(probability: float, code: i64) -> float:
    """Return the surprise of a symbol. A new one, with a negative code, pays for its identity."""
    if probability <= 0.0:
        return math.inf
    bits = 0.0 if probability >= 1.0 else -math.log(probability) / LN_2
    return bits + NEW_SYMBOL_BITS if code < 0 else bits
