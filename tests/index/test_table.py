import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from ergocast._index.table import KEY_SHIFT, VALUE_LIMIT, VALUE_MASK, Table, create_owner


@pytest.mark.parametrize("stride", [1, 16, 4096])
def test_every_version_of_a_table_stays_equal_to_its_dicts(stride):
    generator = random.Random(stride)
    versions = [(Table(None, 0), {}, {})]
    for _ in range(150):
        table, runs, objects = generator.choice(versions[-3:])
        table, runs, objects = Table(table, create_owner()), dict(runs), dict(objects)
        for key in generator.choices(range(0, 400 * stride, stride), k=generator.choice([1, 30])):
            action = generator.randrange(4)
            if action == 0:
                assert table.add_count(key, 5) == (not runs.get(key))
                old = runs.get(key) or [0]
                runs[key] = [old[0] + 5, *old[1:]]
            elif action == 1:
                runs[key] = list(range(1, generator.choice([1, 2, 4, 90])))
                table.set_run(key, vec[i64]([key << KEY_SHIFT | x for x in runs[key]]))
            elif action == 2:
                run = runs.get(key, [])
                value = max(run, default=0) + 1
                assert table.append_to_run(key, value, 3) == (len(run) < 3)
                runs[key] = [*run, value] if len(run) < 3 else run
            else:
                objects[key] = Table(None, 0)
                table.set_object(key, objects[key])
        versions.append((table, runs, objects))

    for table, runs, objects in versions:
        rows = sorted(key << KEY_SHIFT | x for key, run in runs.items() for x in run)
        assert sorted(row for row in table._get_rows() if not row & VALUE_LIMIT) == rows
        for key in range(0, 400 * stride, stride):
            assert [row & VALUE_MASK for row in table.get_run(key)] == runs.get(key, [])
            assert table.get_count(key) == (runs.get(key) or [0])[0]
            assert table.get_object(key) is objects.get(key)
