import random
import struct
from collections import Counter

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from ergocast._index.histograms import (
    BIN_COUNT,
    EMPTY_HISTOGRAMS,
    KEY_MASK,
    MAX_COUNT,
    restore_histograms,
)
from ergocast._index.table import create_owner


def read_histogram(table, key):
    counts = vec[float]([0.0] * BIN_COUNT)
    total = table.read(key, vec[i64](range(BIN_COUNT)), counts, 0)
    assert total == sum(counts)
    return {bin_index: count for bin_index, count in enumerate(counts) if count}


def test_every_version_keeps_its_counts_and_restores_them():
    generator = random.Random(0)
    keys = [0, KEY_MASK, *(generator.randrange(KEY_MASK) for _ in range(60))]
    table, expected, versions = EMPTY_HISTOGRAMS, {key: Counter() for key in keys}, []
    for _ in range(5):
        table = table.to_writable_histograms(create_owner())
        for _ in range(1500):
            key, bin_index = generator.choice(keys), generator.randrange(BIN_COUNT)
            table.increment(key, bin_index)
            expected[key][bin_index] += 1
        versions.append((table, {key: dict(counts) for key, counts in expected.items()}))
    for table, counts_by_key in versions:
        restored = restore_histograms(table.to_bytes(), create_owner())
        assert restored.to_bytes() == table.to_bytes()
        for each in (table, restored):
            assert {key: read_histogram(each, key) for key in keys} == counts_by_key


def test_unmapped_bins_count_only_towards_the_total():
    table = EMPTY_HISTOGRAMS.to_writable_histograms(create_owner())
    for bin_index in (0, 1, 1, 5):
        table.increment(7, bin_index)
    counts = vec[float]([0.0] * 3)
    assert table.read(7, vec[i64]([-1, 0]), counts, 2) == 4
    assert list(counts) == [0.0, 0.0, 2.0]


def test_a_full_histogram_is_halved_and_its_neighbours_are_not():
    table = EMPTY_HISTOGRAMS.to_writable_histograms(create_owner())
    for key, bin_index, count in [(0, 0, 6), (2, 0, 6), (1, 0, 1), (1, 9, 7), (1, 3, MAX_COUNT)]:
        for _ in range(count):
            table.increment(key, bin_index)
    assert read_histogram(table, 1) == {0: 1, 3: MAX_COUNT // 2, 9: 4}
    assert read_histogram(table, 0) == read_histogram(table, 2) == {0: 6}


@pytest.mark.parametrize("row", [-1, 1 << 34, MAX_COUNT])
def test_an_invalid_row_is_refused(row):
    with pytest.raises(ValueError, match="row 0 is invalid"):
        restore_histograms(struct.pack("<q", row), create_owner())
