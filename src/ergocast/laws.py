"""The laws that every rule obeys, as checks that you can run on a rule of your own.

Each law takes an empty state and a list of items over `SYMBOLS`, and raises
`AssertionError` if it is violated. `check_rule` runs all of them on seeded examples.
"""

import functools
import math
import random
from collections.abc import Callable
from typing import Any

from .analysis.scoring import score
from .estimate import Estimate
from .events import Event, get_symbol
from .markers import BEGIN, END, GAP
from .rules.base import Rule
from .rules.forward.settings import Forward
from .rules.registry import resolve_rule
from .serialization.format import dumps, loads
from .state import State
from .transitions import fold, freeze, merge, scan, start, step, update

__all__ = ["LAWS", "SYMBOLS", "check_rule", "generate_items"]

#: The declared alphabet of the examples. The last symbol never occurs.
SYMBOLS = ("a", "b", "c", END, "unused")
TOLERANCE = 1e-9


def check_probabilities(empty: State[Any], items: list[Any]) -> None:
    """Probabilities are non-negative, sum to 1, and are the same however they are read."""
    for estimate in [empty.estimate, *scan(items, empty)]:
        probabilities = [*estimate.values(), estimate.unseen]
        is_unsmoothed = isinstance(empty.rule, Forward) and not empty.rule.smooth
        if not (is_unsmoothed and estimate.order == 0):
            total = math.fsum(probabilities)
            _require(abs(total - 1) < TOLERANCE, f"the probabilities sum to {total}")
        _require(min(probabilities) >= 0, f"{estimate!r} has a negative probability")
        by_lookup = {symbol: estimate[symbol] for symbol in estimate}
        _require(estimate.to_dict() == by_lookup, "to_dict differs from look-ups")


def check_equivalent_paths(empty: State[Any], items: list[Any]) -> None:
    """`fold`, `update`, `step`, `score` and `loads` give equal states, with identical forecasts."""
    past, future = _split_items(items)
    states = {
        "fold": fold(past, empty),
        "update": functools.reduce(update, past, empty),
        "step": functools.reduce(lambda state, item: step(state, item)[0], past, empty),
        "score": score(past, empty).state,
    }
    states["history"] = fold(states["fold"].history(), empty)
    if empty.rule.kind:
        states["loads"] = loads(dumps(states["step"]))
    for name, state in states.items():
        _require_equivalent(state, states["fold"], future, f"{name} differs from fold")


def check_frozen_states(empty: State[Any], items: list[Any]) -> None:
    """A frozen state learns nothing, and every way to move it gives the same result."""
    past, future = _split_items(items)
    learnt = fold(past, empty)
    frozen = fold(future, freeze(learnt))
    _require(list(frozen.history()) == list(learnt.history()), "a frozen state has learnt")
    stepped = functools.reduce(update, future, freeze(learnt))
    _require_equivalent(stepped, frozen, past, "update differs from fold on a frozen state")
    if empty.rule.kind:
        _require_equivalent(loads(dumps(frozen)), frozen, past, "loads changes a frozen state")


def check_immutability(empty: State[Any], items: list[Any]) -> None:
    """No branch changes the state that it came from."""
    past, future = _split_items(items)
    parent = fold(past, empty)
    fold(future, parent), score(future, parent), list(scan(future, parent))
    _require_equivalent(parent, fold(past, empty), future, "a branch has changed its parent")


def check_merge(empty: State[Any], items: list[Any]) -> None:
    """Merging equals reading one history, a gap and the other."""
    first_items, second_items = _split_items(items)
    second = fold(second_items, empty)
    expected = fold([*first_items, GAP, *second.history()], empty)
    merged = merge(fold(first_items, empty), second)
    _require_equivalent(merged, expected, first_items, "merge differs from fold")


def check_causality(empty: State[Any], items: list[Any]) -> None:
    """A symbol is scored by the forecast before it, whatever its own time and covariates."""
    state, surprises = empty, []
    for item in items:
        bare_surprise = step(state, get_symbol(item))[1].surprise
        state, estimate = step(state, item)
        _require(estimate.surprise == bare_surprise, f"{item!r} changes its own forecast")
        if estimate.surprise is not None:
            surprises.append(estimate.surprise)
    if surprises:
        bits, mean = score(items, empty).bits, math.fsum(surprises) / len(surprises)
        _require(math.isclose(bits, mean), f"score gives {bits} bits, and the steps {mean}")


LAWS: tuple[Callable[[State[Any], list[Any]], None], ...] = (
    check_probabilities,
    check_equivalent_paths,
    check_frozen_states,
    check_immutability,
    check_merge,
    check_causality,
)


def check_rule(rule: str | Rule, *, seed: int = 0, example_count: int = 12) -> None:
    """Run every law on a rule, with open and declared alphabets, and with and without a window.

    Args:
        rule: The rule, or its name.
        seed: Selects the examples.
        example_count: The number of examples for each law.

    Raises:
        AssertionError: If a law is violated. Its notes give the law and the example.

    Example:
        >>> check_rule("markov", example_count=2)
    """
    rule, generator = resolve_rule(rule), random.Random(seed)
    for index in range(example_count):
        empty = start(SYMBOLS if index % 2 else None, rule=rule, window=(None, None, 9)[index % 3])
        items = generate_items(generator, rule.uses_events)
        for law in LAWS:
            try:
                law(empty, items)
            except AssertionError as error:
                error.add_note(f"in {law.__name__}, from {empty!r}, with the items {items!r}")
                raise


def generate_items(generator: random.Random, with_covariates: bool) -> list[Any]:
    """Return a random stream of symbols, markers and events with repeated patterns."""
    pattern = generator.choices([*"aaaabbbcc", END, GAP, BEGIN], k=generator.randint(1, 6))
    event_rate, time = generator.choice([0, 0.3, 1]), 0.0
    items: list[Any] = []
    for index in range(generator.randint(0, 90)):
        is_noise = generator.random() < 0.2
        item = generator.choice([*"abc", END, GAP]) if is_noise else pattern[index % len(pattern)]
        time += generator.expovariate(1 / 3600)
        if generator.random() < event_rate:
            covariates = {"team": generator.choice(["x", "y", None]), "size": index % 7}
            item = Event(item, time=time, covariates=covariates if with_covariates else None)
        items.append(item)
    return items


def _split_items(items: list[Any]) -> tuple[list[Any], list[Any]]:
    return items[: 2 * len(items) // 3], items[2 * len(items) // 3 :]


def _describe_estimate(estimate: Estimate[Any]) -> tuple[Any, ...]:
    return estimate.to_dict(), estimate.unseen, estimate.context, estimate.occurrences


def _require_equivalent(
    state: State[Any], expected: State[Any], future: list[Any], message: str
) -> None:
    _require(state == expected and hash(state) == hash(expected), message)
    actual_forecasts, expected_forecasts = (
        list(map(_describe_estimate, [each.estimate, *scan(future, each)]))
        for each in (state, expected)
    )
    _require(actual_forecasts == expected_forecasts, f"{message} in its forecasts")


def _require(condition: bool, message: str) -> None:
    if not condition:  # not `assert`, which `python -O` removes
        raise AssertionError(message)
