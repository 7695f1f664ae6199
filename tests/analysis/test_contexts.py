import pandas as pd
from sources import generate_noise

import ergocast as ec


def test_the_context_that_matters_comes_first():
    data = [*"".join(["ab!", "aa", "bb", "ba"][pick] + "." for pick in generate_noise(4, 600))]
    rows = ec.contexts(ec.fold(data))
    row = next(row for row in rows if row.context == ("a", "b"))
    assert (row.symbol, row.frequency, row.occurrences) == ("!", 1, data.count("!"))
    assert row.shorter_frequency < 0.5
    assert list(pd.DataFrame(rows)["bits"]) == sorted((row.bits for row in rows), reverse=True)


def test_noise_has_no_contexts_to_show():
    assert ec.contexts(ec.fold(generate_noise(3, 5000))) == []
