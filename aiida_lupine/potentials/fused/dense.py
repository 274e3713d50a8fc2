"""Dense layers. Each returns its value and a function from the gradient of that to the input's."""

from collections.abc import Callable, Mapping
from itertools import count, takewhile

import numpy as np

from aiida_lupine.arrays import Floats

Backward = Callable[[Floats], Floats]
Weights = Mapping[str, Floats]


def sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # Unlike exp, tanh cannot overflow.


def apply_silu(x: Floats) -> Floats:
    """In place; returns the slope."""
    gate = sigmoid(x)
    x *= gate
    return gate + x * (1 - gate)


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
            slopes.append(apply_silu(x) if activate else None)

        def backward(gradient: Floats) -> Floats:
            for (weight, _, _), slope in zip(self.layers[::-1], slopes[::-1], strict=True):
                gradient = (gradient if slope is None else gradient * slope) @ weight.T
            return gradient

        return x, backward


class Gated:
    """One dense network times the sigmoid of another."""

    def __init__(self, weights: Weights, name: str, activate_last: bool = False) -> None:
        self.value, self.gate = Dense(weights, f"{name}.value", activate_last), Dense(weights, f"{name}.gate")

    def __call__(self, x: Floats) -> tuple[Floats, Backward]:
        product, backward = self.of_two(x, x)
        return product, lambda gradient: np.add(*backward(gradient))

    def of_two(self, for_value: Floats, for_gate: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """With an input, and so a gradient, for each network."""
        value, value_backward = self.value(for_value)
        logit, logit_backward = self.gate(for_gate)
        gate = sigmoid(logit)
        product = value * gate

        def backward(gradient: Floats) -> tuple[Floats, Floats]:
            return value_backward(gradient * gate), logit_backward(gradient * product * (1 - gate))

        return product, backward
