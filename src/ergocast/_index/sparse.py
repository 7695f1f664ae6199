"""A reusable accumulator whose cost is proportional to the entries in use."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64


@final
class SparseVector:
    """Mutable scratch space. `indices[:length]` are the indices in use, in insertion order."""

    def __init__(self, capacity: i64) -> None:
        self.values: Final = vec[float]([0.0] * capacity)
        self.indices: Final = vec[i64]([0] * capacity)
        self.is_used: Final = vec[bool]([False] * capacity)
        self.length: i64 = 0

    def add(self, index: i64, value: float) -> None:
        if self.is_used[index]:
            self.values[index] += value
        else:
            self.is_used[index] = True
            self.values[index] = value
            self.indices[self.length] = index
            self.length += 1

    def clear(self) -> None:
        for offset in range(self.length):
            self.is_used[self.indices[offset]] = False
        self.length = 0
