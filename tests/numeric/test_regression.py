import numpy as np
import pytest
from librt.vecs import vec

from ergocast.numeric._regression import Row, create_regression


def fit_regression(features, targets):
    rows = [
        Row(vec[float](x.tolist()), float(y), 1.0) for x, y in zip(features, targets, strict=True)
    ]
    return create_regression(features.shape[1], 1e-6).add_rows(rows)


@pytest.mark.parametrize("size", [2, 4])
def test_leading_features_give_their_least_squares_fit(size):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(200, 4)).cumsum(axis=1)
    targets = features @ [50, -20, 30, 40] + generator.normal(size=200)
    expected = np.linalg.lstsq(features[:, :size], targets, rcond=None)[0]
    regression = fit_regression(features, targets)
    actual = [regression.predict(vec[float](row)) for row in np.eye(size).tolist()]
    assert actual == pytest.approx(expected, rel=1e-3)


def test_component_at_noise_level_is_halved():
    regression = fit_regression(np.ones((4, 1)), np.full(4, 0.5))
    assert regression.predict(vec[float]([1.0])) == pytest.approx(0.25)
