"""A classifier of sequences with scikit-learn's interface. It needs the extra `sklearn`."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import ergocast as ec
from ergocast.events import get_symbol

from .extras import require_extra

with require_extra("sklearn", "SequenceClassifier"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

__all__ = ["SequenceClassifier"]

#: Declared to every state and never learnt, so its probability is a class's rate of new symbols.
UNKNOWN_SYMBOL = ("ergocast", "unknown symbol")


class SequenceClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learn one state for each class, and classify by Bayes' rule.

    A sample is any sequence of symbols: a list of words or events, a string of characters, or a
    row of a 2-D array. All classes share the training alphabet. All symbols outside it count as
    one, which favours the classes in which new symbols are common. None and NaN are gaps.

    Args:
        rule: The rule of each state: a name from `ergocast.RULES`, or a `Rule`.
        complete: Whether each sample is a whole sequence, so that its end is evidence too.
        frequency_weight: The share of the log-likelihood that comes from symbol frequencies
            alone, from 0 to 1. It offsets the noise of contexts that are rare in small classes.
        fit_prior: Whether the class prior is the training frequency, rather than uniform.

    Attributes:
        classes_: The sorted class labels.
        states_: The frozen state of each class.
        frequency_states_: The same under the rule "frequency".
        class_log_prior_: The natural logarithm of each class's prior probability.

    Example:
        >>> classifier = SequenceClassifier().fit(["abababab", "aabbaabb"], ["short", "long"])
        >>> classifier.predict(["baba", "bbaa"]).tolist()
        ['short', 'long']
    """

    def __init__(
        self,
        rule: str | ec.Rule = "blend",
        *,
        complete: bool = False,
        frequency_weight: float = 0.5,
        fit_prior: bool = True,
    ) -> None:
        self.rule = rule
        self.complete = complete
        self.frequency_weight = frequency_weight
        self.fit_prior = fit_prior

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the sequences `X`, each into the state of its label in `y`.

        Raises:
            ValueError: `X` holds no symbols, `y` is not class labels, or their lengths differ.
        """
        if not 0 <= self.frequency_weight <= 1:
            raise ec.SettingError(
                f"`frequency_weight` must be from 0 to 1; got {self.frequency_weight}"
            )
        sequences, labels = _convert_sequences(X), column_or_1d(y, warn=True)
        check_consistent_length(sequences, labels)
        check_classification_targets(labels)
        symbols = dict.fromkeys(map(get_symbol, chain.from_iterable(sequences)))
        alphabet = [symbol for symbol in symbols if not isinstance(symbol, ec.Marker)]
        if not alphabet:
            raise ec.SettingError("`X` holds no symbols")
        alphabet += [UNKNOWN_SYMBOL, ec.END] if self.complete else [UNKNOWN_SYMBOL]
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        groups: list[list[list[Any]]] = [[] for _ in self.classes_]
        for sequence, class_index in zip(sequences, class_indices, strict=True):
            groups[class_index].append(sequence)
        self.states_ = self._learn_groups(groups, ec.start(alphabet, rule=self.rule))
        self.frequency_states_ = self._learn_groups(groups, ec.start(alphabet, rule="frequency"))
        weights = np.bincount(class_indices) if self.fit_prior else np.ones(len(groups))
        self.class_log_prior_ = np.log(weights / weights.sum())
        return self

    def _learn_groups(
        self, groups: list[list[list[Any]]], state: ec.State[Any]
    ) -> list[ec.State[Any]]:
        streams = (ec.delimit(group, complete=self.complete) for group in groups)
        return [ec.freeze(ec.fold(_adapt_items(stream, state), state)) for stream in streams]

    def predict_joint_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return log prior plus log-likelihood: a row for each sample, a column for each class."""
        check_is_fitted(self)
        alphabet = self.states_[0].alphabet
        known_symbols = {*alphabet, ec.GAP, ec.BEGIN}
        sequences = [
            [item if get_symbol(item) in known_symbols else UNKNOWN_SYMBOL for item in sequence]
            for sequence in _convert_sequences(X)
        ]
        streams = [
            list(ec.delimit([items], complete=alphabet[-1] is ec.END)) for items in sequences
        ]
        result = np.tile(self.class_log_prior_, (len(streams), 1))
        for weight, states in [
            (1 - self.frequency_weight, self.states_),
            (self.frequency_weight, self.frequency_states_),
        ]:
            for column, state in enumerate(states if weight else ()):
                result[:, column] += [
                    weight * ec.compute_log_probability(state, _adapt_items(stream, state))
                    for stream in streams
                ]
        return result

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return log P(class | sequence). A sample that every class rules out gets the prior."""
        result = self.predict_joint_log_proba(X)
        result[np.isneginf(result).all(axis=1)] = self.class_log_prior_
        result -= np.logaddexp.reduce(result, axis=1, keepdims=True)
        return result

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return P(class | sequence), with the columns in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each sequence in `X`."""
        class_indices = self.predict_log_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[class_indices]
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # samples have no fixed number of features
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags


def _adapt_items(items: Iterable[Any], state: ec.State[Any]) -> Iterable[Any]:
    return items if state.rule.uses_events else map(get_symbol, items)


def _convert_sequences(samples: Any) -> list[list[Any]]:
    if isinstance(samples, str | bytes):
        raise ec.SettingError("`X` must be a collection of sequences, not one string")
    if hasattr(samples, "toarray"):
        raise TypeError("`X` must hold sequences: sparse input is not supported")
    if hasattr(samples, "__array__"):
        # Iterating a data frame would give its columns, and a list of one column its cells.
        array = np.asarray(samples)
        is_column_of_sequences = array.shape[1:] == (1,) and array.dtype.kind in "OSU"
        samples = (array[:, 0] if is_column_of_sequences else array).tolist()
    return [_convert_sequence(sample, index) for index, sample in enumerate(samples)]


def _convert_sequence(sample: Any, index: int) -> list[Any]:
    if not isinstance(sample, Iterable):
        raise ec.SettingError(
            f"`X[{index}]` must be a sequence of symbols, not {sample!r}. "
            "Reshape your data as `[X]` if it is one sequence."
        )
    return [ec.GAP if _is_missing(item) else item for item in sample]


def _is_missing(item: Any) -> bool:
    try:
        return item is None or bool(item != item)
    except TypeError:  # pandas.NA has no truth value
        return True
