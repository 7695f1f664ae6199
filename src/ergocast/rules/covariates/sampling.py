"""A systematic sample of a stream: deterministic, bounded, and spread over its whole length."""

from typing import Any

from mypy_extensions import i64


def is_sampled(index: i64, capacity: i64) -> bool:
    """Return whether the stream's item at `index` enters a sample of at most `capacity` items."""
    stride: i64 = 1
    while index >= stride * capacity:
        stride *= 2
    return index & stride - 1 == 0


def extend_sample(sample: tuple[Any, ...], item: object, capacity: i64) -> tuple[Any, ...]:
    """Return the sample with `item`. A full sample first drops every other item."""
    return (*(sample[::2] if len(sample) >= capacity else sample), item)
