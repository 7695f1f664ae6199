"""Rules as data: settings that print, compare and save."""

import abc
from typing import Any, ClassVar

from .._engine.learner import Learner
from ..errors import SettingError

MAX_ORDER = 4096

#: The subclasses that have been imported, by `kind`.
RULE_TYPES: dict[str, type["Rule"]] = {}


class Rule(abc.ABC):
    """The base of every rule. A subclass is a frozen attrs class of settings.

    To write a rule of your own, subclass `WeightedRule`.
    """

    __slots__ = ()

    #: Identifies the subclass in a saved state. A rule without one cannot be saved.
    kind: ClassVar[str] = ""
    #: Whether the rule keeps the times and covariates of events.
    uses_events: ClassVar[bool] = False

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if kind := vars(cls).get("kind"):
            # One module may define a class again: attrs does, to add slots.
            module = RULE_TYPES.get(kind, cls).__module__
            if module != cls.__module__:
                raise SettingError(f"the rule kind {kind!r} is already defined in {module}")
            RULE_TYPES[kind] = cls

    @property
    @abc.abstractmethod
    def consistent(self) -> bool:
        """Whether the convergence guarantees cover this rule, on one unbroken stream."""

    @abc.abstractmethod
    def create_learner(self, declared_size: int) -> Learner:
        """Return the internal state before any data. `declared_size` is 0 for an open alphabet."""
