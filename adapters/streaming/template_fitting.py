"""Fitting the templates of a log that cannot be read twice, such as a pipe."""

import contextlib
import time
from typing import Any

import attrs

from ..errors import InputError
from ..formats.reader import ParsedChunk, RecordReader
from ..pipeline import InputSchema, ReadOptions
from ..pipeline.events import assign_keys
from ..pipeline.schema import TEMPLATE_SAMPLE_COUNT, select_value_texts
from ..pipeline.templates import fit_templates
from .sources import Chunks

#: The total time to wait for more of the sample, once its first record has arrived.
SAMPLE_TIMEOUT_SECONDS = 1.0


async def prefetch_templates(
    chunks: Chunks, name: str, options: ReadOptions, schema: InputSchema | None
) -> tuple[Chunks, InputSchema | None]:
    """Read ahead in a raw log without templates, and fit them as for a file.

    Return all the chunks, from the first, and the schema. The caller still closes `chunks`.
    """
    if schema is not None and (schema.templates is not None or schema.format not in (None, "log")):
        return chunks, schema
    reader = RecordReader(name, options, is_live=True)
    prefetched: list[bytes] = []
    messages: list[Any] = []
    source_error: InputError | None = None

    def add_messages(parsed: ParsedChunk) -> None:
        messages.extend(assign_keys(parsed, options, name, reader.unit).batch.symbols)

    remaining_seconds = SAMPLE_TIMEOUT_SECONDS
    with contextlib.suppress(InputError):  # the caller meets it again, after the earlier records
        while reader.format in (None, "log") and len(messages) < TEMPLATE_SAMPLE_COUNT:
            start_time = time.monotonic()
            try:
                chunk = await anext(chunks, None)
            except InputError as error:
                chunk, source_error = None, error
            if chunk is None:
                add_messages(reader.finish())
                break
            if reader.format is not None:
                remaining_seconds -= time.monotonic() - start_time
            prefetched.append(chunk)
            add_messages(reader.feed(chunk) if chunk else reader.flush())
            if remaining_seconds <= 0:
                break
    if reader.format == "log":
        templates = fit_templates(select_value_texts(messages, options)[:TEMPLATE_SAMPLE_COUNT])
        schema = attrs.evolve(schema or InputSchema(), templates=templates)
    return _replay_chunks(prefetched, source_error, chunks), schema


async def _replay_chunks(prefetched: list[bytes], error: InputError | None, rest: Chunks) -> Chunks:
    for chunk in prefetched:
        yield chunk
    if error is not None:
        raise error
    async for chunk in rest:
        yield chunk
