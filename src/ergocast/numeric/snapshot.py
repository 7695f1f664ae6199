"""A numeric state as bytes: its settings, history and clock, and the context of a frozen state.

Decoding replays the history, so it takes time in proportion to the size of the data.
"""

import math
import struct
from collections.abc import Sequence

import msgspec

from ._clock import HOURS_PER_WEEK, RECENT_INTERVAL_COUNT, Clock
from ._packing import unpack_context
from ._readings import decode_reading
from .state import NumericState, get_model
from .transitions import fold, start

_FLOAT = struct.Struct("<d")


class _Snapshot(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    window: int | None
    history: bytes  # little-endian doubles: NaN is a missing reading, infinity a break
    context: bytes | None  # little-endian doubles; None unless the state is frozen
    clock: Clock | None = None


def encode_state(state: NumericState) -> bytes:
    """Serialize `state`. Equal states give equal bytes."""
    model = get_model(state)
    context = _pack_floats(model.pack_context()) if model.frozen else None
    snapshot = _Snapshot(model.window, _pack_floats(model.pack_history()), context, model.clock)
    return msgspec.msgpack.encode(snapshot)


def decode_state(data: bytes) -> NumericState:
    """Invert `encode_state`.

    Raises:
        ValueError: `data` is not a serialized numeric state.
    """
    try:
        snapshot = msgspec.msgpack.decode(data, type=_Snapshot)
        history = _unpack_floats(snapshot.history)
        context = None if snapshot.context is None else _unpack_floats(snapshot.context)
    except (msgspec.DecodeError, struct.error) as error:
        raise ValueError(f"invalid numeric state: {error}") from None
    if snapshot.clock is not None and not _is_valid_clock(snapshot.clock):
        raise ValueError("invalid numeric state: its clock is out of range")
    state = fold(map(decode_reading, history), start(window=snapshot.window))
    model = get_model(state)._replace(clock=snapshot.clock)
    if context is not None:
        model = model.freeze()._replace(forecaster=unpack_context(model.forecaster, context))
    return NumericState(model)


def _is_valid_clock(clock: Clock) -> bool:
    return (
        math.isfinite(clock.first_time)
        and math.isfinite(clock.last_time)
        and all(number >= 0 for number in (clock.step_count, clock.absent_budget, *clock.intervals))
        and len(clock.intervals) <= RECENT_INTERVAL_COUNT
        and len(clock.active_hours) == HOURS_PER_WEEK
    )


def _pack_floats(values: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(values)}d", *values)


def _unpack_floats(packed: bytes) -> list[float]:
    return [value for (value,) in _FLOAT.iter_unpack(packed)]
