"""Symbols, probabilities, counts and durations as text for people."""

import itertools
from collections.abc import Iterable

from ..records import format_label

MIN_ABBREVIATED_RUN = 5
MIN_VISIBLE_PROBABILITY = 0.0005


def format_symbol(symbol: object) -> str:
    """Return the label of `symbol`, quoted if it is empty or has surrounding whitespace."""
    text = format_label(symbol)
    return text if text and text == text.strip() else repr(text)


def format_sequence(symbols: Iterable[object]) -> str:
    """Join symbols with arrows. A long run of one symbol is written once, with its length."""
    parts = []
    for text, run in itertools.groupby(map(format_symbol, symbols)):
        run_length = len(list(run))
        if run_length >= MIN_ABBREVIATED_RUN:
            parts.append(f"{text} (×{run_length})")
        else:
            parts.extend([text] * run_length)
    return " → ".join(parts)


def format_percent(probability: float) -> str:
    """Format a percentage that is never rounded to exactly 0% or 100%."""
    if 0 < probability < MIN_VISIBLE_PROBABILITY:
        return "<0.1%"
    if 1 - MIN_VISIBLE_PROBABILITY <= probability < 1:
        return ">99.9%"
    return f"{probability:.1%}"


def format_ranking(pairs: Iterable[tuple[object, float]]) -> str:
    """Format `(symbol, probability)` pairs, such as "sun 66.6%, fog 31.7%"."""
    return ", ".join(
        f"{format_symbol(symbol)} {format_percent(probability)}" for symbol, probability in pairs
    )


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular noun, such as "1 case" or "1,200 cases"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
