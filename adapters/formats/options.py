"""The options that control how input is read."""

import os
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal, get_args

import attrs

import ergocast as ec

from ..errors import format_value

Format = Literal[
    "csv", "jsonl", "json", "xes", "parquet", "excel", "zeek", "fasta", "fastq", "log", "text"
]
Split = Literal["lines", "words", "chars", "bytes"]
FORMATS: tuple[str, ...] = get_args(Format)
SPLITS: tuple[str, ...] = get_args(Split)
FORMATS_WITHOUT_COLUMNS = ("fasta", "fastq", "log", "text")

ColumnNames = str | tuple[str, ...] | None


def _convert_texts(values: str | Iterable[object] | None) -> tuple[str, ...]:
    if values is None:
        return ()
    if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
        return (str(values),)
    return tuple(dict.fromkeys(map(str, values)))


def _convert_names(names: str | Iterable[str] | None) -> ColumnNames:
    texts = _convert_texts(names)
    return texts if len(texts) > 1 else next(iter(texts), None)


def _convert_edges(edges: Iterable[float]) -> tuple[float, ...]:
    return tuple(edges)


@attrs.frozen(kw_only=True)
class ReadOptions:
    """The input options of `read` and of the command, under the same names.

    Attributes:
        format: One of `FORMATS`. By default the file's name and first bytes decide.
        encoding: The text encoding.
        skip: The number of leading lines to ignore.
        sheet: The worksheet of a workbook.
        split: What a symbol is in plain text: "lines", "words", "chars" or "bytes".
        traces: Whether each line of plain text is a sequence.
        column: The column of the symbols. Several are joined with "+".
        key: The column that groups records into sequences. Several are joined with "+".
        key_pattern: A regular expression whose first group is the key of a log record.
        time: The column that orders the records. Several form one timestamp.
        time_format: "day-first", "month-first", "excel" or a `strptime` pattern.
        covariates: The columns that describe each event.
        fold: The column that assigns each case to a cross-validation fold.
        complete: Whether every sequence has ended. By default only traces have.
        ends: The symbols that close a sequence.
        numeric: Whether the values are numeric readings. By default the values decide.
        bins: The number of quantile bins to fit to the readings.
        edges: The boundaries between bins.
        decimal: The decimal mark, where the values do not determine it.
        missing: Values that stand for a missing value.
        ignore_case: Whether symbols that differ only by case are one symbol.
        as_is: Whether to keep values as symbols that resemble measurements or identifiers.

    Raises:
        SettingError: An option is invalid, or conflicts with another.

    Example:
        >>> ReadOptions(column=["step", "status"], key="case").column
        ('step', 'status')
    """

    format: Format | None = None
    encoding: str = "utf-8"
    skip: int = 0
    sheet: str | None = None
    split: Split | None = None
    traces: bool = False
    column: ColumnNames = attrs.field(default=None, converter=_convert_names)
    key: ColumnNames = attrs.field(default=None, converter=_convert_names)
    key_pattern: str | None = None
    time: ColumnNames = attrs.field(default=None, converter=_convert_names)
    time_format: str | None = None
    covariates: tuple[str, ...] = attrs.field(default=(), converter=_convert_texts)
    fold: str | None = None
    complete: bool | None = None
    ends: tuple[str, ...] = attrs.field(default=(), converter=_convert_texts)
    numeric: bool | None = None
    bins: int | None = None
    edges: tuple[float, ...] = attrs.field(default=(), converter=_convert_edges)
    decimal: Literal[".", ","] | None = None
    missing: tuple[str, ...] = attrs.field(default=(), converter=_convert_texts)
    ignore_case: bool = False
    as_is: bool = False

    def __attrs_post_init__(self) -> None:
        _check_choice("format", self.format, FORMATS)
        _check_choice("split", self.split, SPLITS)
        _check_choice("decimal", self.decimal, (".", ","))
        if type(self.skip) is not int or self.skip < 0:
            raise ec.SettingError(f"`skip` must be an integer >= 0; got {format_value(self.skip)}")
        if self.key_pattern is not None:
            _check_key_pattern(self.key_pattern)
        for is_conflict, message in self._list_conflicts():
            if is_conflict:
                raise ec.SettingError(message)

    def _list_conflicts(self) -> list[tuple[Any, str]]:
        is_plain_text = self.split or self.traces
        return [
            (self.ends and self.complete is not None, "`ends` excludes `complete`"),
            (self.bins is not None and self.edges, "pass `bins` or `edges`, not both"),
            (self.numeric and self.as_is, "pass `numeric` or `as_is`, not both"),
            (
                (self.is_binned or self.numeric) and self.split in ("chars", "bytes"),
                f"numeric readings cannot be read when `split` is {self.split}",
            ),
            (
                self.traces and self.split in ("lines", "bytes"),
                f"with `traces`, `split` must be words or chars; got {self.split}",
            ),
            (
                is_plain_text and (self.selected_names or self.format not in (None, "text")),
                "`split` and `traces` apply to plain text, not to columns or other formats",
            ),
            (
                self.selected_names and self.format in FORMATS_WITHOUT_COLUMNS,
                f"the format {self.format} has no columns",
            ),
            (self.key and self.key_pattern, "pass `key` or `key_pattern`, not both"),
            (
                self.key_pattern and (self.traces or self.split not in (None, "lines")),
                "`key_pattern` applies to whole records, so it excludes `split` and `traces`",
            ),
        ]

    @property
    def column_names(self) -> tuple[str, ...]:
        """`column` as a tuple."""
        return _convert_texts(self.column)

    @property
    def key_names(self) -> tuple[str, ...]:
        """`key` as a tuple."""
        return _convert_texts(self.key)

    @property
    def time_names(self) -> tuple[str, ...]:
        """`time` as a tuple."""
        return _convert_texts(self.time)

    @property
    def selected_names(self) -> tuple[str, ...]:
        """Every column that an option names, once."""
        names = self.column_names + self.key_names + self.time_names + self.covariates
        return _convert_texts(names + _convert_texts(self.fold))

    @property
    def is_keyed(self) -> bool:
        """Whether each record has a key."""
        return self.key is not None or self.key_pattern is not None

    @property
    def is_binned(self) -> bool:
        """Whether the values are readings to assign to bins."""
        return self.bins is not None or bool(self.edges)

    @property
    def is_complete(self) -> bool:
        """Whether a sequence has ended whatever its last symbol is."""
        return not self.ends and (self.traces if self.complete is None else self.complete)

    def normalize_text(self, text: str) -> str:
        """Return the form in which the texts of symbols are compared."""
        return unicodedata.normalize("NFC", text.casefold() if self.ignore_case else text)

    def is_end_symbol(self, symbol: object) -> bool:
        """Return whether `symbol` is one of `ends`."""
        if not self.ends or isinstance(symbol, ec.Marker):
            return False
        return self.normalize_text(str(symbol)) in map(self.normalize_text, self.ends)


def _check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ec.SettingError(f"`{name}` must be one of {listed}; got {format_value(value)}")


def _check_key_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ec.SettingError(f"`key_pattern` is not a regular expression: {error}") from None
