import math
import struct

import msgspec
import pytest

from ergocast import numeric
from ergocast.numeric.snapshot import decode_state, encode_state

ENCODED = encode_state(numeric.freeze(numeric.fold([1, 5, 2] * 20)))
FIELDS = msgspec.msgpack.decode(ENCODED)
CONTEXT = FIELDS["context"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"window": 0}, "window must be"),
        ({"window": "all"}, "invalid numeric state"),
        ({"history": b"\0" * 9}, "invalid numeric state"),
        ({"history": struct.pack("<d", -math.inf)}, "not a finite number"),
        ({"context": b""}, "truncated"),
        ({"clock": [0.0, math.nan, 1, 4, [], bytes(168)]}, "clock is out of range"),
        ({"clock": [0.0, 0.0, 1, 4, [], b""]}, "clock is out of range"),
        ({"context": CONTEXT[:-8]}, "truncated"),
        ({"context": CONTEXT + bytes(8)}, "too many numbers"),
        ({"context": CONTEXT[:-8] + struct.pack("<d", math.nan)}, "out of range"),
        ({"context": CONTEXT[:-8] + struct.pack("<d", -1)}, "out of range"),
    ],
)
def test_invalid_field_raises_value_error(fields, message):
    with pytest.raises(ValueError, match=message):
        decode_state(msgspec.msgpack.encode(FIELDS | fields))


def test_truncated_data_raises_value_error():
    for size in range(len(ENCODED)):
        with pytest.raises(ValueError, match="invalid numeric state"):
            decode_state(ENCODED[:size])
