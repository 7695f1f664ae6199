"""The state that new input is read into, and the items that it reads."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import ergocast as ec
from ergocast import numeric

from ..errors import InputError, format_value
from ..pipeline import Dataset, InputSchema, ReadOptions, create_symbol_converter
from ..pipeline.symbols import get_alphabet
from ..records import format_label
from ..storage.model_file import NUMERIC_SECTION
from .inputs import Inputs

SUGGESTION_COUNT = 10


def create_initial_state(inputs: Inputs, dataset: Dataset | None = None) -> Any:
    """Return the state to read the sources into.

    That is the model's state, after a `GAP` or `BEGIN` unless `inputs.continues`. Without a model
    it is an empty state: numeric if `dataset` is, and otherwise of `inputs.rule`.

    Raises:
        SettingError: There are covariates and the rule is not the blend, or `inputs.rule` is
            given for numeric readings.
    """
    state = inputs.state
    if state is None:
        state = _create_empty_state(inputs, dataset)
    elif not inputs.continues:
        update = ec.update if isinstance(state, ec.State) else numeric.update
        state = update(state, state.opening)
    if inputs.options.covariates and not uses_events(state):
        raise ec.SettingError("only `rule` blend uses `covariates`, and only to forecast symbols")
    return state


def _create_empty_state(inputs: Inputs, dataset: Dataset | None) -> Any:
    if dataset is not None and dataset.is_numeric:
        if inputs.rule:
            raise ec.SettingError("`rule` applies to symbols: add `bins` or `as_is`, or omit it")
        return numeric.start(window=inputs.window)
    rule = inputs.rule or ("blend" if inputs.options.covariates else "forward")
    return start_state(rule, dataset, inputs.window)


def start_state(rule: str | ec.Rule, dataset: Dataset | None, window: int | None) -> ec.State[Any]:
    """Return an empty state. The paper's rule needs an alphabet, and gets that of `dataset`."""
    if rule != "paper" or dataset is None:
        return ec.start(rule=rule, window=window)
    alphabet = [symbol for symbol in dict.fromkeys(dataset) if symbol not in (ec.GAP, ec.BEGIN)]
    return ec.start(alphabet, rule=rule, window=window)


def load_reading_state(inputs: Inputs) -> Any:
    """Return the `NumericState` of the readings behind the model's bins, or None."""
    data = inputs.model.sections.get(NUMERIC_SECTION) if inputs.model else None
    return None if data is None else ec.loads(data)


def create_reading_state(inputs: Inputs) -> Any:
    """Return the `NumericState` to read the readings behind the bins into."""
    state = load_reading_state(inputs)
    if state is None:
        return numeric.start(window=inputs.state.window if inputs.model else inputs.window)
    return state if inputs.continues else numeric.update(state, state.opening)


def select_readings(dataset: Dataset) -> Sequence[Any]:
    """Return the readings behind the dataset's bins, as events if it has times."""
    readings = dataset.readings or ()
    if not dataset.times:
        return readings
    return [ec.Event(x, time=time) for x, time in zip(readings, dataset.times, strict=True)]


def uses_events(state: Any) -> bool:
    """Return whether the rule of `state` uses times and covariates."""
    return isinstance(state, ec.State) and state.rule.uses_events


def select_stream(dataset: Dataset, state: Any) -> Sequence[Any]:
    """Return the dataset's events if `state` uses them, and otherwise its symbols."""
    is_numeric = not isinstance(state, ec.State)  # its times reveal absent readings
    return dataset.events if is_numeric or uses_events(state) else dataset.symbols


@contextlib.contextmanager
def annotate_symbol_errors(dataset: Dataset) -> Iterator[None]:
    """Add the file and line to the error for a symbol that a declared alphabet refuses."""
    try:
        yield
    except ec.SymbolError as error:
        if error.symbol not in dataset.symbols:
            raise
        location = dataset.place(dataset.symbols.index(error.symbol))
        raise InputError(f"{location}: {format_value(error.symbol)} {error.reason}") from None


def parse_symbols(
    texts: Iterable[str], state: Any, options: ReadOptions, schema: InputSchema | None
) -> list[Any]:
    """Convert typed texts to symbols of `state`, or to readings if it is numeric.

    A text is one symbol, several separated by commas or spaces, or a marker such as END.

    Raises:
        InputError: A text is not a known symbol. A typing error must not pass for a new symbol.
    """
    convert = create_symbol_converter(options, schema, get_alphabet(state))
    if not isinstance(state, ec.State):
        return [convert(part) for text in texts for part in text.split()]
    bin_labels = schema.bins.labels if schema and schema.bins else ()
    known_symbols = {*state.alphabet, *ec.Marker, *bin_labels}

    def parse_text(text: str) -> list[Any]:
        for parts in [text], text.split(","), text.split(), [f"<{text}>"]:
            with contextlib.suppress(InputError):
                symbols = list(map(convert, parts))
                if symbols and known_symbols.issuperset(symbols):
                    return symbols
        frequent = ec.update(state, ec.GAP).estimate.top(SUGGESTION_COUNT)
        examples = ", ".join(format_value(format_label(symbol)) for symbol, _ in frequent)
        raise InputError(
            f"{format_value(text)} is not among the symbols learnt, such as {examples}"
        )

    return [symbol for text in texts for symbol in parse_text(text)]


def parse_chance_symbol(
    text: str, state: ec.State[Any], options: ReadOptions, schema: InputSchema | None
) -> Any:
    """Convert the argument `chance` to one symbol that `state` can forecast."""
    symbol, *other_symbols = parse_symbols([text], state, options, schema)
    if other_symbols:
        raise InputError(f"`chance` takes one symbol, not {format_value(text)}")
    if symbol is ec.END and symbol not in state.alphabet:
        raise InputError("no end was learnt: say which cases have ended, with `complete` or `ends`")
    return symbol
