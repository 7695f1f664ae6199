"""The weights that the blend starts with, in the row order of `weights`.

`python tests/benchmarks sharpness priors` fits them. The rows of long matches are set,
not fitted: they must trust a repeat in data that has had none.
"""

from typing import Final

_PRIOR_ROWS: Final = (
    (-0.34, -0.69, 1.11, -0.06),  # root link: gate by counts
    (1.07, 0.0, -0.59, 0.15),  # root link: gate by order
    (0.0, -0.47, 0.34, 0.19),  # root link: gate by candidate
    (2.06, 1.56, -1.65, -0.17),  # root link: equal share
    (-0.95, -0.92, -0.23, 1.51),  # root link: latest share
    (-2.45, -0.04, 0.26, 0.28),  # root link: earlier share
    (-2.61, -0.4, 0.52, 0.07),  # first link: gate by counts
    (-1.65, 1.16, -0.53, -0.22),  # first link: gate by order
    (-0.05, -0.31, -0.02, 0.17),  # first link: gate by candidate
    (-0.1, 0.65, -0.4, -0.12),  # first link: equal share
    (-2.28, -0.93, 1.26, -0.36),  # first link: latest share
    (-2.73, -0.37, -0.27, -0.67),  # first link: earlier share
    (-3.46, -0.46, -0.08, 0.29),  # branching link: gate by counts
    (-2.3, 0.96, -0.29, -0.22),  # branching link: gate by order
    (-0.82, 0.39, 0.26, 0.08),  # branching link: gate by candidate
    (-0.34, 0.3, -0.46, -0.02),  # branching link: equal share
    (-2.3, -0.92, 0.73, -0.46),  # branching link: latest share
    (-2.42, -1.12, -0.25, -0.83),  # branching link: earlier share
    (-4.82, -0.98, -0.06, 0.71),  # seasonal link: gate by counts
    (0.63, 0.0, -1.16, 0.29),  # seasonal link: gate by order
    (0.06, 0.21, 0.03, -0.2),  # seasonal link: gate by candidate
    (-0.08, -0.13, -0.1, -0.03),  # seasonal link: equal share
    (-2.3, -0.4, 0.99, -0.09),  # seasonal link: latest share
    (-2.58, -0.24, -0.21, -0.85),  # seasonal link: earlier share
    (-4.41, -2.44, 0.38, 0.89),  # deterministic link: gate by counts
    (0.49, 1.54, -1.04, -0.22),  # deterministic link: gate by order
    (-0.44, 0.62, 0.05, 0.59),  # deterministic link: gate by candidate
    (-3.97, -2.88, 2.75, -0.47),  # short match: by length
    (-0.78, 0.43, -0.23, -0.21),  # short match: by support
    (2.5, 0.0, 0.0, 0.0),  # long match: by length
    (-1.0, 0.0, 0.0, 0.0),  # long match: by support
    (-3.35, 0.07, 0.0, -0.24),  # tracked match: by length
    (-0.62, 0.77, -0.09, 0.32),  # tracked match: by support
    (-0.44, -0.44, 0.18, -0.03),  # novelty
    (0.06, -0.09, 0.14, 0.02),  # first candidate: by counts
    (-0.03, 0.12, 0.04, 0.05),  # first candidate: by residuals
    (0.07, 0.17, -0.02, 0.06),  # first candidate: by side features
    (0.0, -0.06, 0.14, 0.04),  # other candidate: by counts
    (-0.02, 0.06, 0.03, 0.03),  # other candidate: by residuals
    (0.23, 0.08, -0.02, -0.03),  # other candidate: by side features
    (-0.01, -0.14, 0.18, 0.32),  # first candidate after a long match: by counts
    (0.02, 0.03, 0.07, 0.24),  # first candidate after a long match: by residuals
    (0.09, 0.22, -0.02, 0.02),  # first candidate after a long match: by side features
    (-0.03, 0.11, 0.27, 0.23),  # other candidate after a long match: by counts
    (-0.11, 0.0, -0.11, 0.05),  # other candidate after a long match: by residuals
    (0.0, 0.08, 0.04, 0.01),  # other candidate after a long match: by side features
)

PRIOR_WEIGHTS: Final = [weight for row in _PRIOR_ROWS for weight in row]
