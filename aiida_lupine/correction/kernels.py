"""How alike two crystals are to a Gaussian process: by the model's predictions, by composition and by its features."""

from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats, Ints

KERNELS = (
    "constant",
    "linear in the predictions",
    "linear in the composition",
    "predictions",
    "predictions x composition",
    "features",
    "predictions x features",
)
_FARTHEST = 4.0  # Standard deviations. Beyond them, a linear trend is not followed.


class Inputs(NamedTuple):
    """A row for each crystal."""

    scalars: Floats
    fractions: Floats
    features: Floats
    """With no columns for a model that shows none."""

    def take(self, rows: Ints | slice) -> "Inputs":
        return Inputs(*(part[rows] for part in self))


def _distances(first: Floats, second: Floats) -> Floats:
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(squares.clip(min=0))


def _matern(distances: Floats) -> Floats:
    scaled = np.sqrt(3) * distances
    return (1 + scaled) * np.exp(-scaled)


class Kernels:
    """Each of `KERNELS` between any crystals and the anchors, which set the scales."""

    def __init__(self, anchors: Inputs) -> None:
        self._means = anchors.scalars.mean(axis=0), anchors.features.mean(axis=0)
        # The floors keep what hardly varies among a few anchors from deciding everything.
        spread = anchors.features.std(axis=0)
        self._spreads = np.hypot(anchors.scalars.std(axis=0), 0.1), spread + 0.01 * spread.max(initial=0) + 1e-9
        self._anchors = self._standardised(anchors)
        pairs = np.triu_indices(len(anchors.scalars), 1)
        self._lengths = [max(float(np.median(_distances(part, part)[pairs])), 0.5) for part in self._anchors]

    def _standardised(self, inputs: Inputs) -> Inputs:
        scalars = (inputs.scalars - self._means[0]) / self._spreads[0]
        return Inputs(scalars, inputs.fractions, (inputs.features - self._means[1]) / self._spreads[1])

    def _trends(self, inputs: Inputs) -> Floats:
        return inputs.scalars.clip(-_FARTHEST, _FARTHEST) / np.sqrt(inputs.scalars.shape[1])

    def to_anchors(self, given: Inputs) -> Floats:
        """By kernel, crystal and anchor."""
        inputs, anchors = self._standardised(given), self._anchors
        scalars, fractions, features = (
            _matern(_distances(part, anchor) / length)
            for part, anchor, length in zip(inputs, anchors, self._lengths, strict=True)
        )
        features *= bool(inputs.features.shape[1])
        trends, mixtures = self._trends(inputs) @ self._trends(anchors).T, inputs.fractions @ anchors.fractions.T
        return np.array(
            [np.ones_like(scalars), trends, mixtures, scalars, scalars * fractions, features, scalars * features]
        )

    def to_themselves(self, given: Inputs) -> Floats:
        """By kernel and crystal."""
        inputs, one = self._standardised(given), np.ones(len(given.scalars))
        trends, mixtures = np.square(self._trends(inputs)).sum(axis=1), np.square(inputs.fractions).sum(axis=1)
        features = one * bool(inputs.features.shape[1])
        return np.array([one, trends, mixtures, one, one, features, features])
