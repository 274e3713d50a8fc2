"""A Gaussian process with heavy-tailed noise.

It is exact up to `MOST_ANCHORS` crystals. Above that, the others are projected on that many anchors (Snelson and
Ghahramani, NIPS 18, 2005), so that time and memory grow linearly. Every loop has a fixed length and no branch, so
the result is a smooth function of the data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.correction.kernels import KERNELS, Inputs, Kernels

MOST_ANCHORS = 1_100
_DEGREES_OF_FREEDOM = 3  # Of the noise, so that a few wild reference values do not steer the fit.
_ROUNDS, _TRUST_ROUNDS = 15, 3
_PRIOR_CRYSTALS = 1.0  # Each kernel's weight is drawn towards its share of the offsets, as by this many crystals.
_ROWS_AT_ONCE = 2_000


class Variances(NamedTuple):
    weights: Floats
    """Of each of `KERNELS`."""
    noise: float


class Estimate(NamedTuple):
    mean: Floats
    variance: Floats
    """Of the mean, without the noise."""


def anchor_rows(count: int) -> Ints:
    return np.linspace(0, count - 1, min(count, MOST_ANCHORS)).round().astype(int)


class Anchors:
    """The anchors of some crystals, and each kernel between them. The processes of K and G share it."""

    def __init__(self, inputs: Inputs) -> None:
        self.rows = anchor_rows(len(inputs.scalars))
        self.kernels = Kernels(inputs.take(self.rows))
        self.matrices = self.kernels.to_anchors(inputs.take(self.rows))


def _trust(expected_squares: Floats, noise: float) -> Floats:
    """The weight of each value under Student's t, from its expected squared noise."""
    return (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + expected_squares / noise)


def most_likely_variances(matrices: Floats, targets: Floats) -> Variances:
    """Climb the marginal likelihood by MacKay's fixed point. `matrices` has each kernel between the anchors."""
    share = (np.square(np.abs(targets).mean()) + 1e-6) / len(KERNELS)
    weights, noise = np.full(len(KERNELS), share), 2 * share
    trust: Floats = np.ones(len(targets))
    flat = matrices.reshape(len(KERNELS), -1)
    for _ in range(_ROUNDS):
        noises = noise / trust
        factor = linalg.cholesky((weights @ flat).reshape(matrices.shape[1:]) + np.diag(noises), lower=True)
        triangle = linalg.lapack.dpotri(factor, lower=True)[0]
        precision = triangle + np.tril(triangle, -1).T
        pull = precision @ targets
        explained, used = weights**2 * (matrices @ pull @ pull), weights * (flat @ precision.ravel())
        weights = (explained + _PRIOR_CRYSTALS * share) / (used + _PRIOR_CRYSTALS)
        squares, left = np.square(pull * noises), noises * precision.diagonal()
        noise = float((trust @ squares + _PRIOR_CRYSTALS * 2 * share) / (left.sum() + _PRIOR_CRYSTALS))
        trust = _trust(squares + noises * (1 - left), noise)
    return Variances(weights, noise)


class Process:
    """A linear fit in the space that the anchors span, so that its variance is the leverage there."""

    def __init__(
        self, inputs: Inputs, anchors: Anchors, targets: Floats, variances: Variances, trust: Floats | None = None
    ) -> None:
        """`trust` is the weight of each target. If it is not given, it is found."""
        self._kernels, self._targets, self.variances = anchors.kernels, targets, variances
        between = np.tensordot(variances.weights, anchors.matrices, 1)
        jitter = 1e-4 * variances.noise * np.eye(len(between))
        self._basis = linalg.cholesky(between + jitter, lower=True)
        self._design, self._outside = self._projected(
            inputs, between if len(between) == len(targets) else self._to_anchors(inputs)
        )
        self._fit(np.ones(len(targets)) if trust is None else trust)
        for _ in range(_TRUST_ROUNDS if trust is None else 0):
            fitted = self._estimate(self._design, self._outside)
            self._fit(_trust(np.square(targets - fitted.mean) + fitted.variance, variances.noise))

    def _to_anchors(self, inputs: Inputs) -> Floats:
        starts = range(0, len(inputs.scalars), _ROWS_AT_ONCE)
        blocks = (self._kernels.to_anchors(inputs.take(slice(start, start + _ROWS_AT_ONCE))) for start in starts)
        return np.vstack([np.tensordot(self.variances.weights, block, 1) for block in blocks])

    def _projected(self, inputs: Inputs, between: Floats) -> tuple[Floats, Floats]:
        """Each crystal's coordinates, and the variance that lies outside the anchors' span."""
        weights = self.variances.weights
        design = linalg.solve_triangular(self._basis, between.T, lower=True).T
        return design, (weights @ self._kernels.to_themselves(inputs) - np.square(design).sum(axis=1)).clip(min=0)

    def _fit(self, trust: Floats) -> None:
        self.trust, self._noises = trust, self.variances.noise / trust + self._outside
        weighted = self._design / np.sqrt(self._noises)[:, None]
        self._factor = linalg.cholesky(weighted.T @ weighted + np.eye(weighted.shape[1]), lower=True)
        self._coefficients = linalg.cho_solve((self._factor, True), (self._targets / self._noises) @ self._design)

    def _whitened(self, design: Floats) -> Floats:
        return linalg.solve_triangular(self._factor, design.T, lower=True).T

    def _estimate(self, design: Floats, outside: Floats) -> Estimate:
        return Estimate(design @ self._coefficients, np.square(self._whitened(design)).sum(axis=1) + outside)

    def predict(self, inputs: Inputs) -> Estimate:
        return self._estimate(*self._projected(inputs, self._to_anchors(inputs)))

    def held_out(self, groups: Sequence[Ints]) -> Estimate:
        """Each group of its own crystals, as predicted without that group's targets."""
        whitened = self._whitened(self._design) / self._noises[:, None]
        pull = (self._targets - self._design @ self._coefficients) / self._noises
        mean, variance = np.empty((2, len(pull)))
        for rows in groups:
            covariance = np.linalg.inv(np.diag(1 / self._noises[rows]) - whitened[rows] @ whitened[rows].T)
            mean[rows] = self._targets[rows] - covariance @ pull[rows]
            variance[rows] = covariance.diagonal() - self._noises[rows] + self._outside[rows]
        return Estimate(mean, variance.clip(min=0))
