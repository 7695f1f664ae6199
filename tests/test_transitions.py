import functools
import inspect
import itertools
import pickle
import pydoc
import random
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources import generate_chain, run_python_code

import ergocast as ec
from ergocast import adapters

WEATHER = ec.fold(["rain", "sun"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ec.start(rule="ppm"), "one of 'forward'.*not 'ppm'"),
        (lambda: ec.start(rule="paper"), "needs a declared alphabet"),
        (lambda: ec.start(window=0), "window must be .* not 0"),
        (lambda: ec.start(window=2.5), "window must be .* not 2.5"),
        (lambda: ec.start("blend"), r"write start\(rule='blend'\)"),
        (lambda: ec.fold("rain", WEATHER), r"pass \['rain'\] for the symbol"),
        (lambda: ec.scan("rain", WEATHER), r"pass \['rain'\]"),
        (lambda: ec.score("rain", WEATHER), r"pass \['rain'\]"),
        (lambda: ec.fold_sequences(["rain", "sun"], WEATHER), r"pass \['rain'\]"),
        (lambda: ec.compute_log_probability(WEATHER, "sun"), r"pass \['sun'\]"),
        (lambda: ec.fold(pl.Series(["a", None])), "position 1 is a missing value"),
        (lambda: ec.fold(pa.chunked_array([[1], [None]])), "position 1 is a missing value"),
        (lambda: ec.fold(pd.Series(["a", None], dtype=object)), "position 1 is a missing value"),
        (lambda: ec.start([]), "alphabet is empty"),
        (lambda: ec.start(4), "alphabet must be iterable, not 4"),
        (lambda: ec.start("aba"), "'a' at position 2 is in the alphabet twice"),
        (lambda: ec.start(["a", ec.GAP]), "GAP at position 1"),
        (lambda: ec.update(ec.start("ab"), ec.END), "END at position 0 is not in the declared"),
        (lambda: ec.fold(ec.start(), "ab"), "state must be a State, not 'ab'"),
        (lambda: ec.update(ec.start().estimate, "a"), r"use its \.state"),
        (lambda: ec.fold(pd.DataFrame({"a": [1]})), "pass one column"),
        (lambda: ec.fold(np.zeros((2, 2))), "one dimension"),
        (lambda: ec.fold_sequences([[1], 2]), "2 at position 1 is not a sequence"),
        (lambda: ec.recurrences(ec.start(), 0), "k must be"),
        (lambda: ec.recurrences(ec.freeze(ec.start()), 99), "keeps only its last"),
        (lambda: ec.merge(ec.start(), ec.start(rule="blend")), "rules forward and blend"),
        (lambda: ec.merge(ec.start(), ec.start(window=5)), "windows None and 5"),
        (lambda: ec.merge(ec.start("ab"), ec.start("ba")), "alphabets differ"),
    ],
)
def test_invalid_argument_is_explained(call, message):
    with pytest.raises(ec.ErgocastError, match=message) as caught:
        call()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_position_counts_across_batches():
    with pytest.raises(ec.SymbolError, match="position 5000"):
        ec.score(iter("ab" * 2500 + "z"), ec.start("ab"))


@pytest.mark.parametrize("window", [None, 50])
def test_deferred_states_resolve_in_any_order(window):
    data, empty = generate_chain(3, 300), ec.start(window=window)
    states = list(enumerate(itertools.accumulate(data, ec.update, initial=empty)))
    random.Random(0).shuffle(states)
    for length, state in states:
        branch = ec.update(state, "other")
        assert branch.estimate == ec.fold([*data[:length], "other"], empty).estimate
        assert state == ec.fold(data[:length], empty)


def test_deferred_update_keeps_the_first_spelling_of_its_own_branch():
    trunk = functools.reduce(ec.update, "ab", ec.start())
    assert [repr(ec.update(trunk, one).alphabet[-1]) for one in (1, 1.0, True)] == [
        "1",
        "1.0",
        "True",
    ]


@pytest.mark.parametrize("length", [127, 128, 129, pytest.param(1000, marks=pytest.mark.large)])
def test_different_states_have_different_hashes(length):
    tail = generate_chain(4, length - 5)
    states = [
        ec.fold([*head, *tail], ec.start(range(4)))
        for head in itertools.product(range(4), repeat=5)
    ]
    states += [ec.fold([index]) for index in range(100)]
    assert len(set(map(hash, states))) == len(states)


@pytest.mark.large
@pytest.mark.parametrize("call", ["ec.fold(data)", "ec.score(data, ec.start(rule='blend'))"])
def test_compiled_loop_handles_signals_while_it_runs(call):
    code = f"""
import random, signal, ergocast as ec
data, calls = random.Random(0).randbytes(1_000_000 if "fold" in {call!r} else 4000), set()
def record(number, frame):
    calls.add(frame.f_code.co_name)
signal.signal(signal.SIGALRM, record)
signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
{call}
signal.setitimer(signal.ITIMER_REAL, 0)
print(*calls)
"""
    assert "yield_to_interpreter" in run_python_code(code)


def test_scan_is_lazy():
    assert next(ec.scan(itertools.count())).state.count == 1


def test_states_differ_by_settings_history_and_freezing():
    states = [
        ec.fold("ab"),
        ec.fold("ba"),
        ec.fold("ab", ec.start("ab")),
        ec.fold("ab", ec.start(window=9)),
        ec.fold("ab", ec.start(rule=ec.Forward(smooth=False))),
        ec.fold(["a", ec.GAP, "b"]),
        ec.freeze(ec.fold("ab")),
        ec.fold("ab" + "c" * 600),
        ec.fold("ab" + "c" * 9 + "a" + "c" * 590),
    ]
    assert all(first != second for first, second in itertools.combinations(states, 2))


def test_open_cases_learn_no_end():
    assert ec.fold_sequences(["ab", "ac"], complete=False).alphabet == ("a", "b", "c")


@pytest.mark.large
def test_state_and_its_branches_are_small():
    data = generate_chain(4, 1_000_000)
    tracemalloc.start()
    trunk = ec.fold(data)
    trunk_size = tracemalloc.get_traced_memory()[0]
    branches = [ec.step(trunk, i % 4)[0] for i in range(10_000)]
    total_size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert trunk_size <= 24 * trunk.count
    assert total_size - trunk_size <= 5000 * len(branches)


def test_importing_loads_no_heavy_library():
    loaded = run_python_code("import sys, ergocast; print(*sys.modules)").split()
    heavy = {
        "anyio",
        "asyncio",
        "click",
        "dask",
        "matplotlib",
        "numpy",
        "pandas",
        "pyarrow",
        "rich",
        "trio",
    }
    assert not {*heavy, "ergocast.adapters"} & set(loaded)


@pytest.mark.parametrize("package", [ec, adapters])
def test_every_public_name_has_help(package):
    for name in package.__all__:
        value = getattr(package, name)
        if callable(value):
            assert value.__doc__.splitlines()[0] in pydoc.plain(pydoc.render_doc(value)), name
        if inspect.isclass(value):
            members = [m for key, m in vars(value).items() if not key.startswith("_")]
            own = [m for m in members if inspect.isfunction(m) or isinstance(m, property)]
            assert all(inspect.getdoc(member) for member in own), name
