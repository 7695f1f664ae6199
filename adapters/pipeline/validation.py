"""Signs that the symbols are not those that the user meant."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from ..errors import InputError, format_value
from ..formats.options import ReadOptions
from .numbers import parse_any_number
from .schema import MAX_CATEGORY_COUNT, NUMBER_SAMPLE_COUNT, InputSchema

MIN_CARDINALITY_SAMPLE = 50
MAX_DISTINCT_SHARE = 0.9
NUMERIC_NOTICE = "the values are read as numeric measurements; `as_is` keeps them as symbols"
DECIMAL_POINT_NOTICE = (
    "'.' is read as the decimal mark; if it separates thousands, pass `decimal` ','"
)
LATE_FRACTION_NOTICE = (
    "the values are read as symbols, since the first were whole numbers; if they are "
    "measurements, pass `numeric`"
)


def has_free_symbols(options: ReadOptions, schema: InputSchema) -> bool:
    """Return whether the texts of the input are the symbols, as opposed to bins or templates."""
    is_character = options.split in ("chars", "bytes")
    return not (schema.has_readings or options.is_binned or is_character or schema.format == "log")


def validate_cardinality(texts: Sequence[str], record_count: int) -> None:
    """Raise an `InputError` if nearly all of `record_count` values are among distinct `texts`."""
    if record_count >= MIN_CARDINALITY_SAMPLE and len(texts) > MAX_DISTINCT_SHARE * record_count:
        advice = "check `column`, `split`, `traces` or `format`"
        if _are_numbers(texts):
            advice = "pass `numeric` or `bins` if they are measurements"
        raise InputError(
            f"nearly all symbols differ ({len(texts):,} in {record_count:,}, such as "
            f"{format_value(texts[-1])}), so there is nothing to learn: {advice}, or pass `as_is` "
            "to keep them"
        )


def list_structure_notices(texts: Sequence[str]) -> list[str]:
    """Return notices about distinct `texts` that may be measurements or whole sequences."""
    if len(texts) > MAX_CATEGORY_COUNT and _are_numbers(texts):
        return [f"{len(texts):,} different numbers: if they are measurements, pass `numeric`"]
    if 0 < 4 * len({word for text in texts for word in text.split()}) < len(texts):
        return ["the values consist of a few words: if each line is a sequence, pass `traces`"]
    return []


def _are_numbers(texts: Sequence[str]) -> bool:
    sample = texts[:NUMBER_SAMPLE_COUNT]
    return sum(parse_any_number(text) is not None for text in sample) >= 0.9 * len(sample)


def list_spelling_notices(texts: Sequence[str]) -> list[str]:
    """Return notices about distinct `texts` that may be one symbol."""
    caseless = list({text.casefold(): text for text in texts}.values())
    return [
        *_report_groups(texts, str.casefold, "only by case", "`ignore_case` joins them"),
        *_report_groups(caseless, _strip_form, "only in form", "they are kept apart"),
    ]


def _strip_form(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    return " ".join(text.casefold().split()).rstrip(".") or text


_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u200b")


def _report_groups(
    texts: Sequence[str], normalize: Callable[[str], str], difference: str, advice: str
) -> list[str]:
    spellings = defaultdict(list)
    for text in texts:
        spellings[normalize(text)].append(text)
    groups = [group for group in spellings.values() if len(group) > 1]
    if not groups:
        return []
    others = f" (and {len(groups) - 1:,} more)" if len(groups) > 1 else ""
    return [
        f"{' and '.join(map(format_value, groups[0][:3]))} differ {difference}{others}: {advice}"
    ]


def list_gap_notices(count: int, kind: str, is_numeric: bool) -> list[str]:
    """Return the notice that `count` values of `kind` became gaps."""
    if is_numeric and count:
        return [f"{count:,} {kind} {'reading is' if count == 1 else 'readings are'} not learnt"]
    subject = "value is a gap" if count == 1 else "values are gaps"
    return [f"{count:,} {kind} {subject}: nothing is learnt across a gap"] if count else []


def list_end_notices(symbols: Sequence[object], options: ReadOptions) -> list[str]:
    """Return a notice for each of `options.ends` that is none of the distinct `symbols`."""
    texts = {options.normalize_text(str(symbol)) for symbol in symbols} if options.ends else set()
    absent = [end for end in options.ends if options.normalize_text(end) not in texts]
    return [f"no symbol is {format_value(end)}, so it ends no case" for end in absent]
