"""Bootstrap intervals and conformal quantiles."""

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 10_000


def bootstrap_interval(values: ArrayLike, seed: int) -> list[float]:
    """The 95% percentile bootstrap interval of the mean."""
    # scipy.stats.bootstrap gives the same, but importing it costs more than the rest of a benchmark's analysis.
    sample = np.asarray(values, dtype=float)
    means = np.random.default_rng(seed).choice(sample, size=(_RESAMPLES, len(sample))).mean(axis=1)
    return [float(bound) for bound in np.percentile(means, [2.5, 97.5])]


def conformal_quantile(scores: ArrayLike, coverage: float) -> float:
    """The ceil((n + 1) * coverage)-th smallest score, or the largest where there are too few."""
    ordered = np.sort(np.asarray(scores, dtype=float))
    return float(ordered[min(int(np.ceil((len(ordered) + 1) * coverage)), len(ordered)) - 1])
