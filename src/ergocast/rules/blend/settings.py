"""The settings of the blend."""

from typing import ClassVar

import attrs

from ..._index.trie import EMPTY_TRIE
from ...errors import validate_integer, validate_proportion
from ..base import Rule
from ..forward.settings import Forward
from .guard import Guard
from .learner import BlendLearner
from .parameters import create_parameters
from .priors import PRIOR_WEIGHTS

MAX_DEPTH = 48  # the product of this many gates still fits a float


def _validate_depth(value: int) -> int:
    return validate_integer("depth", value, 1, MAX_DEPTH)


def _validate_tolerance(value: float) -> float:
    return validate_proportion("tolerance", value)


@attrs.frozen(kw_only=True)
class Blend(Rule):
    """Weigh every context that matches the present, and learn the weights as it goes.

    A guard moves the forecast towards that of "forward", so the convergence
    guarantees hold. `Blend()` is the rule "blend".

    Args:
        depth: The longest context whose successors are counted, from 1 to 48. Longer
            repeats and a seasonal period are found whatever the depth.
        tolerance: The most that the guard may cost on any sequence, in nats a symbol (δ).

    Raises:
        SettingError: If `depth` is out of range, or `tolerance` is not between 0 and 1.

    Example:
        >>> from ergocast import fold, start
        >>> fold("abcabcabcab", start(rule=Blend(depth=8))).estimate.top(1)[0][0]
        'c'
    """

    kind: ClassVar[str] = "blend"
    uses_events: ClassVar[bool] = True

    depth: int = attrs.field(default=16, converter=_validate_depth)
    tolerance: float = attrs.field(default=1e-6, converter=_validate_tolerance)

    @property
    def consistent(self) -> bool:
        """Always true: the guard ties every blend to "forward"."""
        return True

    def create_learner(self, declared_size: int) -> BlendLearner:
        """Return the learner before any data."""
        return create_blend_learner(self, declared_size, PRIOR_WEIGHTS)


def create_blend_learner(rule: Blend, declared_size: int, weights: list[float]) -> BlendLearner:
    """Return the learner before any data, starting at `weights`."""
    guard = Guard(Forward().create_learner(declared_size).bounds, rule.tolerance, 0.0)
    return BlendLearner(EMPTY_TRIE, declared_size, rule.depth, create_parameters(weights), guard)
