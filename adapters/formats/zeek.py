"""Zeek's tab-separated logs, whose `#fields` directive names the columns."""

import re
from collections.abc import Sequence
from itertools import groupby

from ..errors import InputError
from .base import LineParser, RecordBatch, concatenate_batches
from .columns import build_batch, resolve_columns
from .options import ReadOptions

_ESCAPE = re.compile(r"\\x([0-9a-fA-F]{2})")
_DIRECTIVE = re.compile(r"#(separator|unset_field|empty_field|fields)\W(.*)")


class ZeekParser(LineParser):
    """Directives may recur, as in concatenated logs."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._directives = {"separator": r"\x09", "unset_field": "-", "empty_field": "(empty)"}

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(f"#{name} {value}" for name, value in self._directives.items())

    def restore_header(self, header: tuple[str, ...]) -> None:
        for line in header:
            self._read_directive(line)

    def parse(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        numbered = [pair for pair in enumerate(lines, first_number) if pair[1].strip()]
        batches = []
        for is_directive, group in groupby(numbered, key=lambda pair: pair[1].startswith("#")):
            if is_directive:
                self.restore_header(tuple(line for _, line in group))
            else:
                batches.append(self._parse_rows(list(group)))
        return concatenate_batches(batches)

    def _read_directive(self, line: str) -> None:
        if match := _DIRECTIVE.match(line):
            self._directives[match[1]] = match[2].strip()

    def _parse_rows(self, numbered_lines: list[tuple[int, str]]) -> RecordBatch:
        directives = self._directives
        if "fields" not in directives:
            raise InputError(f"line {numbered_lines[0][0]}: no Zeek #fields line precedes the data")
        separator = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), directives["separator"])
        separator = separator or "\t"
        names = directives["fields"].split(separator)
        indices = resolve_columns(self.options, names)
        rows, numbers, records = [], [], []
        for number, line in numbered_lines:
            cells = line.split(separator)
            if len(cells) == len(names):
                rows.append(cells)
                numbers.append(number)
                records.append(line)
            else:
                self.reject(number, f"the row has {len(cells)} cells, but #fields has {len(names)}")
        missing = directives["unset_field"], directives["empty_field"]
        columns = {
            name: ["" if (cell := row[index].strip()) in missing else cell for row in rows]
            for name, index in indices.items()
        }
        return build_batch(self.options, columns, numbers, records)
