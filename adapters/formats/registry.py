"""Which format a file has, and which parser reads it."""

import importlib
import json
import re
from pathlib import PurePath

from ..errors import InputError
from .base import Parser
from .columns import find_column
from .header import DELIMITERS, SAMPLE_ROW_COUNT
from .options import FORMATS_WITHOUT_COLUMNS, Format, ReadOptions
from .text import TextParser, TokenParser, TraceParser

SAMPLE_BYTE_COUNT = 1 << 16
SAMPLE_LINE_COUNT = 200

# Parsers are imported on demand to keep start-up short.
_PARSER_BY_FORMAT = {
    "csv": "delimited.CsvParser",
    "jsonl": "json_lines.JsonLinesParser",
    "json": "json_array.JsonArrayParser",
    "xes": "xes.XesParser",
    "parquet": "parquet.ParquetParser",
    "excel": "excel.ExcelParser",
    "zeek": "zeek.ZeekParser",
    "fasta": "fasta.FastaParser",
    "fastq": "fasta.FastqParser",
    "log": "log.LogParser",
}
_FORMAT_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
    ".xes": "xes",
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".fa", ".fasta", ".fna", ".ffn", ".faa", ".fas"], "fasta"),
    **dict.fromkeys([".fq", ".fastq"], "fastq"),
    ".txt": "text",
}
_COMPRESSION_OR_ROTATION = re.compile(r"(?:[.-](?:gz|bz2|xz|zst|old|bak|\d+))+$")

_WORKBOOK = re.compile(
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.*(?:xl/|opendocument\.spreadsheet)", re.DOTALL
)
_UNSUPPORTED_BINARY = {
    "a ZIP archive": rb"PK\x03\x04",
    "a tar archive": rb"(?s:.{257})ustar",
    "a 7-Zip or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "compressed data": rb"\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|BZh\d1AY&",
    "an Arrow or Feather file": rb"ARROW1\0|FEA1",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\0-\x1f]\0|ORC\n[\0-\x1f]",
    "an SQLite database": rb"SQLite format 3\0",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02]",
    "a NumPy array file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a BAM or CRAM file": rb"BAM\x01|CRAM[\x01-\x04]",
    "a Windows event log": rb"ElfFile\0",
    "a systemd journal": rb"LPKSHHRH",
    "a packet capture": rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n.\0",
}
_UNSUPPORTED_TEXT = {
    "an HTML page": r"(?i:<!doctype html|<html\b)",
    "an XML document that is not XES": r"<\?xml\b",
    "an RTF document": r"\{\\rtf",
    "a GenBank or EMBL file": r"LOCUS {3}|ID {3}\S+;",
    "a SAM file": r"@(?:HD\tVN|SQ\tSN):",
    "a GFF file": r"##gff-version",
    "an ARFF file": r"(?:%.*\s+)*+(?i:@relation\s)",
    "a Git LFS pointer": r"version https://git-lfs",
}
_UNSUPPORTED_SUFFIXES = (".xml", ".mxml", ".html", ".htm", ".yaml", ".yml", ".toml")
_TEXT_SIGNATURES: dict[Format, str] = {
    "xes": r"(?s:(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+)(?:<!DOCTYPE log\b|<(?:\w+:)?log[\s>])",
    "csv": r"##fileformat=VCF",
    "zeek": r"#separator |#fields\t",
    "fastq": r"@.*\s+[ACGTUNacgtun.]+\s+\+",
    "fasta": r">.*\s+(?:[A-Z*-]{20,}|[ACGTUNacgtun]{4,})\s",
}
_JSON_START = re.compile(r'(?:(?://|#|```).*\s+)*+(\{\s*["}]|\[\s*[{\["]|\{\s*$|\[\s*$)')


def get_suffix_format(name: str) -> Format | None:
    """Return the format that a file name implies, ignoring compression and rotation suffixes."""
    return _FORMAT_BY_SUFFIX.get(_get_suffix(name))


def _get_suffix(name: str) -> str:
    return PurePath(_COMPRESSION_OR_ROTATION.sub("", name.lower())).suffix


def get_explicit_format(options: ReadOptions) -> Format | None:
    """Return the format that the options alone determine."""
    return "text" if options.split or options.traces else options.format


def detect_format(name: str, options: ReadOptions, prefix: bytes) -> Format:
    """Return the format of the file that starts with `prefix`, or refuse a recognised one."""
    explicit_format, suffix_format = get_explicit_format(options), get_suffix_format(name)
    if options.split == "bytes":
        return "text"
    if binary_format := _detect_binary_format(prefix, explicit_format or suffix_format):
        return binary_format
    if explicit_format:
        return explicit_format
    text = _decode_sample(prefix, options)
    if content_format := _detect_text_format(text, options):
        return content_format
    if _get_suffix(name) in _UNSUPPORTED_SUFFIXES:
        raise _create_format_error(f"a {_get_suffix(name)} document", "`format` text")
    if json_format := _detect_json_format(text, suffix_format):
        return json_format
    if suffix_format in ("csv", "xes", "parquet"):
        return suffix_format
    # Some programs export delimited text under Excel's suffix.
    if options.selected_names or suffix_format == "excel":
        return "csv"
    if suffix_format and suffix_format != "text":
        return suffix_format
    return "log" if _is_log(text, options) else "text"


def is_list_of_values(name: str, options: ReadOptions, prefix: bytes) -> bool:
    """Return whether input for a model of one column is bare values, one a line, not a table."""
    if get_suffix_format(name) or options.is_keyed or options.covariates or not options.column:
        return False
    lines = _decode_sample(prefix, options).splitlines()
    if not lines or re.search(rf'[{DELIMITERS}]|^[\[{{"]', lines[0]):
        return False
    cells = re.split(f'[{DELIMITERS}"\n]', "\n".join(lines[:SAMPLE_ROW_COUNT]))
    return find_column(options.column_names[0], list(set(cells))) is None


def _decode_sample(prefix: bytes, options: ReadOptions) -> str:
    lines = prefix.decode(options.encoding, "replace").split("\n", options.skip)
    return lines[-1].lstrip("\ufeff \t\r\n")


def _detect_binary_format(prefix: bytes, expected_format: Format | None) -> Format | None:
    if prefix.startswith(b"PAR1\x15"):
        return "parquet"
    if _WORKBOOK.match(prefix) or (expected_format == "excel" and prefix.startswith(b"PK")):
        return "excel"
    is_plain = prefix.isascii() and prefix.translate(None, b"\t\r\n").decode().isprintable()
    if is_plain and not prefix.startswith(b"%PDF-"):
        return None
    for description, signature in _UNSUPPORTED_BINARY.items():
        if re.match(signature, prefix):
            raise _create_format_error(description, "`split` bytes")
    # UTF-16 has NUL bytes too, but none of the other control characters.
    control_count = len(prefix) - len(prefix.translate(None, bytes([*range(1, 7), *range(14, 27)])))
    if control_count > max(8, len(prefix) / 50) and not prefix.startswith(
        (b"\xff\xfe", b"\xfe\xff")
    ):
        raise _create_format_error("binary data in an unknown format", "`split` bytes")
    return None


def _detect_text_format(text: str, options: ReadOptions) -> Format | None:
    for text_format, signature in _TEXT_SIGNATURES.items():
        is_excluded = text_format in FORMATS_WITHOUT_COLUMNS and (
            options.selected_names or options.as_is
        )
        if not is_excluded and re.match(signature, text):
            return text_format
    for description, signature in _UNSUPPORTED_TEXT.items():
        if re.match(signature, text):
            raise _create_format_error(description, "`format` text")
    return None


def _create_format_error(description: str, option: str) -> InputError:
    return InputError(
        f"the input is {description}, which cannot be read as events: convert it, or pass "
        f"{option} to read its raw content"
    )


def _detect_json_format(text: str, suffix_format: Format | None) -> Format | None:
    start = _JSON_START.match(text)
    if suffix_format == "csv" or not (start or suffix_format in ("json", "jsonl")):
        return None
    first_line, _, rest = text[start.start(1) if start else 0 :].partition("\n")
    try:
        json.loads(first_line)
    except (ValueError, RecursionError):
        is_document = re.match(r"\[\s*(?:[{\[\"\d].*)?$|\{\s*$", first_line)
        if suffix_format == "json" or (is_document and text.count("[", 0, 50) < 50):
            # A torn first line of JSON Lines is followed by an unindented object.
            return "jsonl" if first_line[:1] == rest[:1] == "{" else "json"
        return "jsonl" if suffix_format == "jsonl" or first_line.startswith('{"') else None
    is_only_array = first_line.startswith("[") and not rest.strip()
    has_records = suffix_format == "json" or re.match(r"\[\s*\{", first_line)
    return "json" if is_only_array and has_records else "jsonl"


def _is_log(text: str, options: ReadOptions) -> bool:
    if options.as_is or options.numeric or options.is_binned:
        return False
    lines = text.splitlines()[:SAMPLE_LINE_COUNT]
    if not any(" " in line.strip() for line in lines):
        return False
    from .log import is_raw_log

    return is_raw_log(lines)


def create_parser(file_format: Format, name: str, options: ReadOptions) -> Parser:
    """Create the parser for the file called `name`."""
    if file_format == "text":
        if options.traces:
            return TraceParser(options)
        return TextParser(options) if options.split in (None, "lines") else TokenParser(options)
    if options.skip and file_format in ("json", "xes"):
        raise InputError(f"`skip` does not apply to the format {file_format}")
    module_name, class_name = _PARSER_BY_FORMAT[file_format].split(".")
    parser_class = getattr(importlib.import_module(f".{module_name}", __package__), class_name)
    is_protein = file_format == "fasta" and _get_suffix(name) == ".faa"
    parser: Parser = parser_class(options, is_protein=True) if is_protein else parser_class(options)
    return parser
