"""XES event logs (IEEE 1849). A trace attribute is the column "case:" plus its key."""

from collections import Counter
from collections.abc import Sequence
from xml.parsers import expat

import attrs

from ..errors import InputError, LimitError, format_value
from .base import MAX_LINE_LENGTH, Parser, RecordBatch
from .json_fields import MAX_NESTING_DEPTH, FieldSelector
from .options import ReadOptions

ACTIVITY, CASE, TIMESTAMP = "concept:name", "case:concept:name", "time:timestamp"


class XesParser(Parser):
    """By default the activity is the symbol, the trace is the key and the timestamp the time."""

    split = "bytes"

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(
            attrs.evolve(options, column=options.column or ACTIVITY, key=options.key or CASE)
        )
        self._xml = expat.ParserCreate(None if options.encoding == "utf-8" else options.encoding)
        self._xml.StartElementHandler = self._start_element
        self._xml.EndElementHandler = self._end_element
        self._xml.EntityDeclHandler = self._refuse_entity
        self._selector: FieldSelector | None = None
        self._path: list[str] = []
        self._trace: dict[str, str] = {}
        self._events: list[tuple[int, dict[str, str]]] = []
        self._trace_counts: Counter[str] = Counter()
        self._trace_count = self._byte_count = 0
        self._has_default_time = False

    def parse(self, data: Sequence[int], first_number: int) -> RecordBatch:
        self._byte_count += len(data)
        self._feed_xml(bytes(data), is_final=False)
        if self._byte_count - self._xml.CurrentByteIndex > MAX_LINE_LENGTH:
            raise LimitError(
                f"{self._location}: a tag exceeds the limit of {MAX_LINE_LENGTH:,} bytes"
            )
        return self._selector.take_batch() if self._selector else RecordBatch()

    def finish(self) -> RecordBatch:
        self._feed_xml(b"", is_final=True)
        return self._selector.take_batch(is_final=True) if self._selector else RecordBatch()

    @property
    def _location(self) -> str:
        return f"line {self._xml.CurrentLineNumber}"

    def _feed_xml(self, data: bytes, is_final: bool) -> None:
        try:
            self._xml.Parse(data, is_final)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise InputError(
                f"line {error.lineno}: invalid XML: {cause}; if it is intact, check `encoding`"
            ) from None
        except InputError:
            raise
        except (ValueError, LookupError) as error:  # Expat supports few multi-byte encodings.
            raise InputError(f"the XML encoding is not supported: {error}") from None

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise LimitError(
            f"{self._location}: XML entity declarations are not accepted: {format_value(name)}"
        )

    def _start_element(self, qualified_name: str, attributes: dict[str, str]) -> None:
        path, tag = self._path, qualified_name.rpartition(":")[2]
        if not path and tag != "log":
            raise InputError(f"the XML root is {format_value(tag)}, but that of XES is 'log'")
        if len(path) >= MAX_NESTING_DEPTH:
            raise LimitError(f"{self._location}: XML nesting exceeds the limit of {len(path)}")
        if len(path) == 3 and path[2] == "event" and path[1] == "trace":
            self._events[-1][1][attributes.get("key", "")] = attributes.get("value", "")
        elif len(path) == 2 and path[1] == "trace":
            if tag == "event":
                self._events.append((self._xml.CurrentLineNumber, {}))
            else:
                self._trace["case:" + attributes.get("key", "")] = attributes.get("value", "")
        elif len(path) == 1 and tag == "event":
            self.reject(self._xml.CurrentLineNumber, "the event belongs to no trace")
        path.append(tag)

    def _end_element(self, qualified_name: str) -> None:
        if self._path.pop() == "trace" and len(self._path) == 1:
            self._trace_count += 1
            if self._events:
                self._add_trace(self._selector or self._create_selector())
            self._trace, self._events = {}, []

    def _create_selector(self) -> FieldSelector:
        if self.options.time is None and TIMESTAMP in self._events[0][1]:
            self.options, self._has_default_time = attrs.evolve(self.options, time=TIMESTAMP), True
        self._selector = FieldSelector(self.options)
        return self._selector

    def _add_trace(self, selector: FieldSelector) -> None:
        # Traces with equal names, or with none, must stay separate cases.
        name = self._trace.get(CASE) or str(self._trace_count)
        self._trace_counts[name] += 1
        count = self._trace_counts[name]
        self._trace[CASE] = name if count == 1 else f"{name} ({count})"
        for number, event in self._events:
            record = self._trace | event
            if self._has_default_time and TIMESTAMP in event:
                self._trace[TIMESTAMP] = event[TIMESTAMP]  # for a later event without one
            selector.add_record(record, number, ", ".join(map("=".join, event.items())))
