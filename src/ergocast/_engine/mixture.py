"""A forecast in factored form: weights on the counts of a few nodes, and on a few symbols.

Every rule answers in this form, so one symbol's probability costs one look-up
per node, and the whole distribution is computed only on demand.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from .._index.history import FIRST_SYMBOL_CODE
from .._index.node import NO_NODE, Node, compute_mass

NOT_SUMMARIZED: Final = -2


@final
@mypyc_attr(free_list_len=1)
class Mixture:
    """p(x) = (floor + its mass in each term + its point masses) / scale, summed in that order.

    The rule that creates a mixture fills it in. After that only the summary is written.
    """

    def __init__(self, term_capacity: i64 = 2, point_capacity: i64 = 0) -> None:
        self.nodes = vec[Node](capacity=term_capacity)
        self.weights = vec[float](capacity=2 * term_capacity)  # see `compute_mass`
        self.point_codes = vec[i64](capacity=point_capacity)
        self.point_masses = vec[float](capacity=point_capacity)
        self.floor = 0.0
        self.scale = 1.0
        self.unseen = 0.0
        self.order: i64 = 0  # of the block that the forecast is based on
        self.occurrences: i64 = 0  # of that block
        self.matches = NO_NODE  # the node of equations (3) and (4), if the rule has one
        self._max_weight = 0.0
        # Memoized by the scorer, for rules that return one mixture many times.
        self.top_code: i64 = NOT_SUMMARIZED
        self.top_probability = 0.0
        self.sum_of_squares = 0.0

    def add_term(self, node: Node, per_count: float, per_symbol: float) -> None:
        self.nodes = append(self.nodes, node)
        self.weights = append(append(self.weights, per_count), per_symbol)

    def add_point(self, code: i64, mass: float) -> None:
        self.point_codes = append(self.point_codes, code)
        self.point_masses = append(self.point_masses, mass)

    def propose_context(self, order: i64, occurrences: i64, weight: float) -> None:
        """Report this block as the context, unless another has at least as much weight."""
        if weight > self._max_weight:
            self._max_weight, self.order = weight, order
            self.occurrences = occurrences if order else i64(0)

    def add_mixture(self, other: Mixture, weight: float) -> None:
        """Add `weight` times another mixture. The scale of this one must be 1."""
        factor = weight / other.scale
        for index in range(len(other.nodes)):
            per_count, per_symbol = other.weights[2 * index], other.weights[2 * index + 1]
            self.add_term(other.nodes[index], factor * per_count, factor * per_symbol)
        for index in range(len(other.point_codes)):
            self.add_point(other.point_codes[index], factor * other.point_masses[index])
        self.floor += factor * other.floor
        self.unseen += weight * other.unseen
        self.propose_context(other.order, other.occurrences, weight)

    def compute_probability(self, code: i64) -> float:
        """Return the probability of a known symbol, or of any new one for a negative code."""
        if code < 0:
            return self.unseen
        mass = self.floor
        for index in range(len(self.nodes)):
            count = self.nodes[index].get_count(code)
            mass += compute_mass(self.weights[2 * index], self.weights[2 * index + 1], count)
        for index in range(len(self.point_codes)):
            if self.point_codes[index] == code:
                mass += self.point_masses[index]
        return mass / self.scale

    def compute_distribution(self, alphabet_size: i64) -> vec[float]:
        """Return the probabilities of all known symbols, in the alphabet's order."""
        masses = vec[float]([0.0] * alphabet_size)
        self.write_distribution(masses, alphabet_size)
        return masses

    def write_distribution(self, masses: vec[float], alphabet_size: i64) -> None:
        """Write `compute_distribution(alphabet_size)` to the start of `masses`."""
        floor, scale, weights = self.floor, self.scale, self.weights
        for index in range(alphabet_size):
            masses[index] = floor
        for index in range(len(self.nodes)):
            self.nodes[index].add_masses(masses, weights[2 * index], weights[2 * index + 1])
        for index in range(len(self.point_codes)):
            masses[self.point_codes[index] - FIRST_SYMBOL_CODE] += self.point_masses[index]
        if scale != 1.0:
            for index in range(alphabet_size):
                masses[index] /= scale
