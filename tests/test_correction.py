import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aiida_lupine.correction.operators import bulk_alpha, principal_bias
from aiida_lupine.correction.statistics import bootstrap_interval, conformal_quantile

seeds = st.integers(0, 10**6)


@given(seeds, st.floats(-3, 3))
def test_alpha_recovers_the_share_of_the_shift_that_is_missing(seed, alpha):
    random = np.random.default_rng(seed)
    pbe = random.uniform(20, 400, (6, 3))
    r2scan = pbe * random.uniform(1.05, 1.2, (6, 1))
    assert bulk_alpha(r2scan - alpha * (r2scan - pbe), pbe, r2scan) == pytest.approx(alpha, abs=1e-9)


def test_alpha_is_one_where_nothing_has_a_shift():
    pbe = np.full((3, 3), 50.0)
    assert bulk_alpha(pbe + 5, pbe, pbe) == 1


@given(seeds)
def test_the_bias_follows_the_errors_and_grows_with_their_number(seed):
    random = np.random.default_rng(seed)
    direction = random.normal(size=3)
    errors = random.uniform(1, 20, (7, 1)) * direction
    bias = principal_bias(errors, 0 * errors)
    assert bias / np.linalg.norm(bias) == pytest.approx(direction / np.linalg.norm(direction))
    assert principal_bias(np.tile(errors, (4, 1)), np.zeros((28, 3))) == pytest.approx(2 * bias)


def test_the_bootstrap_is_seeded_and_agrees_with_scipy():
    sample = np.random.default_rng(1).gamma(2, 7, 16)
    expected = stats.bootstrap([sample], np.mean, method="percentile", rng=0).confidence_interval
    assert bootstrap_interval(sample, 0) == bootstrap_interval(sample, 0) == pytest.approx(list(expected), rel=0.02)


def test_conformal_quantile():
    assert conformal_quantile(range(1, 100), 0.9) == 90
    assert conformal_quantile([3, 1, 2], 0.9) == 3
