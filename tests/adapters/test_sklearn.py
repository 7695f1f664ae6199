import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import ergocast as ec
from ergocast.adapters.sklearn import SequenceClassifier

VARIABLE_LENGTH = "sequences have no fixed number of features"
INAPPLICABLE_CHECKS = {
    "check_n_features_in_after_fitting": VARIABLE_LENGTH,
    "check_classifiers_train": VARIABLE_LENGTH,
    "check_estimators_empty_data_messages": VARIABLE_LENGTH,
    "check_n_features_in": VARIABLE_LENGTH,
}


class RowClassifier(SequenceClassifier):
    """Without this tag scikit-learn skips its checks, whose samples are the rows of arrays."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@parametrize_with_checks([RowClassifier()], expected_failed_checks=lambda _: INAPPLICABLE_CHECKS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def generate_cycles():
    """Two classes with equal symbol frequencies, which differ only in order."""
    generator = random.Random(0)
    offsets = [generator.randrange(3) for _ in range(40)]
    labels = ["abc", "cba"] * 20
    return [(label * 4)[offset:][:9] for label, offset in zip(labels, offsets, strict=True)], labels


def test_order_separates_classes_that_counts_cannot():
    texts, labels = generate_cycles()
    naive_bayes = make_pipeline(CountVectorizer(analyzer="char"), MultinomialNB())
    assert cross_val_score(naive_bayes, texts, labels).mean() == 0.5
    assert cross_val_score(SequenceClassifier(), texts, labels).mean() == 1


def test_pipeline_and_grid_search():
    texts, labels = generate_cycles()
    tokenizer = FunctionTransformer(lambda lines: [line.split() for line in lines])
    search = GridSearchCV(
        make_pipeline(tokenizer, SequenceClassifier()),
        {"sequenceclassifier__rule": ["frequency", "forward"]},
    ).fit([" ".join(text) for text in texts], labels)
    assert (search.best_params_, search.best_score_) == ({"sequenceclassifier__rule": "forward"}, 1)


@pytest.mark.parametrize(("fit_prior", "prior"), [(True, 2 / 3), (False, 1 / 2)])
@pytest.mark.parametrize("weight", [0, 0.25, 1])
def test_probabilities_follow_bayes_rule(fit_prior, prior, weight):
    def compute_likelihood(sequences, rule):
        state = ec.fold_sequences(sequences, ec.start("ab?", rule=rule), complete=False)
        return ec.probability(ec.update(state, ec.BEGIN), ["a", "b", "?"])

    classifier = SequenceClassifier("forward", frequency_weight=weight, fit_prior=fit_prior)
    classifier.fit(["aab", "aba", "bbb"], [0, 0, 1])
    likelihoods = [
        compute_likelihood(group, "forward") ** (1 - weight)
        * compute_likelihood(group, "frequency") ** weight
        for group in (["aab", "aba"], ["bbb"])
    ]
    joint = np.array(likelihoods) * [prior, 1 - prior]
    assert classifier.predict_proba(["abz"])[0] == pytest.approx(joint / joint.sum())
    for empty_sample in "", [None, math.nan]:
        assert classifier.predict_proba([empty_sample])[0] == pytest.approx([prior, 1 - prior])


def test_new_symbols_favour_the_class_in_which_they_are_common():
    classifier = SequenceClassifier().fit([[0] * 50, range(50)], ["constant", "varied"])
    assert classifier.predict([[98, 99]]).tolist() == ["varied"]


def test_covariates_are_evidence():
    def create_sample(first, second):
        return [ec.Event("start", covariates={"kind": first}), second]

    samples = [create_sample(*pair) for pair in ("xa", "yb", "xb", "ya")]
    labels = ["straight", "straight", "crossed", "crossed"]
    assert SequenceClassifier().fit(samples * 20, labels * 20).predict(samples).tolist() == labels


def test_complete_makes_the_end_evidence():
    samples, labels = ["ab", "abab"] * 10, ["short", "long"] * 10
    classifier = SequenceClassifier(complete=True, frequency_weight=0).fit(samples, labels)
    assert classifier.predict_proba(["ab"])[0, 1] > 0.9
    assert SequenceClassifier().fit(samples, labels).predict_proba(["ab"])[0, 1] < 0.6


@pytest.mark.parametrize("rule", ["blend", "paper"])
def test_long_or_impossible_samples_get_finite_probabilities(rule):
    classifier = SequenceClassifier(rule).fit(["ab" * 20, "cd" * 20], [0, 1])
    assert classifier.predict_proba(["ad" * 1000]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "convert",
    [
        pd.Series,
        pl.Series,
        np.array,
        lambda texts: pd.DataFrame({"text": texts}),
        lambda texts: pl.DataFrame({"steps": list(map(list, texts))}),
        lambda texts: pd.DataFrame(map(list, texts)),
    ],
)
def test_containers_give_the_result_of_lists(convert):
    texts, labels = generate_cycles()
    expected = SequenceClassifier().fit(texts, labels).predict_proba(texts)
    samples = convert(texts)
    assert (SequenceClassifier().fit(samples, labels).predict_proba(samples) == expected).all()


@pytest.mark.parametrize(
    ("samples", "message"), [("ab", "one string"), ([1, 2], r"X\[0\]"), (["", ""], "no symbols")]
)
def test_invalid_samples_are_refused(samples, message):
    with pytest.raises(ValueError, match=message):
        SequenceClassifier().fit(samples, [0, 1])


def test_the_missing_value_of_a_nullable_column_is_a_gap():
    frame = pd.DataFrame([["a", None, "b"], ["b", "b", None]], dtype="string")
    state = SequenceClassifier("forward").fit(frame, [0, 1]).states_[0]
    assert list(state.history()) == [ec.BEGIN, "a", ec.GAP, "b"]
