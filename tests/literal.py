"""Equations (1) to (4), slowly, in fractions. This shares no code with the library.

The past is a tuple in which None stands for a gap and "^" for BEGIN; "$" is END.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

GAP, BEGIN, END = None, "^", "$"


@dataclass(frozen=True)
class Literal:
    base_order: int
    order_growth: Fraction
    occurrence_scale: Fraction
    occurrence_growth: Fraction
    smooth: bool
    declared: tuple | None = None
    window: int | None = None
    past: tuple = ()
    present: tuple | None = None  # what a frozen state has read, the past included

    def read(self, item):
        items = (END, BEGIN) if item == END else (item,)
        if self.present is not None:
            return replace(self, present=self.present + items)
        past = self.past
        if item not in (GAP, BEGIN) and len(self.learnt) == self.window:
            for _ in range(self.window // 2 + 1):
                past = past[next(i for i, x in enumerate(past) if x not in (GAP, BEGIN)) + 1 :]
        return replace(self, past=past + items)

    def read_all(self, items):
        for item in items:
            self = self.read(item)
        return self

    def frozen(self):
        return replace(self, present=self.text)

    @property
    def text(self):
        return self.past if self.present is None else self.present

    @property
    def learnt(self):
        return [x for x in self.past if x not in (GAP, BEGIN)]

    @property
    def alphabet(self):
        return self.declared or tuple(dict.fromkeys(self.learnt))

    @property
    def K(self):
        n, a, c = max(1, len(self.learnt) - 1), max(2, len(self.alphabet)), self.order_growth
        k = 0
        while a ** ((k + 1) * c.denominator) <= n**c.numerator:
            k += 1
        return max(1, self.base_order + k)

    @property
    def J(self):
        n, gamma = max(1, len(self.learnt) - 1), self.occurrence_growth
        j = 0
        while ((j + 1) / self.occurrence_scale) ** gamma.denominator <= n**gamma.numerator:
            j += 1
        return max(1, j)

    def matches(self, k):
        """Where each symbol stands that followed an earlier occurrence of the last k."""
        block = self.text[-k:]
        if len(block) < k or GAP in block or BEGIN in block[1:]:
            return []
        return [
            i
            for i in reversed(range(k, len(self.past)))
            if self.past[i - k : i] == block and self.past[i] not in (GAP, BEGIN)
        ]

    def tau(self, k):
        """Equation (1)."""
        return tuple(sum(x not in (GAP, BEGIN) for x in self.past[i:]) for i in self.matches(k))

    @property
    def kappa(self):
        """Equation (2)."""
        J = self.J
        return max((k for k in range(1, self.K + 1) if len(self.matches(k)) >= J), default=0)

    @property
    def order(self):
        return self.kappa or int(self.smooth and bool(self.matches(1)))

    def successors(self):
        """Equation (3): there are λ of these."""
        order = self.order
        return [self.past[i] for i in self.matches(order)] if order else []

    def probabilities(self):
        """Equation (4) for each indicator, smoothed if the rule says so."""
        after = self.successors()
        if not self.smooth:
            return {x: Fraction(after.count(x), len(after) or 1) for x in self.alphabet}
        u = len(set(after))
        return {
            x: (after.count(x) + u * self.f(x)) / (len(after) + u) if after else self.f(x)
            for x in self.alphabet
        }

    def f(self, x):
        N, U = len(self.learnt), len(set(self.learnt))
        if self.declared:
            a = len(self.declared)
            return (self.learnt.count(x) + Fraction(U, a)) / (N + U) if N else Fraction(1, a)
        return Fraction(self.learnt.count(x), N + U)

    def g(self, values):
        """Equation (4), given that a known symbol comes."""
        if not self.smooth:
            after = self.successors()
            return Fraction(sum(values[x] for x in after), len(after) or 1)
        p = self.probabilities()
        return sum(values[x] * p[x] for x in p) / (sum(p.values()) or 1)
