"""The futures of a frozen model, one step at a time.

Futures that reach the same context are merged, so a rollout is exact while there
are few contexts. Beyond that it is sampled: each of n particles follows one future.
Every step still adds up whole distributions, so the results are unbiased, with a
standard error of at most 1 / (2·√n).

A future symbol has no time and no covariates: it is read as `step` reads a plain symbol.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .._index.history import FIRST_SYMBOL_CODE, History
from .._index.preemption import yield_to_interpreter
from .model import Model

DEFAULT_PARTICLE_COUNT: Final = 4096
# The most contexts × known symbols in an exact step. It scales with the particle count.
DEFAULT_MAX_TRANSITIONS: Final = 20_000


@final
class _Branch:
    """A context, with the probability of reaching it."""

    def __init__(self, parent: Model, code: i64, context: History) -> None:
        self.parent: Final = parent
        self.code: Final = code  # the symbol after `parent`, or -1 for `parent` itself
        self.context: Final = context
        self.mass = 0.0
        self.particle_count: i64 = 0  # they share `mass` equally, once sampling has started

    def create_model(self) -> Model:
        """Return the model at this context. Most branches get no particle, and never need it."""
        parent = self.parent
        if self.code < 0:
            return parent
        events = parent.events
        if events.context is not None:
            events = events.follow(self.code, None, False)
        return Model(parent.settings, parent.alphabet, parent.learner, events, None, self.context)


@final
class ForecastRollout:
    """A mutable rollout, whose futures stop at `END` and at `target_code`."""

    def __init__(
        self, model: Model, target_code: i64, particle_count: i64, random: Callable[[], float]
    ) -> None:
        stop_codes = {target_code, model.alphabet.end_code}
        self._stop_indices: Final = [code - FIRST_SYMBOL_CODE for code in stop_codes if code >= 0]
        self._size: Final = model.alphabet.size
        self._particle_count: Final = particle_count
        self._random: Final = random
        model = model.freeze()
        root = _Branch(model, -1, model.get_context())
        root.mass = 1.0
        self._branches = [root]
        self._branch_by_context: dict[tuple[int, ...], _Branch] = {}
        #: For each symbol, the probability of having stopped at it.
        self.stopped_masses: Final = [0.0] * int(self._size)
        #: A bound on the standard error; 0 while the rollout is exact.
        self.error = 0.0

    def advance(self, is_last_step: bool) -> list[float]:
        """Return the distribution of the next symbol. A stopped future repeats its last symbol."""
        branches, size = self._branches, self._size
        self._branches, self._branch_by_context = [], {}
        max_transitions = DEFAULT_MAX_TRANSITIONS * self._particle_count // DEFAULT_PARTICLE_COUNT
        if not is_last_step and self.error == 0.0 and len(branches) * size > max_transitions:
            branches = self._start_sampling(branches)
        marginal = vec[float](self.stopped_masses)
        for branch_index in range(len(branches)):
            branch = branches[branch_index]
            model = branch.create_model()
            masses = compute_known_distribution(model)
            for index in range(size):
                marginal[index] += branch.mass * masses[index]
            for index in self._stop_indices:
                masses[index] = 0.0
            if not is_last_step:
                self._expand_branch(branch, model, masses)
            if branch_index & 63 == 63:
                yield_to_interpreter()
        for index in self._stop_indices:
            self.stopped_masses[index] = marginal[index]
        return list(marginal)

    def _start_sampling(self, branches: list[_Branch]) -> list[_Branch]:
        """Put one particle in each equal stratum of the mass. Return the branches that get any."""
        self.error = 0.5 / math.sqrt(float(self._particle_count))
        weight = sum([branch.mass for branch in branches]) / float(self._particle_count)
        stratum: i64 = 0
        cumulative_mass = 0.0
        point = self._random() * weight
        for branch in branches:
            cumulative_mass += branch.mass
            while point < cumulative_mass and stratum < self._particle_count:
                branch.particle_count += 1
                stratum += 1
                point = (float(stratum) + self._random()) * weight
            branch.mass = weight * float(branch.particle_count)
        return [branch for branch in branches if branch.particle_count > 0]

    def _expand_branch(self, branch: _Branch, model: Model, masses: vec[float]) -> None:
        if self.error == 0.0:
            for index in range(len(masses)):
                if masses[index] > 0.0:
                    self._get_child(model, index).mass += branch.mass * masses[index]
            return
        surviving_mass = accumulate_masses(masses)
        if surviving_mass <= 0.0:
            return
        count = float(branch.particle_count)
        weight = branch.mass * surviving_mass / count
        child, child_index = branch, i64(-1)
        # Stratified draws increase, so the particles of one child are consecutive.
        for stratum in range(branch.particle_count):
            index = draw_index(masses, (float(stratum) + self._random()) / count)
            if index != child_index:
                child, child_index = self._get_child(model, index), index
            child.particle_count += 1
            child.mass += weight

    def _get_child(self, model: Model, index: i64) -> _Branch:
        code, learner = FIRST_SYMBOL_CODE + index, model.learner
        context = model.get_context().shift(code, learner.get_context_length())
        if model.events.context is not None:
            # The correction can depend on the whole sequence, so these futures are not merged.
            self._branches.append(_Branch(model, code, context))
            return self._branches[-1]
        context = context.get_suffix(learner.get_relevant_length(context))
        key = tuple(context.tail)
        child = self._branch_by_context.get(key)
        if child is None:
            child = self._branch_by_context[key] = _Branch(model, code, context)
            self._branches.append(child)
        return child


def compute_known_distribution(model: Model) -> vec[float]:
    """Return the distribution of the next symbol, given that it is a known symbol."""
    forecast = model.forecast()
    masses = forecast.compute_distribution(model.alphabet.size)
    if 0.0 < forecast.unseen < 1.0:
        for index in range(len(masses)):
            masses[index] /= 1.0 - forecast.unseen
    return masses


def accumulate_masses(masses: vec[float]) -> float:
    """Replace `masses` with their cumulative sums, in place, and return the total."""
    total = 0.0
    for index in range(len(masses)):
        total += masses[index]
        masses[index] = total
    return total


def draw_index(cumulative_masses: vec[float], uniform: float) -> i64:
    """Return the index whose share of the total contains `uniform`, a number in [0, 1)."""
    point = uniform * cumulative_masses[-1]
    low: i64 = 0
    high = len(cumulative_masses) - 1
    while low < high:
        middle = low + high >> 1
        if cumulative_masses[middle] <= point:
            low = middle + 1
        else:
            high = middle
    return low
