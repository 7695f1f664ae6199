"""Weights that correct for the long sequences that had not ended when the data was exported."""

import numpy as np

from .forest import Array

MAX_WEIGHT = 10.0


def compute_censoring_weights(durations: Array, open_ages: Array) -> Array:
    """Return the inverse probability that each ended sequence was observed to its end.

    The probability is the Kaplan-Meier estimate with the roles of end and censoring exchanged.

    Args:
        durations: The seconds from start to end of each ended sequence; NaN if unknown.
        open_ages: The seconds from the start of each open sequence to the latest time in the data.
    """
    ages = np.sort(open_ages[~np.isnan(open_ages)])
    durations = np.nan_to_num(durations)
    longer_counts = len(durations) - np.searchsorted(np.sort(durations), ages, side="right")
    at_risk_counts = longer_counts + np.arange(len(ages), 0, -1)
    survival = np.concatenate([[1.0], np.cumprod(1 - 1 / at_risk_counts)])
    weights: Array = 1 / np.maximum(survival[np.searchsorted(ages, durations)], 1 / MAX_WEIGHT)
    return weights
