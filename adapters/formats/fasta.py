"""FASTA and FASTQ. The end of a record and a run of unknown letters are each a gap."""

import re
from array import array
from collections.abc import Sequence

import ergocast as ec

from ..errors import InputError, format_value
from .base import Parser, RecordBatch
from .options import ReadOptions

SAMPLE_LETTER_COUNT = 1000
MIN_NUCLEOTIDE_SHARE = 0.75

_PROTEIN_ONLY_LETTER = re.compile("[EFILPQ]")
_NUCLEOTIDES, _AMINO_ACIDS = re.compile("[ACGTU]+"), re.compile("[A-IK-WY]+")
_NOT_SEQUENCE = re.compile(r"[^A-Za-z*.\-\s]")


class FastaParser(Parser):
    """Nucleotides or amino acids, in either case. The first letters decide which."""

    unit = "letter"
    max_line_length = 1 << 30  # a chromosome on one line

    def __init__(self, options: ReadOptions, *, is_protein: bool = False) -> None:
        super().__init__(options)
        self._alphabet = _AMINO_ACIDS if is_protein else None
        self._parts: list[str] = []  # letters, with "\n" before each record
        self._is_in_record = False
        self._letter_count = 0
        self._last_symbol_number = 0
        self._has_record_ended = False

    def parse(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        for number, line in enumerate(map(str.strip, lines), first_number):
            if line:
                self._add_line(line, number)
        is_decidable = self._alphabet or sum(map(len, self._parts)) >= SAMPLE_LETTER_COUNT
        return self.flush() if is_decidable else RecordBatch()

    def _add_line(self, line: str, number: int) -> None:
        if line.startswith((">", "\ufeff>")):
            self._is_in_record = True
            self._parts.append("\n")
        elif not line.startswith((";", "#")):
            if not self._is_in_record or _NOT_SEQUENCE.search(line):
                raise InputError(
                    f"line {number} is not part of a FASTA record: {format_value(line)}"
                )
            self._parts.append(line)

    def flush(self) -> RecordBatch:
        text = "".join(self._parts).upper().replace(" ", "").replace("\t", "")
        if self._alphabet is None and not text.strip():
            return RecordBatch()
        self._parts = []
        self._alphabet = self._alphabet or _infer_alphabet(text[:SAMPLE_LETTER_COUNT])
        if self._alphabet is _NUCLEOTIDES and (letter := _PROTEIN_ONLY_LETTER.search(text)):
            raise InputError(f"the file starts as DNA or RNA, but has the letter {letter[0]} later")
        return self._split_runs(text, self._alphabet)

    def _split_runs(self, text: str, alphabet: re.Pattern[str]) -> RecordBatch:
        symbols: list[str | ec.Marker] = []
        runs: list[range] = []
        for index, record in enumerate(text.split("\n")):
            self._has_record_ended |= index > 0
            for match in alphabet.finditer(record):
                start = self._letter_count + match.start() + 1
                is_broken = self._has_record_ended or start != self._last_symbol_number + 1
                if self._last_symbol_number and is_broken:
                    symbols.append(ec.GAP)
                    runs.append(range(start, start + 1))
                symbols += match[0]
                runs.append(range(start, start + len(match[0])))
                self._last_symbol_number, self._has_record_ended = runs[-1][-1], False
            self._letter_count += len(record)
        if len(runs) == 1:
            return RecordBatch(symbols, runs[0])
        return RecordBatch(symbols, array("q", [number for run in runs for number in run]))


class FastqParser(FastaParser):
    """Sequencing reads. Quality scores are checked for length and then ignored."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._alphabet = _NUCLEOTIDES
        self._is_in_quality = False
        self._missing_score_count = 0
        self._title_number = 0

    def _add_line(self, line: str, number: int) -> None:
        # A quality line may start with "@" or "+", so only its length identifies it.
        if self._is_in_quality:
            self._missing_score_count -= len(line)
        elif not self._is_in_record and line.startswith("@"):
            self._is_in_record, self._title_number = True, number
            self._parts.append("\n")
        elif self._is_in_record and line.startswith("+"):
            self._is_in_quality = True
        elif self._is_in_record and not _NOT_SEQUENCE.search(line):
            self._missing_score_count += len(line)
            self._parts.append(line)
        else:
            raise InputError(f"line {number} is not part of a FASTQ record: {format_value(line)}")
        if self._missing_score_count < 0:
            raise self._create_length_error()
        if self._is_in_quality and not self._missing_score_count:
            self._is_in_record = self._is_in_quality = False

    def finish(self) -> RecordBatch:
        if self._is_in_record:
            raise self._create_length_error()
        return self.flush()

    def _create_length_error(self) -> InputError:
        return InputError(
            f"line {self._title_number}: the FASTQ record does not have one quality score a base"
        )


def _infer_alphabet(letters: str) -> re.Pattern[str]:
    letter_count = sum(map(str.isalpha, letters))
    nucleotide_count = sum(map(letters.count, "ACGTUNX"))
    is_mostly_nucleotides = nucleotide_count >= MIN_NUCLEOTIDE_SHARE * letter_count
    return _NUCLEOTIDES if is_mostly_nucleotides else _AMINO_ACIDS
