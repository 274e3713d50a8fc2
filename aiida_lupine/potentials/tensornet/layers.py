"""TensorNet's dense layers. Each returns its value and a function from the gradient of that to the input's."""

from collections.abc import Callable, Mapping
from itertools import count, takewhile

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.tensornet.kernels import PARTS

Backward = Callable[[Floats], Floats]
Weights = Mapping[str, Floats]


def sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # Unlike exp, tanh cannot overflow.


class Dense:
    """Linear layers with SiLU between them and, with `activate_last`, after the last."""

    def __init__(self, weights: Weights, name: str, activate_last: bool = False) -> None:
        depth = len(list(takewhile(lambda index: f"{name}.{index}.bias" in weights, count())))
        self.layers = [
            (weights[f"{name}.{index}.weight"], weights[f"{name}.{index}.bias"], activate_last or index < depth - 1)
            for index in range(depth)
        ]

    def __call__(self, x: Floats) -> tuple[Floats, Backward]:
        slopes: list[Floats | None] = []
        for weight, bias, activate in self.layers:
            x = x @ weight + bias
            slopes.append(None)
            if activate:
                gate = sigmoid(x)
                x *= gate
                slopes[-1] = gate + x * (1 - gate)

        def backward(gradient: Floats) -> Floats:
            for (weight, _, _), slope in zip(self.layers[::-1], slopes[::-1], strict=True):
                gradient = (gradient if slope is None else gradient * slope) @ weight.T
            return gradient

        return x, backward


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
