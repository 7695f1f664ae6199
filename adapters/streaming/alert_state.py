"""An immutable copy of a monitor's progress, and its section in a checkpoint."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import attrs
import msgspec
from pyrsistent import pmap

import ergocast as ec
from ergocast.analysis.anomalies.monitor import Entry, Monitor, TrackSnapshot
from ergocast.serialization.items import ItemList, decode_items, encode_items

if TYPE_CHECKING:
    from pyrsistent.typing import PMap

MONITOR_SECTION = "monitor"


@attrs.frozen(kw_only=True)
class Counters:
    """How far the input has been read."""

    item_count: int = 0
    score_count: int = 0
    rotation_count: int = 0
    line_number: int = 0
    #: The time of the latest event, or the running time if events have none.
    clock: float = 0.0
    is_timed: bool = False


@attrs.frozen(kw_only=True)
class MonitorState:
    """What a restart needs: the open keys, and the new symbols that were already reported."""

    counters: Counters = Counters()
    tracks: PMap[Any, TrackSnapshot] = attrs.field(factory=pmap)
    reported_symbols: tuple[Any, ...] = ()

    def with_changes(self, monitor: Monitor, keys: Iterable[Any]) -> MonitorState:
        """Return the state with the present tracks of `keys`, and without the released ones."""
        evolver = self.tracks.evolver()
        for key in {*keys, *monitor.released_keys}:
            if key in monitor.tracks:
                evolver.set(key, monitor.tracks[key].create_snapshot())
            elif key in self.tracks:
                evolver.remove(key)
        reported = self.reported_symbols
        if len(reported) != len(monitor.reported_symbols):
            reported = tuple(monitor.reported_symbols)
        return attrs.evolve(self, tracks=evolver.persistent(), reported_symbols=reported)


class _SavedTrack(msgspec.Struct, array_like=True):
    key: str | None
    number: int
    active_time: float
    #: For each item: its time, its position, and its rotation count, line and record.
    rows: list[tuple[float | None, int, tuple[int, int, bytes | None] | None]]


class _SavedMonitor(msgspec.Struct):
    counters: Counters
    tracks: list[_SavedTrack]
    #: The symbols of all tracks, and then the reported symbols.
    symbols: ItemList


def _encode_origin(origin: Any) -> Any:
    # A record may hold lone surrogates, which MessagePack strings cannot.
    return origin and (*origin[:2], origin[2] and origin[2].encode(errors="surrogatepass"))


def _decode_origin(origin: Any) -> Any:
    return origin and (*origin[:2], origin[2] and origin[2].decode(errors="surrogatepass"))


def encode_monitor_state(state: MonitorState) -> bytes:
    """Return the content of `MONITOR_SECTION`."""
    tracks = [(key, track, track.list_entries()) for key, track in state.tracks.items()]
    tracks.sort(key=lambda each: each[2][-1].position if each[2] else math.inf)
    saved_tracks = [
        _SavedTrack(
            key,
            track.number,
            track.active_time,
            [(entry.time, entry.position, _encode_origin(entry.origin)) for entry in entries],
        )
        for key, track, entries in tracks
    ]
    symbols = [entry.symbol for _, _, entries in tracks for entry in entries]
    items = encode_items([*symbols, *state.reported_symbols])
    return msgspec.msgpack.encode(_SavedMonitor(state.counters, saved_tracks, items))


def restore_monitor(monitor: Monitor, data: bytes) -> Counters:
    """Give a new `monitor` the keys in the content of `MONITOR_SECTION`."""
    try:
        saved = msgspec.msgpack.decode(data, type=_SavedMonitor)
        symbols = iter(decode_items(saved.symbols))
        for saved_track in saved.tracks:
            entries = [
                Entry(next(symbols), time, position, _decode_origin(origin))
                for time, position, origin in saved_track.rows
            ]
            track = monitor.restore_track(saved_track.key, entries)
            track.number = saved_track.number
            monitor.set_active_time(track, saved_track.active_time)
    except (msgspec.DecodeError, ValueError, LookupError, StopIteration) as error:
        raise ec.FormatError(f"the open keys in the checkpoint are corrupt: {error}") from None
    monitor.reported_symbols.update(dict.fromkeys(symbols))
    monitor.score_count = saved.counters.score_count
    return saved.counters
