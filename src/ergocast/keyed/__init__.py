"""Many live sequences, one for each key, as one immutable value."""

from .state import KeyedState, ReleasedKey
from .transitions import expire_keys, release_key, start_keyed, step_keyed

__all__ = ["KeyedState", "ReleasedKey", "expire_keys", "release_key", "start_keyed", "step_keyed"]
