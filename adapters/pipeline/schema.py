"""What is decided once for a whole column, and then saved with the model."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import attrs

import ergocast as ec

from ..formats.options import ReadOptions
from ..formats.registry import get_suffix_format
from ..records import MARKER_BY_LABEL
from .numbers import (
    check_thousands_points,
    infer_decimal_mark,
    infer_unit,
    is_missing_number,
    parse_any_number,
    remove_unit,
)
from .time_formats import infer_time_formats

MAX_SPELLING_COUNT = 100_000
MAX_CATEGORY_COUNT = 20
MAX_INTEGER_CATEGORY_COUNT = 100
MIN_MEASUREMENT_COUNT = 8
NUMBER_SAMPLE_COUNT = 2000
TEMPLATE_SAMPLE_COUNT = 200_000

CATEGORICAL = ""


@attrs.frozen(kw_only=True)
class InputSchema:
    """The decisions that make every entry point and every worker read a value in the same way.

    Attributes:
        format: The detected format.
        suffix_format: The format that the file's name implied.
        decimal: The decimal mark of the readings; None while no value has shown it.
        unit: The currency sign or unit that is written beside the readings.
        time_formats: The timestamp formats that fit the column. The first is used.
        numeric: Whether the values are numeric readings and not symbols; None if undecided.
        bins: The bins that turn readings into symbols.
        templates: The templates of a raw log.
        spellings: With `ignore_case`, the first spelling of each symbol.
        covariate_decimals: Each covariate's name and decimal mark; "" if it is categorical.

    Example:
        >>> from ergocast.adapters import read
        >>> read("docs/examples/seattle-weather.csv", column="wind").schema.numeric
        True
    """

    format: str | None = None
    suffix_format: str | None = None
    decimal: str | None = None
    unit: str = ""
    time_formats: tuple[str, ...] = ()
    numeric: bool | None = None
    bins: ec.Bins | None = None
    templates: tuple[str, ...] | None = None
    spellings: tuple[str, ...] = ()
    covariate_decimals: tuple[tuple[str, str], ...] = ()

    @property
    def is_inferred(self) -> bool:
        """Whether it comes from earlier input."""
        return bool(self.format or self.suffix_format)

    @property
    def has_readings(self) -> bool:
        """Whether the values are numbers, with or without bins."""
        return bool(self.numeric) or self.bins is not None


@attrs.frozen(kw_only=True)
class ColumnSample:
    """The values that decide a schema, in the order of their first occurrence."""

    name: str
    format: str | None
    #: The distinct texts of the symbol column.
    symbols: Sequence[str]
    record_count: int
    #: The first messages of a raw log, with repeats.
    messages: Sequence[Any] = ()
    times: Sequence[str] = ()
    fields: Mapping[str, Sequence[str]] = attrs.Factory(dict)
    #: Whether more values will follow that the decision cannot wait for.
    is_partial: bool = False


def build_schema(
    sample: ColumnSample,
    options: ReadOptions,
    previous: InputSchema | None,
    alphabet: Sequence[Any],
) -> InputSchema:
    """Complete `previous`, the schema of a model with the symbols `alphabet`, from `sample`.

    Fitting `options.bins` needs every reading, so it is left to the caller.
    """
    schema = previous or InputSchema()
    texts = select_value_texts(sample.symbols, options)
    schema = _infer_readings(sample, texts, options, schema, alphabet)
    time_formats = schema.time_formats
    if any(sample.times):
        time_formats = infer_time_formats(sample.times, options, time_formats)
    schema = attrs.evolve(
        schema,
        format=sample.format,
        suffix_format=get_suffix_format(sample.name) or schema.suffix_format,
        time_formats=time_formats,
        covariate_decimals=infer_covariate_decimals(sample.fields, options, schema),
    )
    if sample.format == "log" and schema.templates is None and texts:
        from .templates import fit_templates

        # A live sample has no messages: its templates would depend on how the bytes arrived.
        messages = select_value_texts(sample.messages, options)[:TEMPLATE_SAMPLE_COUNT]
        schema = attrs.evolve(schema, templates=fit_templates(messages, ()))
    return add_spellings(schema, texts, options)


def check_decimal_mark(
    symbols: Sequence[Any], options: ReadOptions, previous: InputSchema | None, schema: InputSchema
) -> None:
    """Raise a `CellError` if the mark of `schema` was inferred from ambiguous `symbols`."""
    if schema.decimal and not (options.decimal or (previous and previous.decimal)):
        check_thousands_points(select_value_texts(symbols, options))


def select_value_texts(symbols: Sequence[Any], options: ReadOptions) -> list[str]:
    """Return the texts among `symbols` that are neither markers nor missing."""
    excluded = {"", *MARKER_BY_LABEL, *options.missing}
    return [text for text in symbols if type(text) is str and text not in excluded]


def _infer_readings(
    sample: ColumnSample,
    texts: list[str],
    options: ReadOptions,
    schema: InputSchema,
    alphabet: Sequence[Any],
) -> InputSchema:
    bins = schema.bins or (ec.Bins(options.edges) if options.edges else None)
    values = [text for text in islice(texts, NUMBER_SAMPLE_COUNT) if not is_missing_number(text)]
    unit = schema.unit or infer_unit(values)
    if not sample.is_partial:
        values = [remove_unit(text, unit) for text in values]
    numeric = _decide_numeric(sample, values, options, attrs.evolve(schema, bins=bins), alphabet)
    if not (numeric or bins or options.is_binned):
        return attrs.evolve(schema, numeric=numeric)
    # Another format, such as JSON after a European CSV, has its own decimal mark.
    default = schema.decimal if schema.format in (None, sample.format) else None
    decimal = options.decimal or infer_decimal_mark((remove_unit(t, unit) for t in texts), default)
    return attrs.evolve(schema, numeric=numeric, bins=bins, decimal=decimal, unit=unit)


def _decide_numeric(
    sample: ColumnSample,
    values: list[str],
    options: ReadOptions,
    schema: InputSchema,
    alphabet: Sequence[Any],
) -> bool | None:
    if schema.bins or options.is_binned or options.as_is:
        return False
    if options.numeric is not None or schema.numeric is not None:
        return schema.numeric if options.numeric is None else options.numeric
    if alphabet or options.ends or options.split in ("chars", "bytes") or sample.format == "log":
        return False
    if sample.is_partial and not values:
        return None
    return _are_measurements(values, sample)


def _are_measurements(texts: list[str], sample: ColumnSample) -> bool:
    numbers = [number for number in map(parse_any_number, texts) if number is not None]
    # A few other values do not make symbols of a column: they are reported as errors.
    if not numbers or len(numbers) < 0.9 * len(texts):
        return False
    if sample.is_partial and sample.record_count <= MAX_CATEGORY_COUNT:
        return any("." in text or "," in text for text in texts)
    has_fractions = sum(not _is_whole(text) for text in texts) > len(texts) / 4
    rarely_repeats = len(texts) >= max(MIN_MEASUREMENT_COUNT, sample.record_count / 2)
    return has_fractions and (len(texts) > MAX_CATEGORY_COUNT or rarely_repeats)


def _is_whole(text: str) -> bool:
    number = parse_any_number(text)
    return number is None or number.is_integer()


def infer_covariate_decimals(
    fields: Mapping[str, Sequence[str]], options: ReadOptions, schema: InputSchema
) -> tuple[tuple[str, str], ...]:
    """Decide for each covariate that has values whether it is numeric."""
    decimals = dict(schema.covariate_decimals)
    for name in options.covariates:
        if decimals.get(name) == CATEGORICAL:
            continue
        texts = select_value_texts(list(dict.fromkeys(fields.get(name, ()))), options)
        texts = [text for text in texts if not is_missing_number(text)][:NUMBER_SAMPLE_COUNT]
        if name in decimals or _is_numeric_covariate(texts):
            decimals[name] = options.decimal or infer_decimal_mark(texts, decimals.get(name)) or "."
        elif texts:
            decimals[name] = CATEGORICAL
    return tuple(decimals.items())


def _is_numeric_covariate(texts: list[str]) -> bool:
    """A few distinct integers are usually identifiers, which quantile bins would confuse."""
    if not texts or any(parse_any_number(text) is None for text in texts):
        return False
    return len(texts) > MAX_INTEGER_CATEGORY_COUNT or not all(map(_is_whole, texts))


def add_spellings(schema: InputSchema, texts: Sequence[str], options: ReadOptions) -> InputSchema:
    """With `ignore_case`, record the first spelling of each new symbol among `texts`."""
    if (
        not options.ignore_case
        or schema.has_readings
        or options.is_binned
        or schema.format == "log"
    ):
        return schema
    spellings: dict[str, str] = {}
    for text in (*schema.spellings, *texts):
        spellings.setdefault(options.normalize_text(text), text)
    return attrs.evolve(schema, spellings=tuple(islice(spellings.values(), MAX_SPELLING_COUNT)))
