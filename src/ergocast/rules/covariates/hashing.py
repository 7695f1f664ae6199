"""31-bit hashes that depend neither on the hash seed nor on integer overflow."""

import struct
import zlib
from typing import Final

from mypy_extensions import i64

HASH_MASK: Final = (1 << 31) - 1
MISSING_HASH: Final = 0


def combine_hashes(first: i64, second: i64) -> i64:
    """Return a hash of the low 31 bits of both arguments."""
    mixed = (first & HASH_MASK) * 0x5BD1E995 + (second & HASH_MASK) + 1
    mixed = ((mixed ^ mixed >> 31) & HASH_MASK) * 0x6C8E9CF5
    return (mixed ^ mixed >> 31) & HASH_MASK


def hash_value(value: object) -> i64:
    """Return the hash of a covariate's value: a string, a float or None."""
    if isinstance(value, str):
        return i64(zlib.crc32(value.encode("utf-8", "surrogatepass"))) >> 1 | 1
    if isinstance(value, float):
        return i64(zlib.crc32(struct.pack("<d", value + 0.0))) >> 1 | 1  # −0.0 + 0.0 is 0.0
    return MISSING_HASH
