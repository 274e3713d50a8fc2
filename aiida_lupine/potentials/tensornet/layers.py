"""TensorNet's layers. Each returns its value and a function from the gradient of that to the input's."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.fused.dense import Backward, Weights
from aiida_lupine.potentials.tensornet.kernels import PARTS


class LayerNorm:
    def __init__(self, weights: Weights, name: str) -> None:
        self.weight, self.bias, self.eps = (weights[f"{name}.{key}"] for key in ("weight", "bias", "eps"))

    def __call__(self, x: Floats) -> tuple[Floats, Backward]:
        centred = x - x.mean(axis=1, keepdims=True)
        scale = 1 / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + self.eps)
        unit = centred * scale

        def backward(gradient: Floats) -> Floats:
            inner = gradient * self.weight
            return scale * (
                inner - inner.mean(axis=1, keepdims=True) - unit * (inner * unit).mean(axis=1, keepdims=True)
            )

        return unit * self.weight + self.bias, backward


class Mixing:
    """Mixes the channels, with one matrix for each of the three parts of a feature."""

    def __init__(self, matrices: Floats) -> None:
        self.matrices = matrices[PARTS]
        self.transposed = np.ascontiguousarray(self.matrices.swapaxes(1, 2))

    def __call__(self, features: Floats, backward: bool = False) -> Floats:
        out = np.empty_like(features)
        matrices = self.transposed if backward else self.matrices
        np.matmul(components(features).swapaxes(0, 1), matrices, out=components(out).swapaxes(0, 1))
        return out


def components(features: Floats) -> Floats:
    """A view with shape (atoms, 9, units)."""
    return features.reshape(len(features), 9, -1)


def part_products(first: Floats, second: Floats) -> Floats:
    """The inner products within each part, with shape (atoms, 3 * units)."""
    a, b = components(first), components(second)
    return np.hstack([np.einsum("nkc,nkc->nc", a[:, k], b[:, k]) for k in (slice(0, 1), slice(1, 4), slice(4, 9))])


def scale_parts(features: Floats, factors: Floats) -> Floats:
    """Multiply each part and channel by its factor; `factors` has shape (atoms, 3 * units)."""
    return features * factors.reshape(len(factors), 3, -1).take(PARTS, axis=1).reshape(features.shape)
