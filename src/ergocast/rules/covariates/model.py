"""The persistent model of how times and covariates change the blend's forecast.

    context ─► features ─► histograms ─► evidence ─► mixer ─► average with the blend

The correction only moves probability among the candidates, so its cost does
not depend on the size of the alphabet. The last stage weights the mixer against
the blend by their running log-loss: side information that does not help is unused.
"""

from __future__ import annotations

import math
from typing import Final, cast, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.histograms import EMPTY_HISTOGRAMS, HistogramTable
from ..._index.table import EMPTY_TABLE, Table
from ...errors import SettingError
from .columns import Column, create_column
from .context import EventContext
from .evidence import Candidates, Evidence
from .features import add_features, count_features
from .mixer import EVENT_MIXER, MIXER_COUNT, STABLE_MIXER, Prediction, pad_weights
from .successors import NO_STATISTICS, SuccessorStatistics

MAX_COLUMN_COUNT: Final = 1000

# A mixer's advantage is its log-likelihood minus the blend's, in nats. The bounds
# let its share recover when the source changes.
INITIAL_ADVANTAGE: Final = -2.0
MIN_ADVANTAGE: Final = -10.0
MAX_ADVANTAGE: Final = 100.0
# The rest stays with the blend, so no symbol costs over log₂ 200 bits more than under it.
MAX_MIXER_SHARE: Final = 0.995


@final
class CovariateModel:
    """Only `owner` writes to an instance, as for a `Table`."""

    def __init__(self, original: CovariateModel | None, owner: i64) -> None:
        self.owner: Final = owner
        self.columns = vec[Column]()  # in the order first seen
        self.statistics: Table = EMPTY_TABLE  # `SuccessorStatistics` by the last code
        self.marginals: HistogramTable = EMPTY_HISTOGRAMS
        self.weights = vec[float]()
        self.advantages = vec[float]([INITIAL_ADVANTAGE] * MIXER_COUNT)
        if original is not None:
            self.columns = original.columns[:]
            self.statistics, self.marginals = original.statistics, original.marginals
            self.weights, self.advantages = original.weights[:], original.advantages[:]

    def get_statistics(self, code: i64) -> SuccessorStatistics:
        statistics = None if code < 0 else self.statistics.get_object(code)
        return NO_STATISTICS if statistics is None else cast(SuccessorStatistics, statistics)

    def has_stable_column(self) -> bool:
        return any(column.is_stable() for column in self.columns)

    def correct(self, base: Mixture, context: EventContext, alphabet_size: i64) -> Correction:
        """Return the correction of `base`, which is the blend's forecast at `context`."""
        return Correction(self, base, context, alphabet_size)

    def get_writable_statistics(self, code: i64) -> SuccessorStatistics:
        """Return the statistics of `code`, to write to. The caller must own the model."""
        statistics = self.get_statistics(code)
        if statistics.owner != self.owner:
            statistics = SuccessorStatistics(statistics, self.owner)
            self.statistics = self.statistics.to_writable(self.owner)
            self.statistics.set_object(code, statistics)
        return statistics

    def observe_covariates(self, context: EventContext) -> None:
        """Update the columns in place. The caller must own the model."""
        known_count: i64 = 0
        for index in range(len(self.columns)):
            track = context.tracks.get(self.columns[index].name)
            if track is not None:
                is_new_value = track.start == context.length - 1
                self.columns[index] = self.columns[index].observe(track, is_new_value)
                known_count += 1
        if known_count == len(context.tracks):
            return
        for name in sorted(context.tracks.keys() - {column.name for column in self.columns}):
            if len(self.columns) == MAX_COLUMN_COUNT:
                raise SettingError(
                    f"covariates may have at most {MAX_COLUMN_COUNT:,} distinct names, "
                    f"and {name!r} is one more: put varying text in the values"
                )
            column = create_column(name).observe(context.tracks[name], True)
            self.columns = append(self.columns, column)


@final
class Correction:
    """The corrected forecast at one context, and the step that learns from its outcome."""

    def __init__(
        self, model: CovariateModel, base: Mixture, context: EventContext, alphabet_size: i64
    ) -> None:
        self.base: Final = base
        self._model: Final = model
        self._context: Final = context
        statistics = model.get_statistics(context.last_code)
        if not (context.is_event or model.has_stable_column()):
            statistics = NO_STATISTICS  # nothing is known that the blend does not use
        candidates = Candidates(base, statistics)
        self._candidates: Final = candidates
        self._evidence: Evidence | None = None
        self._stable_row_count: i64 = 0
        self._prediction: Prediction | None = None
        self._mixer_share = 0.0
        if len(candidates.codes) > 1:
            row_count = count_features(len(model.columns))
            evidence = Evidence(candidates, statistics, model.marginals, alphabet_size, row_count)
            self._evidence = evidence
            self._stable_row_count = add_features(evidence, context, model.columns)
            mixer = EVENT_MIXER if context.is_event else STABLE_MIXER
            self._prediction = Prediction(
                evidence, evidence.row_count, mixer, model.weights, statistics.weights
            )
            self._mixer_share = MAX_MIXER_SHARE / (1.0 + math.exp(-model.advantages[mixer]))

    def compute_change(self, code: i64) -> float:
        """Return the corrected probability of `code` minus its probability in `base`."""
        prediction, candidates, index = (
            self._prediction,
            self._candidates,
            self._candidates.find(code),
        )
        if prediction is None or index < 0:
            return 0.0
        probability = candidates.mass * prediction.probabilities[index]
        return self._mixer_share * (probability - candidates.probabilities[index])

    def get_mixture(self) -> Mixture:
        if self._prediction is None:
            return self.base
        codes = self._candidates.codes
        mixture = Mixture(len(self.base.nodes), len(self.base.point_codes) + len(codes))
        mixture.add_mixture(self.base, 1.0)
        for code in codes:
            mixture.add_point(code, self.compute_change(code))
        return mixture

    def learn(self, code: i64, owner: i64) -> CovariateModel:
        """Return the model that has learnt that `code` came. It may be the next unused code."""
        context, evidence = self._context, self._evidence
        model = self._model if self._model.owner == owner else CovariateModel(self._model, owner)
        statistics = model.get_writable_statistics(context.last_code)
        bin_index = statistics.add_successor(code)
        if evidence is not None:
            self._train_mixers(model, statistics, evidence, self._candidates.find(code))
            model.marginals = model.marginals.to_writable_histograms(owner)
            evidence.count_marginal(model.marginals, code)
            if bin_index >= 0:
                statistics.histograms = statistics.histograms.to_writable_histograms(owner)
                evidence.count_successor(statistics.histograms, bin_index)
        if context.is_event:
            statistics.add_context(context)
            model.observe_covariates(context)
        return model

    def _train_mixers(
        self,
        model: CovariateModel,
        statistics: SuccessorStatistics,
        evidence: Evidence,
        outcome: i64,
    ) -> None:
        prediction = self._prediction
        if prediction is None or outcome < 0:
            return
        feature_count = count_features(len(model.columns))
        model.weights = pad_weights(model.weights, feature_count)
        statistics.weights = pad_weights(statistics.weights, feature_count)
        self._train_mixer(model, statistics, prediction, outcome)
        if prediction.mixer == EVENT_MIXER and model.has_stable_column():
            prediction = Prediction(
                evidence, self._stable_row_count, STABLE_MIXER, model.weights, statistics.weights
            )
            self._train_mixer(model, statistics, prediction, outcome)

    def _train_mixer(
        self,
        model: CovariateModel,
        statistics: SuccessorStatistics,
        prediction: Prediction,
        outcome: i64,
    ) -> None:
        prediction.update_weights(outcome, model.weights, statistics.weights)
        probability = self._candidates.mass * prediction.probabilities[outcome]
        ratio = probability / self._candidates.probabilities[outcome]
        advantage = model.advantages[prediction.mixer]
        advantage += math.log(MAX_MIXER_SHARE * ratio + 1.0 - MAX_MIXER_SHARE)
        model.advantages[prediction.mixer] = min(max(advantage, MIN_ADVANTAGE), MAX_ADVANTAGE)


EMPTY_COVARIATE_MODEL: Final = CovariateModel(None, 0)
