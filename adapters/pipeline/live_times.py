"""Timestamps of a live source, whose format must be settled before the column ends."""

from collections.abc import Sequence

from ..errors import CellError
from ..formats.options import ReadOptions
from .periods import get_period, parse_log_times, unwrap_times
from .time_formats import create_ambiguity_error, infer_time_formats
from .timestamps import NUMBER_FORMAT, Times, create_time_error, parse_timestamps


class LiveTimeParser:
    """Parses consecutive batches of one column with one format."""

    def __init__(
        self, options: ReadOptions, formats: tuple[str, ...], previous: float | None
    ) -> None:
        self._options = options
        self.formats = formats
        #: The time of the last record.
        self.previous = previous
        self._is_settled = False

    def parse(self, texts: Sequence[str], is_log: bool, reasons: dict[int, str]) -> Times | None:
        """Return the times. Add to `reasons` the index of each record whose time is invalid."""
        if not texts:
            return None
        if not self._is_settled:
            self._settle_format(texts, is_log)
        if is_log:
            times = parse_log_times(texts, self.formats[0], self.previous) if self.formats else None
        else:
            times = self._parse_column(texts, reasons)
        if times:
            self.previous = times.seconds[-1]
        return times

    def _settle_format(self, texts: Sequence[str], is_log: bool) -> None:
        formats = infer_time_formats(texts, self._options, self.formats)
        dates = [name for name in formats if not name.startswith(NUMBER_FORMAT)]
        if len(dates) > 1 and not is_log and not set(dates) <= set(self.formats):
            raise create_ambiguity_error(next(filter(None, texts)), dates[0], dates[1])
        if formats:
            # The schema ranked its formats on a whole column, so its order is kept.
            self.formats = tuple(name for name in self.formats if name in formats) or formats
            self._is_settled = True

    def _parse_column(self, texts: Sequence[str], reasons: dict[int, str]) -> Times:
        if not self._is_settled:
            reasons.update((i, str(create_time_error(text, None))) for i, text in enumerate(texts))
            return Times([self.previous or 0.0] * len(texts), ())
        time_format = self.formats[0]
        try:
            times = parse_timestamps(texts, time_format)
        except CellError:
            for index, text in enumerate(texts):
                try:
                    parse_timestamps([text], time_format)
                except CellError as error:
                    reasons[index] = str(error)
            # The invalid records get a placeholder, and the caller removes them.
            return parse_log_times(texts, time_format, self.previous) or Times(
                [0.0] * len(texts), ()
            )
        period = get_period(time_format)
        if period is None:
            return times
        return times._replace(seconds=unwrap_times(times.seconds, period, self.previous))
