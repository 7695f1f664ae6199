"""The plots draw the numbers that they are given."""

import attrs
import pytest

import ergocast as ec
from ergocast.adapters.plots import plot_ahead, plot_scores, save_figure


def get_legend_labels(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_bars_stack_each_steps_probabilities():
    figure = plot_ahead([{"a": 0.25, "b": 0.75}, {"a": 0.5, "b": 0.5}])
    bands = [
        [(bar.get_center()[0], bar.get_y(), bar.get_height()) for bar in bars]
        for bars in figure.axes[0].containers
    ]
    assert bands == [[(1, 0, 0.25), (2, 0, 0.5)], [(1, 0.25, 0.75), (2, 0.5, 0.5)]]
    legend_colors = [handle.get_facecolor() for handle in figure.legends[0].legend_handles]
    a_color, b_color = (bars[0].get_facecolor() for bars in figure.axes[0].containers)
    assert (get_legend_labels(figure), legend_colors) == (["b", "a"], [b_color, a_color])


def test_the_least_likely_symbols_share_one_band():
    figure = plot_ahead([{weight: weight / 78 for weight in range(1, 13)}])
    assert get_legend_labels(figure) == ["all others", *map(str, range(12, 3, -1))]
    assert figure.axes[0].containers[-1][0].get_height() == pytest.approx(6 / 78)


def test_labels_are_plain_text(tmp_path):
    figure = plot_ahead([{"$x^$": 0.25, "_hidden": 0.25, "\x1b[31m": 0.25, ec.END: 0.25}])
    assert get_legend_labels(figure) == ["<END>", "\\x1b[31m", "_hidden", "$x^$"]
    save_figure(figure, tmp_path / "plot.svg")  # "$x^$" is invalid mathtext, so parsing would raise


def test_scores_plot_log_loss_against_count_and_accuracy_against_probability():
    score = attrs.evolve(
        ec.score("ab" * 100),
        curve=((1, 9.0), (50, 1.5), (200, 0.5)),
        calibration=((0.15, 0.9, 3), (0.55, 0.3, 40), (0.95, 0.7, 157)),
    )
    figure = plot_scores({"first": score, "second": attrs.evolve(score, impossible=1)})
    learning_axes, calibration_axes = figure.axes
    assert learning_axes.lines[0].get_xydata().tolist() == [[50, 1.5], [200, 0.5]]
    diagonal, first_line, second_line = calibration_axes.lines
    assert diagonal.get_xydata().tolist() == [[0, 0], [1, 1]]
    assert first_line.get_xydata().tolist() == [[0.55, 0.3], [0.95, 0.7]]
    assert "probability" in calibration_axes.get_xlabel()
    assert second_line.get_color() == learning_axes.lines[1].get_color() != first_line.get_color()
    assert get_legend_labels(figure) == ["first", "second (infinite log-loss)"]


def test_calibration_of_an_overconfident_state_lies_below_the_diagonal():
    score = ec.score("aab" * 100, ec.freeze(ec.fold("a" * 100 + "b", ec.start(rule="frequency"))))
    ((probability, accuracy),) = plot_scores({"rule": score}).axes[1].lines[1].get_xydata()
    assert probability > 0.9
    assert accuracy == pytest.approx(2 / 3)
