"""The most anomalous share of some data, when there is no normal data to compare with.

Order is judged by what came before. Counts and delays are judged by all the other data.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from ..._engine.batches import iterate
from ..._engine.model import Model
from ..._engine.updates import fold_model, step_model
from ...errors import validate_integer, validate_proportion
from .calibration import (
    MIN_COUNTS_THRESHOLD,
    MIN_DELAY_THRESHOLD,
    MIN_EVENT_THRESHOLD,
    MIN_SEQUENCE_THRESHOLD,
    Calibration,
)
from .delays import compute_delay
from .explanation import (
    explain_delay,
    explain_delay_or_counts,
    explain_order,
    explain_sequence_order,
    explain_silence,
)
from .findings import Anomaly, Findings
from .order import CONTEXT_DEPTH
from .prequential import LAG_SHIFT, PrequentialScores
from .profile import Profile, SequenceScores, create_model, freeze_at_opening, learn_segments
from .segments import Segment, create_segment

TIE_OFFSET = 1e-9


def find_anomalies(
    symbols: Iterable[Any],
    share: float = 0.01,
    *,
    warm_up: int = 0,
    by_sequence: bool | None = None,
    numeric: bool = False,
) -> Findings:
    """Find at most `share` of the events or sequences that the rest explains least.

    Args:
        symbols: Symbols or readings, markers and `Event`s.
        share: The upper bound on the share that is flagged, rounded up to a whole count.
        warm_up: How many items at the start are only learnt.
        by_sequence: Whether to judge whole sequences. By default, yes if the data has
            `BEGIN` or `END`, unless the sequences are long-lived keys.
        numeric: Whether the items are numeric readings, which are judged one by one.

    Returns:
        The anomalies, and the score of every event or sequence.

    Raises:
        SettingError: If `share` is not between 0 and 1, or `warm_up` is negative.
        SymbolError: If an item cannot be a symbol or reading.

    Example:
        >>> findings = find_anomalies("abc" * 40 + "abb" + "cab" * 9)
        >>> findings.anomalies[0].position, findings.anomalies[0].reason
        (122, 'followed this context 0 of 40 times')
    """
    stream = create_segment(iterate(symbols))
    return rank_stream(stream, share, warm_up=warm_up, by_sequence=by_sequence, numeric=numeric)


def rank_stream(
    stream: Segment,
    share: float,
    *,
    warm_up: int,
    by_sequence: bool | None,
    numeric: bool,
    is_keyed: bool = False,
) -> Findings:
    """`find_anomalies` for data that is already in columns. Keys share no numeric forecaster."""
    selection = _Selection(
        validate_proportion("share", share), validate_integer("warm_up", warm_up, 0)
    )
    if numeric:
        return _rank_readings(stream, selection, is_keyed)
    fold_model(create_model().freeze(), stream.symbols)  # raises for an invalid symbol
    profile = Profile(stream, by_sequence)
    return (_rank_sequences if profile.by_sequence else _rank_events)(profile, selection)


@attrs.frozen
class _Selection:
    share: float
    warm_up: int

    def mask_scores(self, scores: list[float], positions: Sequence[int]) -> list[float]:
        """Set the scores in the warm-up to 0."""
        if not self.warm_up:
            return scores
        pairs = zip(scores, positions, strict=True)
        return [score if position >= self.warm_up else 0.0 for score, position in pairs]

    def count_allowed(self, positions: Sequence[int]) -> int:
        """Return how many of the events or sequences at `positions` may be flagged."""
        skipped_count = sum(each < self.warm_up for each in positions[: self.warm_up])
        return math.ceil(self.share * (len(positions) - skipped_count))

    def find_threshold(
        self, scores: Sequence[float], positions: Sequence[int], minimum: float
    ) -> float:
        """Return the highest score outside the share, or just less if it ties with one inside."""
        count = self.count_allowed(positions)
        candidates = sorted([score for score in scores if score > minimum], reverse=True)
        if len(candidates) <= count:
            return minimum
        threshold = candidates[count]
        return (
            max(minimum, threshold - TIE_OFFSET) if threshold in candidates[:count] else threshold
        )

    def list_flagged(
        self, scores: Sequence[float], positions: Sequence[int], threshold: float
    ) -> list[int]:
        """Return the indices of the share above `threshold`. Of equal scores, the first wins."""
        numbers = [number for number, score in enumerate(scores) if score > threshold]
        return sorted(numbers, key=lambda number: -scores[number])[: self.count_allowed(positions)]

    def combine_checks(
        self, checks: Sequence[list[float]], positions: Sequence[int], min_threshold: float
    ) -> tuple[Calibration, list[float], float]:
        """Shift the order, counts and delay scores by their own quantiles, and combine them."""
        orders, counts, delays = (self.mask_scores(scores, positions) for scores in checks)
        calibration = Calibration(
            false_alarms=self.share,
            threshold=self.find_threshold(orders, positions, min_threshold),
            counts_threshold=self.find_threshold(counts, positions, MIN_COUNTS_THRESHOLD),
            delay_threshold=self.find_threshold(delays, positions, MIN_DELAY_THRESHOLD),
        )
        if not (any(counts) or any(delays)):
            return calibration, orders, calibration.threshold
        scores = [
            calibration.combine_scores(order, count, delay) if count or delay else order
            for order, count, delay in zip(orders, counts, delays, strict=True)
        ]
        return calibration, scores, self.find_threshold(scores, positions, calibration.threshold)


def _fill_times(times: Iterable[float | None]) -> list[float]:
    return [math.nan if time is None else time for time in times]


def _rank_events(profile: Profile, selection: _Selection) -> Findings:
    (stream,) = profile.segments
    symbols, times, positions = stream.symbols, stream.times, stream.list_event_indices()
    prequential = PrequentialScores(create_model(), symbols)
    orders, opened = prequential.scores, freeze_at_opening(prequential.model, False)
    delays, silences = profile.delays.score_delays(stream, True), _score_silences(profile)
    for position, silence in silences.items():
        delays[position] = max(delays[position], silence)
    checks = _gather(orders, positions), [0.0] * len(positions), _gather(delays, positions)
    _, scores, threshold = selection.combine_checks(checks, positions, MIN_EVENT_THRESHOLD)
    anomalies = []
    for number in selection.list_flagged(scores, positions, threshold):
        position = positions[number]
        symbol, time = symbols[position], times[position]
        # What was expected comes from the whole data, since earlier tries are not kept.
        model = fold_model(opened, symbols[max(0, position - CONTEXT_DEPTH) : position])
        if position in silences:
            silence = compute_delay(time, profile.end_time)
            anomaly = explain_silence(step_model(model, symbol), symbol, silence)
        elif orders[position] >= scores[number]:
            anomaly = explain_order(model, symbol, prequential.get_evidence(position))
        else:
            pair, delay = (symbols[position - 1], symbol), compute_delay(times[position - 1], time)
            anomaly = explain_delay(profile.delays, pair, delay, orders[position], True)
        anomalies.append(_locate_anomaly(anomaly, number, scores[number], stream, position))
    return Findings(anomalies, threshold, scores, False, _fill_times(_gather(times, positions)))


def _gather(column: list[Any], positions: Sequence[int]) -> list[Any]:
    return column if len(column) == len(positions) else [column[index] for index in positions]


def _score_silences(profile: Profile) -> dict[int, float]:
    """Map the last position of each key that falls silent to a score like that of a delay."""
    timeout = profile.delays.compute_timeout() or math.inf
    return {
        sequence.start + len(sequence.symbols) - 1: 1 + math.log2(silence / timeout)
        for sequence in profile.sequences
        if (silence := profile.measure_silence(sequence)) > timeout
    }


@attrs.frozen
class _Case:
    """A sequence to rank. If it went idle, `silence` is for how many seconds."""

    sequence: Segment
    is_whole: bool
    silence: float | None


def _list_cases(profile: Profile) -> list[_Case]:
    cases, timeout = [], profile.compute_idle_timeout() or math.inf
    for sequence in profile.sequences:
        silence = profile.measure_silence(sequence)
        is_idle = silence > timeout
        normalized = profile.normalize_end(sequence, is_idle)
        cases.append(
            _Case(normalized, is_idle or sequence.is_ended(), silence if is_idle else None)
        )
    return cases


def _score_cases(
    profile: Profile, cases: list[_Case], selection: _Selection
) -> tuple[list[SequenceScores], dict[int, tuple[int, Anomaly]], Model]:
    """Score each case by the earlier ones. The trie may lag, except for the top share so far.

    Also return the explanations of those top cases, since their tries are not kept, and the
    last trie.
    """
    rows, explanations = [], {}
    model, learnt_count = create_model(), 0
    opened = freeze_at_opening(model, True)
    cache: dict[Any, Any] = {}
    top_scores = [MIN_SEQUENCE_THRESHOLD] * (1 + math.ceil(selection.share * len(cases)))  # a heap
    for number, case in enumerate(cases):
        sequence = case.sequence
        row = profile.score_sequence(opened, sequence, case.is_whole, True, cache)
        max_lag = 0 if row.order > top_scores[0] else number >> LAG_SHIFT
        if number - learnt_count > max_lag:
            model = learn_segments(model, profile.sequences[learnt_count:number], True)
            opened, learnt_count, cache = freeze_at_opening(model, True), number, {}
            row = profile.score_sequence(opened, sequence, case.is_whole, True, cache)
        rows.append(row)
        if row.order > top_scores[0] and sequence.start + row.order_index >= selection.warm_up:
            heapq.heapreplace(top_scores, row.order)
            explanations[number] = explain_sequence_order(
                opened, sequence.symbols, row.order_index, case.silence
            )
    return rows, explanations, opened


def _rank_sequences(profile: Profile, selection: _Selection) -> Findings:
    given, cases = profile.sequences, _list_cases(profile)
    rows, explanations, model = _score_cases(profile, cases, selection)
    positions = [each.start + row.order_index for each, row in zip(given, rows, strict=True)]
    checks = [row.order for row in rows], [row.counts for row in rows], [row.delay for row in rows]
    calibration, scores, threshold = selection.combine_checks(
        checks, positions, MIN_SEQUENCE_THRESHOLD
    )
    anomalies = []
    for number in selection.list_flagged(scores, positions, threshold):
        case, row = cases[number], rows[number]
        if row.order > calibration.threshold and number in explanations:
            index, anomaly = explanations[number]
        else:
            index, anomaly = explain_delay_or_counts(
                profile, calibration, model, case.sequence, row, case.is_whole, is_held_out=True
            )
        anomalies.append(_locate_anomaly(anomaly, number, scores[number], given[number], index))
    times = _fill_times(sequence.get_last_time() for sequence in given)
    return Findings(anomalies, threshold, scores, True, times)


def _rank_readings(stream: Segment, selection: _Selection, is_keyed: bool) -> Findings:
    from .readings import explain_reading, score_segment

    columns, positions = score_segment(stream, independent=is_keyed), stream.list_event_indices()
    surprises = _gather(columns.surprise.tolist(), positions)
    scores = selection.mask_scores([0.0 if math.isnan(x) else x for x in surprises], positions)
    threshold = selection.find_threshold(scores, positions, MIN_EVENT_THRESHOLD)
    anomalies = []
    for number in selection.list_flagged(scores, positions, threshold):
        position, score = positions[number], scores[number]
        interval = float(columns.lower[position]), float(columns.upper[position])
        anomaly = explain_reading(stream.symbols[position], score, *interval)
        anomalies.append(_locate_anomaly(anomaly, number, score, stream, position))
    times = _fill_times(stream.times[position] for position in positions)
    return Findings(anomalies, threshold, scores, False, times)


def _locate_anomaly(
    anomaly: Anomaly, number: int, score: float, segment: Segment, index: int
) -> Anomaly:
    position, time = segment.start + index, segment.times[index]
    return anomaly._replace(number=number, position=position, score=score, time=time)
