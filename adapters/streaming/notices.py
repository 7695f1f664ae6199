"""Reporting skipped records without flooding the log."""

import logging
import math
from collections.abc import Callable

from ..pipeline import BadRecord, EventBatch
from ..records import escape_controls

NoticeHandler = Callable[[str], None]

MAX_CONSECUTIVE_REPORTS = 10


def log_notice(text: str) -> None:
    """The default `on_notice`: a warning of the logger "ergocast"."""
    logging.getLogger("ergocast").warning("%s", escape_controls(text))


def is_report_due(count: int) -> bool:
    """Return whether to report occurrence number `count`: the first few, then powers of two."""
    return count <= MAX_CONSECUTIVE_REPORTS or count.bit_count() == 1


class Reporter:
    """Passes on the notices of one run, and counts its bad records."""

    def __init__(self, name: str, on_notice: NoticeHandler, earlier_count: int) -> None:
        self._name, self._on_notice, self._earlier_count = name, on_notice, earlier_count
        self._count = 0
        self._first_record: BadRecord | None = None
        self._has_events = False
        self._last_time: float | None = -math.inf  # None once a decrease is reported

    @property
    def total_count(self) -> int:
        """The bad records of this run and of the earlier runs of its checkpoint."""
        return self._earlier_count + self._count

    def report_batch(self, batch: EventBatch) -> None:
        """Report the notices and bad records of `batch`."""
        self._has_events = self._has_events or bool(batch)
        if batch.times and not batch.keys and self._last_time is not None:
            self._check_time_order([self._last_time, *batch.times])
        for notice in batch.notices:
            self._on_notice(notice)
        for record in batch.bad_records:
            self.report_bad_record(record)

    def _check_time_order(self, times: list[float]) -> None:
        self._last_time = times[-1]
        if times != sorted(times):
            self._last_time = None
            self._on_notice(f"{self._name}: times go backwards, but a stream is not sorted by time")

    def report_bad_record(self, record: BadRecord) -> None:
        """Count a skipped record."""
        self._count += 1
        self._first_record = self._first_record or record
        if is_report_due(self._count):
            self._on_notice(f"skipped {record} (bad record {self.total_count:,})")

    def check_any_valid(self, is_resumed: bool) -> None:
        """Raise the first bad record if the whole input had no other kind."""
        if self._first_record and not (self._has_events or is_resumed):
            raise self._first_record.to_error()

    def report_total(self) -> None:
        """Report the count at the end of the run."""
        if self._count:
            noun = "record" if self._count == 1 else "records"
            self._on_notice(
                f"{self._name}: skipped {self._count:,} bad {noun}; `strict` makes one an error"
            )
