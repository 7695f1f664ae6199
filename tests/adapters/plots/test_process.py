import io

import pytest

import ergocast as ec
from ergocast.adapters.plots import plot_process


def draw_texts(cases, **settings):
    """Return the texts of the graph, from top to bottom."""
    figure = plot_process(ec.count_transitions(ec.delimit(cases)), **settings)
    figure.savefig(io.BytesIO())
    texts = sorted(figure.axes[0].texts, key=lambda text: text.get_position()[::-1])
    return [text.get_text() for text in texts]


def test_nodes_follow_the_process_and_edges_show_probability_and_delay():
    case = [ec.Event("$x^$", time=0), ec.Event("pay", time=7200), ec.Event("pay", time=7260)]
    assert draw_texts([case] * 3) == [
        "<BEGIN>",
        "100%",
        "$x^$\n3×",
        "100%, 2.0 h",
        "pay\n6×, repeats: 50%, 1.0 min",
        "50%",
        "<END>",
    ]


def test_rare_symbols_are_omitted_and_an_unlikely_edge_stays_if_it_connects_one():
    texts = draw_texts(["ab"] * 94 + ["acb"] * 5 + ["azb"])
    assert "c\n5×" in texts
    assert "5%" in texts
    assert not any(text.startswith("z") for text in texts)


def test_many_symbols_are_cut_to_the_most_frequent():
    texts = draw_texts([["a", "b", number] for number in range(40)], max_symbols=3)
    assert sum("×" in text for text in texts) == 3


def test_a_stream_without_cases_is_refused():
    with pytest.raises(ec.SettingError, match="needs cases"):
        plot_process(ec.count_transitions("abab"))
