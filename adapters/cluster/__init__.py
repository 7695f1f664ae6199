"""Two Dask jobs, for more keys or sequences than one machine can process.

Workers read the input and write the results, so all must see the same paths. Every task is a pure
function of its input and replaces its output atomically, so Dask may repeat it after losing a
worker. The schema is inferred once from all files, so every worker reads a value as `read` does.
"""

from .learning import learn_by_key
from .scoring import score_files
from .tasks import OutputFile

__all__ = ["OutputFile", "learn_by_key", "score_files"]
