"""Estimates from any source, as its events arrive."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Generic, Self, TypeVar, overload

import anyio
import anyio.lowlevel
import attrs
from anyio.abc import ObjectReceiveStream, ObjectSendStream

import ergocast as ec
from ergocast import numeric

from ..storage.model_file import ModelFile
from ..workflows.inputs import resolve_inputs
from .forecasting import KeySettings, Step, get_immutable_state
from .item_steps import step_items
from .items import Runs, read_items
from .preparation import convert_to_model
from .sources import FileSource, resolve_source, validate_seconds
from .steps import STEPS_PER_TASK_SWITCH, StreamSettings, step_bytes

S = TypeVar("S")
T = TypeVar("T")


class Stream(Generic[T]):
    """An async iterator that reads no further than it is asked to.

    It closes what it opened, and saves its checkpoint, when it ends, fails or is cancelled. For
    the same on a `break`, use it in `async with`.

    Example:
        >>> async def main():
        ...     async with stream(["a", "b", "c"]) as estimates:
        ...         await anext(estimates)
        ...     return estimates.state.count
        >>> anyio.run(main)
        1
    """

    def __init__(self, runs: Runs, get_result: Callable[[Step], T]) -> None:
        self._runs, self._get_result = runs, get_result
        self._run: Iterator[Step] = iter(())
        self._delivered_count = 0
        self._is_closed = False
        self._state: Any = None

    @property
    def state(self) -> Any:
        """The whole state after the last result, such as a `KeyedState`; None before the first."""
        return get_immutable_state(self._state)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        # Nothing is awaited between taking a step and delivering its result.
        try:
            if self._delivered_count % STEPS_PER_TASK_SWITCH == 0:
                await anyio.lowlevel.checkpoint()
            while (step := next(self._run, None)) is None:
                if self._is_closed:
                    raise anyio.ClosedResourceError("the stream was closed before its end")
                self._run = iter(await anext(self._runs))
        except StopAsyncIteration:
            raise
        except BaseException as error:
            await self.aclose()
            if isinstance(error, ec.SymbolError):
                raise error.with_position(self._delivered_count) from None
            raise
        self._delivered_count += 1
        self._state = step[2]
        return self._get_result(step)

    async def aclose(self) -> None:
        """Close at once whatever the stream opened."""
        self._is_closed, self._run = True, iter(())
        with anyio.CancelScope(shield=True):
            await self._runs.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


@overload
def stream(source: Any, state: ec.State[S], **options: Any) -> Stream[ec.Estimate[S]]: ...
@overload
def stream(
    source: Any, state: numeric.NumericState, **options: Any
) -> Stream[numeric.NumericEstimate]: ...
@overload
def stream(source: Any, state: ModelFile | None = None, **options: Any) -> Stream[Any]: ...
def stream(source: Any, state: Any = None, **options: Any) -> Stream[Any]:
    """Return the estimate after each event of `source`.

    Args:
        source: An iterable or async iterable of symbols, readings or events. Or bytes, which are
            parsed as `read` does: a `Path`, an open file, an anyio byte stream, `follow(path)` or
            `connect(address)`. A file, socket or channel that you pass stays open.
        state: A state to continue from, or a `ModelFile`, whose options then apply.
        **options: The fields of `ReadOptions`, and `checkpoint` (a file to save to and resume
            from), `checkpoint_interval` (seconds), `force` (as in `save_model`), `strict` (a bad
            record is an error, and is not skipped), `on_notice` (receives each notice; by default
            they are logged) and `continues` (no gap after the state's history; the default unless
            it is a `ModelFile`).

    Returns:
        An async iterator of `Estimate`, or of `NumericEstimate` for numeric readings.

    Raises:
        SettingError: An argument is invalid.
        InputError: During iteration, the source or the checkpoint is invalid.

    Example:
        >>> async def main():
        ...     return [estimate.top(1)[0][0] async for estimate in stream(list("abab"))]
        >>> anyio.run(main)
        ['a', 'a', 'b', 'a']
    """
    if isinstance(state, ec.KeyedState):
        raise ec.SettingError("`state` has keys: use `stream_by_key`, or pass its `base`")
    options.setdefault("continues", state is not None and not isinstance(state, ModelFile))
    return Stream(_create_runs(source, state, None, **options), operator.itemgetter(1))


@overload
def stream_by_key(
    source: Any, state: ec.State[S] | ec.KeyedState[ec.State[S]], **options: Any
) -> Stream[tuple[Any, ec.Estimate[S]]]: ...
@overload
def stream_by_key(source: Any, state: Any = None, **options: Any) -> Stream[tuple[Any, Any]]: ...
def stream_by_key(source: Any, state: Any = None, **options: Any) -> Stream[tuple[Hashable, Any]]:
    """Return `(key, estimate)` after each event. Each key is a branch, which `END` releases.

    Args:
        source: An iterable or async iterable of `(key, symbol)`. Or bytes, as for `stream`, with
            `key` or `key_pattern`.
        state: The initial state of each key, a `KeyedState` to continue from, or a `ModelFile`.
        **options: Those of `stream`, and `shared`, `max_keys` and `idle_timeout` as in
            `start_keyed`. With `continues`, the open cases of a `ModelFile` continue from their own
            events, and the keys of a bare state from its history.

    Returns:
        An async iterator, whose `state` is the `KeyedState` so far.

    Raises:
        SettingError: An argument is invalid.
        InputError: During iteration, the source or the checkpoint is invalid.

    Example:
        >>> async def main():
        ...     results = stream_by_key([("A", "open"), ("B", "open"), ("A", ec.END)])
        ...     return [key async for key, estimate in results], results.state.list_keys()
        >>> anyio.run(main)
        (['A', 'B', 'A'], ['B'])
    """
    names = "shared", "max_keys", "idle_timeout"
    keys = KeySettings(**{name: options.pop(name, None) for name in names})
    keys.apply(None, continues=False)  # invalid settings fail at the call
    return Stream(_create_runs(source, state, keys, **options), operator.itemgetter(0, 1))


def _create_runs(source: Any, state: Any, keys: KeySettings | None, **options: Any) -> Runs:
    names = options.keys() & attrs.fields_dict(StreamSettings)
    settings = StreamSettings(keys=keys, **{name: options.pop(name) for name in names})
    validate_seconds("checkpoint_interval", settings.checkpoint_interval)
    continues = options.pop("continues", False)
    model, byte_source = convert_to_model(state), resolve_source(source)
    paths = [byte_source.path] if isinstance(byte_source, FileSource) else []
    has_options = options.keys() - {"encoding"} or (model and model.options)
    if byte_source and not (paths or has_options or settings.checkpoint):
        options["split"] = "lines"  # a handle or socket has no name that could imply a format
    inputs = resolve_inputs(*paths, model=model, continues=continues, **options)
    if byte_source is None:
        return step_items(read_items(source), inputs, settings)
    return step_bytes(byte_source, inputs, settings)


async def relay(
    symbols: ObjectReceiveStream[Any],
    estimates: ObjectSendStream[ec.Estimate[S]],
    state: ec.State[S] | None = None,
) -> ec.State[S]:
    """Send the estimate after each symbol received, with back-pressure, and close both ends.

    Args:
        symbols: The channel to read. The relay stops when its sender closes.
        estimates: The channel to write. The relay stops when its receiver closes.
        state: The state to continue from.

    Returns:
        The state of the last estimate sent.

    Example:
        >>> async def main():
        ...     feed, symbols = anyio.create_memory_object_stream(1)
        ...     estimates, results = anyio.create_memory_object_stream(1)
        ...     with results:
        ...         with feed:
        ...             feed.send_nowait("a")
        ...         return (await relay(symbols, estimates)).count
        >>> anyio.run(main)
        1
    """
    last_state = ec.fold((), state)
    async with symbols, estimates, stream(symbols, last_state) as results:
        async for estimate in results:
            try:
                await estimates.send(estimate)
            except anyio.BrokenResourceError:
                break
            last_state = estimate.state
    return last_state
