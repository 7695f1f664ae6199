"""The workflow of `ergocast score`."""

import contextlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric
from ergocast.analysis.comparison import BASELINES, Comparison, compare_rules
from ergocast.analysis.time_order import plan_blocks, score_block_symbols

from ..formats.files import StrPath
from ..pipeline import Dataset
from .inputs import Inputs, describe_assumption, read_inputs
from .learning import check_not_input
from .progress import ProgressCallback, track_progress
from .score_table import check_table_path, write_score_table
from .states import create_initial_state, select_stream

MIN_PARALLEL_ITEM_COUNT = 200_000
MAX_WORKER_COUNT = 2  # more would finish long before the blend, and each holds the input
_MEASURES = ("bits", "brier", "accuracy", "impossible")


@attrs.frozen(kw_only=True)
class ScoreReport:
    """The result of `score_inputs`.

    Attributes:
        result: The `Comparison` of the rules, or the `NumericScore` of numeric readings.
        per_symbol_rule: The rule whose scores were written to `per_symbol`.
        assumption: What was assumed about the ends of keyed cases.
        notices: What the user should know about the input.
    """

    result: Comparison | numeric.NumericScore
    per_symbol_rule: str | None = None
    assumption: str | None = None
    notices: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of the command, without its verdict."""
        if not isinstance(self.result, Comparison):
            return self.result.to_dict()
        scores = self.result.scores
        return {
            "count": scores[self.result.best].count,
            "alphabet": len(self.result.alphabet),
            "rules": {
                name: {measure: getattr(score, measure) for measure in _MEASURES}
                for name, score in scores.items()
            },
            "best": self.result.best,
            "per_symbol_rule": self.per_symbol_rule,
            "assumed": self.assumption,
        }


def score_inputs(
    inputs: Inputs,
    rules: Sequence[str] = (),
    *,
    per_symbol: StrPath | None = None,
    force: bool = False,
    jobs: int = 1,
    progress: ProgressCallback | None = None,
) -> ScoreReport:
    """Compare the rules and baselines on the sources, or score numeric readings.

    With a model, every rule first learns the model's history.

    Args:
        inputs: The result of `resolve_inputs`.
        rules: Names from `ergocast.RULES`. The default is all.
        per_symbol: A CSV or Parquet file to write, with a row for each item. The rows are those
            of the best of `rules`: by default, of the model's rule or the best of all.
        force: Replace `per_symbol` if it exists.
        jobs: The most processes to use on a large input. Workers import the main module.
        progress: Receives the progress of reading and scoring.

    Returns:
        The scores.

    Raises:
        SettingError: There is nothing to score, or `rules` are given for numeric readings.
        InputError: A source is invalid, or `per_symbol` exists.

    Example:
        >>> from ergocast.adapters.workflows.inputs import resolve_inputs
        >>> inputs = resolve_inputs("docs/examples/seattle-weather.csv", column="weather")
        >>> score_inputs(inputs).result.best
        'blend'
    """
    if per_symbol is not None:
        check_not_input(inputs, per_symbol)
        check_table_path(per_symbol, force=force)
    dataset = read_inputs(inputs, progress=progress, for_scoring=True)
    result: Comparison | numeric.NumericScore
    if dataset.is_numeric:
        result, columns = _score_readings(inputs, dataset, rules, per_symbol is not None, progress)
        rule = None
    else:
        result = _compare_rules(inputs, dataset, rules, jobs, progress)
        rule = None if per_symbol is None else _select_rule(inputs, rules, result)
        columns = _score_rows(dataset, result.initial_states[rule]) if rule else {}
    if per_symbol is not None:
        write_score_table(dataset, columns, per_symbol, force=force)
    return ScoreReport(
        result=result,
        per_symbol_rule=rule,
        assumption=describe_assumption(inputs, dataset),
        notices=tuple(dataset.notices),
    )


def _compare_rules(
    inputs: Inputs,
    dataset: Dataset,
    rules: Sequence[str],
    jobs: int,
    progress: ProgressCallback | None,
) -> Comparison:
    with contextlib.ExitStack() as stack:
        executor = None
        if jobs > 1 and len(dataset) >= MIN_PARALLEL_ITEM_COUNT:
            from .workers import open_executor  # slow to import

            executor = stack.enter_context(open_executor(min(jobs - 1, MAX_WORKER_COUNT)))
        return compare_rules(
            dataset,
            rules,
            history=_get_history(inputs),
            warm_up_count=dataset.warm_up_count,
            alphabet=dataset.bins.labels if dataset.bins else (),
            window=inputs.state.window if inputs.model else inputs.window,
            executor=executor,
            progress=progress,
        )


def _select_rule(inputs: Inputs, rules: Sequence[str], comparison: Comparison) -> str:
    model_rule = inputs.state.rule if inputs.model else None
    model_rules = [name for name, rule in ec.RULES.items() if rule == model_rule]
    candidates = rules or model_rules or [name for name in ec.RULES if name not in BASELINES]
    return min(candidates, key=lambda name: comparison.scores[name].bits)


def _score_rows(dataset: Dataset, state: ec.State[Any]) -> dict[str, Any]:
    stream = select_stream(dataset, state)
    plan = plan_blocks(stream, dataset.time_order, dataset.warm_up_count)
    return {"symbol": dataset.symbols} | score_block_symbols(stream, state, plan).to_dict()


def _get_history(inputs: Inputs) -> Iterable[Any]:
    """Return what every rule learns before scoring starts."""
    if inputs.state is None:
        return ()
    return chain(inputs.state.history(), [] if inputs.continues else [inputs.state.opening])


def _score_readings(
    inputs: Inputs,
    dataset: Dataset,
    rules: Sequence[str],
    needs_columns: bool,
    progress: ProgressCallback | None,
) -> tuple[numeric.NumericScore, dict[str, Any]]:
    if rules:
        raise ec.SettingError("`rule` applies to symbols: add `bins` or `as_is`, or omit it")
    state = create_initial_state(inputs, dataset)
    independent = bool(dataset.keys)  # no key learns from another's later readings
    readings = track_progress(dataset.events, "Scoring", progress)
    result = numeric.score(readings, state, independent=independent)
    if result.count == 0:
        raise ec.SettingError("there are too few readings to score")
    if not needs_columns:
        return result, {}
    rows = numeric.score_readings(dataset.events, state, independent=independent)
    return result, rows.to_dict()
