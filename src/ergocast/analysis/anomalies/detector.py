"""A frozen model of normal data, with thresholds that bound its false-alarm rate."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import attrs

from ..._engine.batches import iterate, iterate_symbols
from ..._engine.model import Model
from ..._engine.updates import fold_model
from ...errors import SettingError, validate_proportion
from ...markers import BEGIN, END
from ...state import State, get_model
from .calibration import Calibration, calibrate_profile
from .findings import Findings
from .monitor import Entry, Monitor
from .profile import Profile, create_model, freeze_at_opening, learn_segments
from .segments import Segment, create_segment
from .symbol_monitors import EventMonitor, SequenceMonitor

if TYPE_CHECKING:
    from ...numeric import NumericState

# What a continued stream keeps of the history as its context.
MAX_CONTINUED_LENGTH = 1000


def _is_numeric(state: object) -> bool:
    if isinstance(state, State):
        return False
    from ...numeric import NumericState

    return isinstance(state, NumericState)


def _read_history(state: Any) -> Segment:
    if not _is_numeric(state):
        get_model(state)  # raises for anything that is not a state
    return create_segment(state.history())


@attrs.frozen(slots=False)
class Detector:
    """A state that has learnt normal data, and the thresholds for new data. Use `fit`.

    Only the history of `state` matters, not its rule. Delays and silence need
    the times of its events, which only a blend keeps.
    """

    state: State[Any] | NumericState
    calibration: Calibration = attrs.field()

    @calibration.validator
    def _validate_calibration(self, _: object, calibration: object) -> None:
        if not (isinstance(calibration, Calibration) and calibration.is_fitted):
            raise SettingError("calibration must be that of a detector: use Detector.fit")

    @classmethod
    def fit(
        cls,
        state: State[Any] | NumericState,
        false_alarms: float = 0.01,
        *,
        by_sequence: bool | None = None,
    ) -> Detector:
        """Calibrate a detector by cross-validation on the history of `state`.

        Args:
            state: A symbolic or numeric state that has learnt normal data.
            false_alarms: The upper bound on the share of normal data that is flagged.
                If the history is too short for it, `notices` gives the rate that holds.
            by_sequence: Whether to judge whole sequences. By default, yes if the state has
                learnt sequences, unless they are long-lived keys.

        Returns:
            The detector.

        Raises:
            SettingError: If `false_alarms` is not between 0 and 1, or the state is empty.

        Example:
            >>> import ergocast as ec
            >>> detector = ec.Detector.fit(ec.fold("abc" * 100))
            >>> [(each.position, each.kind) for each in detector.find("abcacabz").anomalies]
            [(7, 'new'), (4, 'order')]
        """
        rate, history = validate_proportion("false_alarms", false_alarms), _read_history(state)
        if not history.list_event_indices():
            raise SettingError("the state has learnt no events: a detector needs normal data")
        if _is_numeric(state):
            from .readings import calibrate_readings

            return cls(state, calibrate_readings(history, rate))
        profile = Profile(history, by_sequence)
        detector = cls(state, calibrate_profile(profile, rate))
        vars(detector)["_profile"] = profile  # fills the cached property
        return detector

    @property
    def threshold(self) -> float:
        """The score in bits above which an event or sequence is an anomaly."""
        return self.calibration.threshold

    @property
    def checks_delays(self) -> bool:
        """Whether the normal data has the times that delays and silence are judged by."""
        return not _is_numeric(self.state) and self._profile.delays.is_timed

    @property
    def notices(self) -> tuple[str, ...]:
        """What the normal data could not support."""
        calibration, notices = self.calibration, []
        unit = "sequences" if calibration.by_sequence else "events"
        if not calibration.repeats_new_symbols:
            notices.append(
                "new symbols are common in the normal data, "
                "so only the first occurrence of each is always reported"
            )
        rate = min(1.0, calibration.supported_rate + calibration.new_symbol_rate)
        if rate > calibration.false_alarms:
            cause = "some have a symbol that no other has"
            if calibration.supported_rate > calibration.false_alarms:
                cause = "the strictest threshold is used"
            notices.append(
                f"{calibration.sample_count:,} {unit} of normal data support a false-alarm rate "
                f"of {100 * rate:.3g}%, not {100 * calibration.false_alarms:g}%: {cause}"
            )
        return tuple(notices)

    @functools.cached_property
    def _profile(self) -> Profile:
        return Profile(_read_history(self.state), self.calibration.by_sequence)

    @functools.cached_property
    def _model(self) -> Model:
        by_sequence = self.calibration.by_sequence
        model = learn_segments(create_model(), self._profile.segments, by_sequence)
        return freeze_at_opening(model, by_sequence)

    def __reduce__(self) -> tuple[Any, ...]:
        return Detector, (self.state, self.calibration)

    def create_monitor(self, *, continues: bool = False) -> Monitor:
        """Return a new cursor over keyed events, on which `find` and the adapters are built."""
        if _is_numeric(self.state):
            from .readings import ReadingMonitor

            return ReadingMonitor(self.state, self.calibration, continues)
        monitor_type = SequenceMonitor if self.calibration.by_sequence else EventMonitor
        monitor = monitor_type(self._profile, self._model, self.calibration)
        if continues and (entries := _list_open_entries(_read_history(self.state))):
            monitor.restore_track(None, entries)
        return monitor

    def find(self, symbols: Iterable[Any], *, continues: bool = False) -> Findings:
        """Judge new data. Nothing is learnt from it, so a repeated anomaly is reported again.

        Args:
            symbols: Symbols or readings, markers and `Event`s. Sequences follow each other.
            continues: Whether the data continues from the last event of `state`.

        Returns:
            The anomalies, and the score of every event or sequence.

        Raises:
            SymbolError: If an item cannot be a symbol or reading.
        """
        if _is_numeric(self.state):
            stream = create_segment(iterate(symbols))
        else:
            stream = create_segment(iterate_symbols(symbols, self._model))
            fold_model(self._model, stream.symbols)  # raises for an invalid symbol
        monitor, end_time = self.create_monitor(continues=continues), stream.get_max_time()
        # Sequences that follow each other are not in time order, so no clock runs across them.
        has_clock = not monitor.by_sequence and not any(each is BEGIN for each in stream.symbols)
        for position, (symbol, time) in enumerate(zip(stream.symbols, stream.times, strict=True)):
            if symbol is BEGIN:
                _release_open_sequence(monitor, end_time)
            monitor.read_item(None, symbol, time, position, None, time if has_clock else None)
        _release_open_sequence(monitor, end_time)
        return monitor.get_findings()


def _release_open_sequence(monitor: Monitor, end_time: float | None) -> None:
    """Release the current sequence, as idle if the data continues long after its last event."""
    track = monitor.tracks.get(None)
    if track is not None and end_time is not None:
        last_time = Segment(track.symbols, track.times, 0).get_last_time()
        if last_time is not None:
            monitor.set_active_time(track, last_time)
            monitor.release_idle(end_time)
    monitor.release_all()


def _list_open_entries(history: Segment) -> list[Entry]:
    """Return the symbols after the last boundary of `history`, without times, at position 0."""
    entries: list[Entry] = []
    for symbol in reversed(history.symbols[-MAX_CONTINUED_LENGTH:]):
        if symbol is BEGIN or symbol is END:
            break
        entries.append(Entry(symbol, None, 0, None))
    return entries[::-1]
