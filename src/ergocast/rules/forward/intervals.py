"""The sampling error of one frequency."""

import math

from ...errors import validate_proportion


def compute_interval(
    count: int, occurrences: int, order: int, level: float, conservative: bool
) -> tuple[float, float]:
    """Return bounds on the mean true probability over the occurrences of the context."""
    alpha = 1 - validate_proportion("level", level)
    if occurrences == 0:
        return 0.0, 1.0
    centre = frequency = count / occurrences
    if conservative:
        # Azuma's bound, with alpha divided over every order and count.
        divisor = order * (order + 1) * occurrences * (occurrences + 1)
        radius = math.sqrt(math.log(2 * divisor / alpha) / (2 * occurrences))
    else:
        from statistics import NormalDist  # slow to import, and seldom needed

        shrinkage = NormalDist().inv_cdf(alpha / 2) ** 2 / occurrences
        centre = (frequency + shrinkage / 2) / (1 + shrinkage)
        variance = shrinkage * frequency * (1 - frequency) + shrinkage**2 / 4
        radius = math.sqrt(variance) / (1 + shrinkage)
    # Rounding must not push a frequency of 0 or 1 outside its own bounds.
    lower, upper = min(frequency, centre - radius), max(frequency, centre + radius)
    return max(0.0, lower), min(1.0, upper)
