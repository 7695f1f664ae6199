"""The header of a saved state: a signature, a version, a length and a checksum."""

import struct
import zlib

from ..errors import FormatError

SIGNATURE = b"\x89ERGO\r\n\x1a"  # a transfer in text mode changes these bytes
VERSION = 2
_HEADER = struct.Struct("<8sIQI")


def wrap_body(body: bytes) -> bytes:
    return _HEADER.pack(SIGNATURE, VERSION, len(body), _compute_checksum(VERSION, body)) + body


def unwrap_body(data: bytes) -> tuple[int, bytes]:
    """Return the format version and the body. Raise `FormatError` unless the body is intact."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise FormatError(f"a saved state is bytes, not {type(data).__name__}")
    data = bytes(data)
    if not data or not SIGNATURE.startswith(data[: len(SIGNATURE)]):
        raise FormatError("this is not a saved ergocast state" + ("" if data else ": it is empty"))
    if len(data) < _HEADER.size:
        raise FormatError("the saved state is truncated: its header is incomplete")
    _, version, length, checksum = _HEADER.unpack_from(data)
    if version > VERSION:
        raise FormatError(
            f"the state was saved in format version {version}, by a newer ergocast; "
            f"this one reads up to version {VERSION}"
        )
    body = data[_HEADER.size :]
    if len(body) < length:
        raise FormatError(f"the saved state is truncated: {len(body):,} of {length:,} bytes")
    if version == 0 or len(body) > length or _compute_checksum(version, body) != checksum:
        raise FormatError("the saved state is corrupt: it fails its checksum")
    return version, body


def _compute_checksum(version: int, body: bytes) -> int:
    # The initial value makes the checksum cover the version too.
    return zlib.crc32(body, version - 1)
