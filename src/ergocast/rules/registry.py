"""The rules that have a name, by which the library and the command select them."""

from collections.abc import Mapping
from types import MappingProxyType

from ..errors import SettingError, format_value
from .base import RULE_TYPES, Rule
from .baselines.settings import Baseline
from .blend.settings import Blend
from .forward.settings import PAPER, Forward

RULES: Mapping[str, Rule] = MappingProxyType(
    {
        "forward": Forward(),
        "blend": Blend(),
        "paper": PAPER,
        "frequency": Baseline(repeat=False),
        "repeat": Baseline(repeat=True),
        "markov": Forward.fixed(max_order=1),
    }
)


def resolve_rule(rule: str | Rule) -> Rule:
    """Return the rule itself, or the one with that name."""
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, str) and rule in RULES:
        return RULES[rule]
    names = ", ".join(map(repr, RULES))
    raise SettingError(f"rule must be one of {names} or a Rule, not {format_value(rule)}")


def get_rule_type(kind: str) -> type[Rule] | None:
    """Return the built-in or imported subclass of `Rule` with this `kind`."""
    return RULE_TYPES.get(kind)


def format_rule(rule: Rule) -> str:
    """Return the rule's name, or its settings if it has none."""
    return next((name for name, named_rule in RULES.items() if named_rule == rule), repr(rule))
