"""Records to events: the one pipeline of `read`, `stream`, `serve` and the Dask jobs."""

from ..formats.base import SourceLocation
from ..formats.options import FORMATS, SPLITS, ReadOptions
from ..formats.reader import BadRecord, ReadPosition
from .batches import EventBatch
from .dataset import Case, Dataset
from .live import LiveReader
from .reading import read, read_dataset
from .sampling import infer_schema
from .schema import InputSchema
from .symbols import create_symbol_converter

__all__ = [
    "FORMATS",
    "SPLITS",
    "BadRecord",
    "Case",
    "Dataset",
    "EventBatch",
    "InputSchema",
    "LiveReader",
    "ReadOptions",
    "ReadPosition",
    "SourceLocation",
    "create_symbol_converter",
    "infer_schema",
    "read",
    "read_dataset",
]
