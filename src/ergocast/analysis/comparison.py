"""Rules side by side with baselines, on the same data."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import attrs

from ..errors import SettingError, validate_integer
from ..events import Event, get_symbol
from ..markers import BEGIN, GAP
from ..rules.base import Rule
from ..rules.registry import RULES, resolve_rule
from ..state import State
from ..transitions import fold, start
from .scoring import Score
from .time_order import compute_time_order, plan_blocks, score_blocks

if TYPE_CHECKING:
    from concurrent.futures import Executor

BASELINES = ("frequency", "repeat", "markov")
#: To be recommended, a rule must make the data about 1,000 times likelier than every baseline.
MARGIN_BITS = 10


@attrs.frozen
class Comparison:
    """The result of `compare_rules`.

    Attributes:
        scores: The `Score` of each rule and then of each baseline, by name.
        alphabet: The symbols that were declared to all of them.
        initial_states: The state that each began to score in, after learning the history.
    """

    scores: Mapping[str, Score[Any]]
    alphabet: tuple[Any, ...] = attrs.field(repr=False)
    initial_states: Mapping[str, State[Any]] = attrs.field(repr=False)

    @property
    def best_baseline(self) -> str:
        """The name of the baseline with the lowest log-loss."""
        return min(BASELINES, key=lambda name: self.scores[name].bits)

    @property
    def best(self) -> str:
        """The name with the lowest log-loss; a baseline's, unless a rule saves `MARGIN_BITS`."""
        name = min(self.scores, key=lambda name: self.scores[name].bits)
        saved_bits = self.scores[self.best_baseline].bits - self.scores[name].bits
        return name if saved_bits * self.scores[name].count >= MARGIN_BITS else self.best_baseline

    @property
    def gain(self) -> float:
        """The share of the best baseline's log-loss that `best` saves."""
        if self.best in BASELINES:
            return 0.0
        return 1 - self.scores[self.best].bits / self.scores[self.best_baseline].bits


def compare_rules(
    symbols: Iterable[Any],
    rules: Iterable[str] | Mapping[str, Rule] = (),
    *,
    history: Iterable[Any] = (),
    warm_up_count: int = 0,
    alphabet: Iterable[Any] = (),
    window: int | None = None,
    time_order: Sequence[int] | None = None,
    executor: "Executor | None" = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Comparison:
    """Score rules and the three baselines. Each symbol is forecast before it is learnt.

    Every rule is told which symbols occur. Only the blend sees times and covariates. Sequences
    that overlap in time are scored in time order, so no forecast uses a later event.

    Args:
        symbols: Symbols, markers and events, or a `Dataset`.
        rules: Names from `RULES`, or a mapping from names to rules. The default is all of `RULES`.
        history: Items that every rule learns first, without being scored.
        warm_up_count: How many of the earliest `symbols` are learnt without being scored.
        alphabet: Symbols to declare besides those that occur.
        window: The window of every state.
        time_order: The indices of `symbols` in time order. The default is `symbols.time_order`
            for a `Dataset`, and otherwise follows the times of the events in sequences.
        executor: Scores the other rules while this process scores the blend.
        progress: Called with a task's name, the count of items done and their total.

    Returns:
        The scores, and which rule to use.

    Raises:
        SettingError: A rule is unknown, or there is no symbol to score.

    Example:
        >>> comparison = compare_rules("aabb" * 50, ["forward"])
        >>> list(comparison.scores), comparison.best
        (['forward', 'frequency', 'repeat', 'markov'], 'forward')
    """
    items, history_items = list(getattr(symbols, "events", symbols)), list(history)
    plain_symbols, plain_history = _strip_events(items), _strip_events(history_items)
    occurring = _list_alphabet(plain_symbols)
    if not occurring or validate_integer("warm_up_count", warm_up_count, 0) >= len(items):
        raise SettingError("there is no symbol to score")
    if time_order is None:
        time_order = getattr(symbols, "time_order", None)
    if time_order is None and plain_symbols is not items and plain_symbols[0] is BEGIN:
        time_order = compute_time_order(items)
    declared = _list_alphabet(chain(alphabet, plain_history, occurring))
    plan = plan_blocks(items, time_order, warm_up_count)
    states, futures = {}, {}
    for name, rule in _resolve_rules(rules).items():
        state = start(declared, rule=rule, window=window)
        states[name] = fold(history_items if rule.uses_events else plain_history, state)
        if executor is not None and not rule.uses_events:
            futures[name] = executor.submit(score_blocks, plain_symbols, states[name], plan)
    scores = {}
    for name in [name for name in states if name not in futures]:
        stream = items if states[name].rule.uses_events else plain_symbols
        report = functools.partial(progress, f"Scoring {name}") if progress else None
        scores[name] = score_blocks(stream, states[name], plan, report)
    for done_count, (name, future) in enumerate(futures.items()):
        if progress:
            progress("Scoring the other rules", done_count, len(futures))
        scores[name] = future.result()
    return Comparison({name: scores[name] for name in states}, declared, states)


def _strip_events(items: list[Any]) -> list[Any]:
    return list(map(get_symbol, items)) if Event in set(map(type, items)) else items


def _list_alphabet(symbols: Iterable[Any]) -> tuple[Any, ...]:
    """Return the distinct symbols that can be forecast, in order of first occurrence."""
    return tuple(symbol for symbol in dict.fromkeys(symbols) if symbol not in (GAP, BEGIN))


def _resolve_rules(rules: Iterable[str] | Mapping[str, Rule]) -> dict[str, Rule]:
    if isinstance(rules, str):
        raise SettingError(f"`rules` must be a list of names, not the string {rules!r}")
    named = (
        dict(rules) if isinstance(rules, Mapping) else {name: resolve_rule(name) for name in rules}
    )
    return (named or dict(RULES)) | {name: RULES[name] for name in BASELINES}
