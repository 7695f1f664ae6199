"""Symbols and their codes.

Codes count up from `FIRST_SYMBOL_CODE` in the order declared or first seen, so
no result depends on the hash seed. Equal values are one symbol, as in a dict.
"""

from __future__ import annotations

from typing import Any, Final, cast, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64, mypyc_attr

from ..errors import SettingError, SymbolError, format_value
from ..markers import BEGIN, END, GAP
from .history import BEGIN_CODE, FIRST_SYMBOL_CODE, GAP_CODE
from .preemption import PREEMPTION_MASK, yield_to_interpreter
from .table import EMPTY_TABLE, VALUE_LIMIT, VALUE_MASK, Table, TableObject, create_owner

MAX_SYMBOLS: Final = 1 << 24
UNKNOWN_CODE: Final = -1
HASH_MODULUS: Final = 268_435_399  # a prime that fits a table's key
# An alphabet that is replaced after fewer look-ups than this never builds a dict of them.
MIN_LOOKUPS_TO_MEMOIZE: Final = 64

# mypyc resolves an imported name at each use, but a final name of its own module only once.
_GAP: Final[object] = GAP
_BEGIN: Final[object] = BEGIN
_END: Final[object] = END


@final
@mypyc_attr(acyclic=True)
class _Entry(TableObject):
    def __init__(self, symbol: object) -> None:
        self.symbol: Final = symbol


@final
class Alphabet:
    def __init__(
        self, table: Table, size: i64, end_code: i64, is_declared: bool, checksum: i64
    ) -> None:
        self._table: Final = table  # a hash's integers are codes; a code's object is its symbol
        self.size: Final = size
        self.end_code: Final = end_code  # UNKNOWN_CODE if END is not in the alphabet
        self.is_declared: Final = is_declared
        self.checksum: Final = checksum  # a hash of the symbols in order
        self._symbols: tuple[Any, ...] | None = None
        self._template: dict[Any, float] | None = None
        self._memo: dict[object, int] | None = None
        self._lookup_count: i64 = 0

    def get_symbols(self) -> tuple[Any, ...]:
        """Return all symbols, in the order of their codes."""
        if self._symbols is None:
            self._symbols = tuple(
                [self.get_symbol(FIRST_SYMBOL_CODE + index) for index in range(self.size)]
            )
        return self._symbols

    def create_dict(self) -> dict[Any, float]:
        """Return a new dict with every symbol as a key. A copy is faster than insertions."""
        if self._template is None:
            self._template = dict.fromkeys(self.get_symbols(), 0.0)
        return self._template.copy()

    def get_symbol(self, code: i64) -> Any:
        symbols = self._symbols
        if code >= FIRST_SYMBOL_CODE and symbols is not None:
            return symbols[code - FIRST_SYMBOL_CODE]
        if code >= FIRST_SYMBOL_CODE:
            return cast(_Entry, self._table.get_object(code)).symbol
        return BEGIN if code == BEGIN_CODE else GAP

    def get_code(self, symbol: object) -> i64:
        """Return the code of a symbol or marker, or `UNKNOWN_CODE`."""
        if symbol is _GAP:
            return GAP_CODE
        if symbol is _BEGIN:
            return BEGIN_CODE
        memo = self._memo
        try:
            memoized = None if memo is None else memo.get(symbol)
            return self._search(symbol) if memoized is None else i64(memoized)
        except TypeError:
            return UNKNOWN_CODE  # unhashable, which `validate_new_symbol` reports

    def _search(self, symbol: object) -> i64:
        for row in self._table.get_run(compute_hash_key(symbol)):
            code = row & VALUE_MASK
            known_symbol = self.get_symbol(code)
            if known_symbol == symbol:
                self._lookup_count += 1
                if self._memo is not None:
                    self._memo[known_symbol] = code
                elif self._lookup_count >= MIN_LOOKUPS_TO_MEMOIZE:
                    self._memo = {}
                return code
        return UNKNOWN_CODE

    def validate_new_symbol(self, symbol: object, position: i64) -> None:
        """Raise `SymbolError` unless this unknown value could join the alphabet."""
        if type(symbol) is not str and type(symbol) is not int:
            try:
                hash(symbol)
            except TypeError:
                reason = "is not hashable, as symbols must be"
                raise SymbolError(symbol, position, reason) from None
            if _is_missing(symbol):
                reason = "is a missing value (NaN or null), not a symbol: replace it with GAP"
                raise SymbolError(symbol, position, reason)
        if self.is_declared:
            reason = f"is not in the declared alphabet {format_value(self.get_symbols())}"
            raise SymbolError(symbol, position, reason)
        if self.size == MAX_SYMBOLS:
            reason = f"exceeds the limit of {MAX_SYMBOLS:,} distinct symbols"
            raise SymbolError(symbol, position, reason)

    def add(self, symbol: object, position: i64, owner: i64) -> Alphabet:
        """Return the alphabet with an unknown symbol added under the next code."""
        self.validate_new_symbol(symbol, position)
        key, code = compute_hash_key(symbol), FIRST_SYMBOL_CODE + self.size
        table = self._table.to_writable(owner)
        table.append_to_run(key, code, VALUE_LIMIT)
        table.set_object(code, _Entry(convert_to_builtin(symbol)))
        end_code = code if symbol is _END else self.end_code
        checksum = (self.checksum * 1_000_003 + key) % HASH_MODULUS
        return Alphabet(table, self.size + 1, end_code, False, checksum)

    def encode(self, symbols: list[Any] | bytes) -> tuple[Alphabet, vec[i32]]:
        """Return the alphabet that holds `symbols`, and their codes, with BEGIN after each END."""
        if isinstance(symbols, bytes):
            return self._encode_bytes(symbols)
        alphabet, owner = self, create_owner()
        codes = vec[i32](capacity=len(symbols))
        code_by_symbol: dict[object, int] = {}
        for position in range(i64(len(symbols))):
            symbol = symbols[position]
            try:
                code = code_by_symbol.get(symbol)
            except TypeError:
                code = None
            if code is None:
                alphabet, code = alphabet._get_or_add(symbol, position, owner)
                code_by_symbol[symbol] = code
            codes = append(codes, i32(code))
            if symbol is _END:
                codes = append(codes, BEGIN_CODE)
            if position & PREEMPTION_MASK == PREEMPTION_MASK:
                yield_to_interpreter()
        return alphabet, codes

    def _encode_bytes(self, symbols: bytes) -> tuple[Alphabet, vec[i32]]:
        alphabet, owner = self, create_owner()
        codes = vec[i32]([0] * len(symbols))
        code_by_byte = vec[i32]([0] * 256)
        for position in range(len(codes)):
            byte: i64 = symbols[position]
            if code_by_byte[byte] == 0:
                alphabet, code = alphabet._get_or_add(byte, position, owner)
                code_by_byte[byte] = i32(code)
            codes[position] = code_by_byte[byte]
        yield_to_interpreter()
        return alphabet, codes

    def _get_or_add(self, symbol: object, position: i64, owner: i64) -> tuple[Alphabet, int]:
        code = self.get_code(symbol)
        if code != UNKNOWN_CODE:
            return self, code
        if self.size & 1023 == 1023:
            yield_to_interpreter()
        return self.add(symbol, position, owner), FIRST_SYMBOL_CODE + self.size


OPEN_ALPHABET: Final = Alphabet(EMPTY_TABLE, 0, UNKNOWN_CODE, False, 0)


def declare_alphabet(symbols: list[Any]) -> Alphabet:
    """Return the closed alphabet of exactly these symbols."""
    if not symbols:
        raise SettingError("the alphabet is empty: pass None for an alphabet that grows")
    alphabet, owner = OPEN_ALPHABET, create_owner()
    for position, symbol in enumerate(symbols):
        code = alphabet.get_code(symbol)
        if code >= FIRST_SYMBOL_CODE:
            raise SymbolError(symbol, position, "is in the alphabet twice")
        if code != UNKNOWN_CODE:
            raise SymbolError(symbol, position, "is never forecast: omit it from the alphabet")
        alphabet = alphabet.add(symbol, position, owner)
    return Alphabet(alphabet._table, alphabet.size, alphabet.end_code, True, alphabet.checksum)


def compute_hash_key(symbol: object) -> i64:
    return i64(hash(symbol)) % HASH_MODULUS


def _is_missing(value: Any) -> bool:
    """Return whether a value, or an element of it, differs from itself, as NaN does."""
    if isinstance(value, (tuple, frozenset)):
        return any(_is_missing(element) for element in value)
    try:
        return bool(value != value)
    except TypeError:
        return True  # pandas.NA has no truth value


def convert_to_builtin(value: Any) -> object:
    """Convert a NumPy scalar to its Python value. NumPy dates have no exact one."""
    if type(value) is str or type(value) is int:
        return value
    if type(value) is tuple:
        return tuple([convert_to_builtin(element) for element in value])
    if type(value).__module__ == "numpy" and hasattr(value, "item"):
        return value if value.dtype.kind in "mM" else value.item()
    return value
