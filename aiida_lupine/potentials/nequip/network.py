"""The family's energy and its gradient on the CPU. Each step returns its value, and the function that undoes it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.potentials.base import Evaluation
from aiida_lupine.potentials.fused.cache import Arrays
from aiida_lupine.potentials.fused.lanes import LANES, aligned_empty
from aiida_lupine.potentials.fused.pairs import FusedPotential, PairBatch
from aiida_lupine.potentials.nequip import harmonics, kernels
from aiida_lupine.potentials.nequip.description import LayerArrays, layers_of

Features = list[Floats]
Backward = Callable[[Features], Features]
"""From the gradient by a step's output to that by its input."""

_ATOMS_AT_ONCE = 32  # Their messages stay in the processor's cache.
NORM_EPSILON = 1e-12


class _Bonds(NamedTuple):
    """Each pair in both directions, sorted by the receiving atom. The first four are as the kernels take them."""

    starts: Ints
    senders: Ints
    rows: Ints
    geometry: Floats
    order: Ints
    """Each bond's place in the pairs as given, followed by the pairs reversed."""
    grads: Floats


def _aligned(array: Floats) -> Floats:
    copy = aligned_empty(array.shape)
    copy[:] = array
    return copy


def _mixed(features: Floats, matrix: Floats, out: Floats | None = None) -> Floats:
    """The same mixing of the channels for every component, as one matrix product."""
    out = aligned_empty((*features.shape[:2], matrix.shape[1])) if out is None else out
    np.matmul(features.reshape(-1, len(matrix)), matrix, out=out.reshape(-1, matrix.shape[1]))
    return out


def _mixed_by_element(features: Floats, matrices: Floats, types: Ints) -> Floats:
    if matrices.ndim == 2:
        return _mixed(features, matrices)
    out = np.empty((*features.shape[:2], matrices.shape[2]), np.float32)
    for element in np.unique(types):
        out[types == element] = _mixed(features[types == element], matrices[element])
    return out


def _normalised(features: Features, gains: list[Floats]) -> tuple[Features, Backward]:
    """Nequix's RMS norm, over all degrees and channels of an atom."""
    weights = [1 / ((2 * degree + 1) ** 2 * len(features)) for degree in range(len(features))]
    square = sum(weight * np.einsum("nmc,nmc->n", each, each) for weight, each in zip(weights, features, strict=True))
    scale = 1 / np.sqrt(square + NORM_EPSILON)[:, None, None]
    normalised = [each * scale * gain for each, gain in zip(features, gains, strict=True)]

    def backward(gradient: Features) -> Features:
        overlap = sum(np.einsum("nmc,nmc->n", a, b) for a, b in zip(gradient, normalised, strict=True))
        shrinkage = np.reshape(overlap, (-1, 1, 1)) * scale**2
        terms = zip(gradient, gains, features, weights, strict=True)
        return [by * (scale * gain) - each * (weight * shrinkage) for by, gain, each, weight in terms]

    return normalised, backward


def _gated(features: Features, gain: float) -> tuple[Features, Backward]:
    scalars, *higher = features
    sigmoid = 0.5 + 0.5 * np.tanh(0.5 * scalars)
    activated = gain * scalars * sigmoid
    gate_starts = scalars.shape[2] - np.cumsum([each.shape[2] for each in higher[::-1]], dtype=int)[::-1]
    kept, *gates = np.split(activated, gate_starts, axis=2)

    def backward(gradient: Features) -> Features:
        by_gates = [np.einsum("nmc,nmc->nc", by, each)[:, None] for by, each in zip(gradient[1:], higher, strict=True)]
        by_scalars = np.concatenate([gradient[0], *by_gates], axis=2) * (gain * sigmoid + activated * (1 - sigmoid))
        return [by_scalars, *(by * gate for by, gate in zip(gradient[1:], gates, strict=True))]

    return [np.ascontiguousarray(kept), *(each * gate for each, gate in zip(higher, gates, strict=True))], backward


class _Layer:
    def __init__(self, arrays: LayerArrays) -> None:
        self.arrays, convolution = arrays, arrays.convolution
        self.tables = list(map(_aligned, arrays.table))
        self.forward, self.backward = (kernels.kernel(convolution.model_dump_json(), each) for each in (False, True))
        sizes = enumerate(convolution.message_channels)
        self.messages = [aligned_empty((_ATOMS_AT_ONCE, 2 * degree + 1, channels)) for degree, channels in sizes]
        self.product_room = aligned_empty((kernels.most_products(convolution), LANES))

    def __call__(self, features: Features, types: Ints, bonds: _Bonds) -> tuple[Features, Backward]:
        output, convolution_backward = self._convolve(features, bonds)
        for total, each, matrices in zip(output, features, self.arrays.skip, strict=False):
            total += _mixed_by_element(each, matrices, types)
        output, norm_backward = _normalised(output, self.arrays.gain) if self.arrays.gain else (output, list)
        output, gate_backward = _gated(output, self.arrays.activation_gain)

        def backward(gradient: Features) -> Features:
            by_output = norm_backward(gate_backward(gradient))
            by_features = convolution_backward(by_output)
            for total, by, matrices in zip(by_features, by_output, self.arrays.skip, strict=False):
                total += _mixed_by_element(by, matrices.swapaxes(-1, -2), types)
            return by_features

        return output, backward

    def _convolve(self, features: Features, bonds: _Bonds) -> tuple[Features, Backward]:
        weights, count = self.arrays, len(features[0])
        sent = list(map(_mixed, features, weights.mix_in))
        sent[0] += weights.bias_in
        shared = (*bonds[:4], *self.tables, *sent, *self.messages)
        output = [
            np.empty((count, 2 * degree + 1, mix.shape[1]), np.float32) for degree, mix in enumerate(weights.mix_out)
        ]
        for first, last in _blocks(count):
            self.forward(shared, first, last)
            for message, mix, out in zip(self.messages, weights.mix_out, output, strict=True):
                _mixed(message[: last - first], mix, out[first:last])
        output[0] += weights.bias_out

        def backward(gradient: Features) -> Features:
            by_sent = [_aligned(np.broadcast_to(np.float32(0), each.shape)) for each in sent]
            bond_room = aligned_empty((np.diff(bonds.starts).max(), 4, LANES))
            for first, last in _blocks(count):
                for by_message, mix, by in zip(self.messages, weights.mix_out, gradient, strict=True):
                    _mixed(by[first:last], mix.T, by_message[: last - first])
                self.backward((*shared, *by_sent, bonds.grads, self.product_room, bond_room), first, last)
            if weights.convolution.is_first:
                return []
            return [_mixed(by, mix.T) for by, mix in zip(by_sent, weights.mix_in, strict=True)]

        return output, backward


def _blocks(count: int) -> Iterator[tuple[int, int]]:
    return ((first, min(first + _ATOMS_AT_ONCE, count)) for first in range(0, count, _ATOMS_AT_ONCE))


class FusedNequip(FusedPotential):
    path = "nequip-fused"
    batch_atoms = 96

    def __init__(self, arrays: Arrays) -> None:
        super().__init__()
        self.arrays, self.layers = arrays, list(map(_Layer, layers_of(arrays)))
        self.cutoff, self.elements = float(arrays["cutoff"]), arrays["elements"].tolist()
        values = arrays["harmonics"]
        self.highest_degree = harmonics.highest_degree(values)
        slopes = [harmonics.derivative(values, axis) for axis in range(3)]
        self.geometry = np.hstack([values, *slopes, np.zeros((len(values), 1))]).astype(np.float32)

    def evaluate_batch(self, batch: PairBatch) -> list[Evaluation]:
        bonds, types = self._bonds(batch), batch.types
        features, backwards = [self.arrays["embedding"][types][:, None]], []
        for layer in self.layers:
            features, backward = layer(features, types, bonds)
            backwards.append(backward)
        scales, readout = self.arrays["scales"][types], self.arrays["readout"]
        energies = (features[0][:, 0] * readout).sum(axis=1, dtype=float) * scales + self.arrays["shifts"][types]

        gradient = [scales.astype(np.float32)[:, None, None] * readout]
        for backward in reversed(backwards):
            gradient = backward(gradient)
        unsorted = np.empty_like(bonds.grads)
        unsorted[bonds.order] = bonds.grads
        as_given, reversed_ = np.split(unsorted, 2)
        batch.grads += as_given + reversed_ * np.array([-1, -1, -1, 1], np.float32)
        return batch.evaluations(energies)

    def _bonds(self, batch: PairBatch) -> _Bonds:
        receivers, places = batch.ends.ravel(), np.tile(batch.places, 2)
        order = np.argsort(receivers * 1e3 + places)  # Then by length, so that the tables are read in order.
        directions = np.vstack([batch.directions, -batch.directions], dtype=np.float32).take(order, axis=0)
        geometry = harmonics.monomials(directions, self.highest_degree) @ self.geometry
        places = places[order]
        rows = places.astype(np.int64)
        geometry[:, -1] = places - rows
        starts = np.searchsorted(receivers[order], np.arange(len(batch.types) + 1))
        senders = batch.ends[::-1].ravel()[order].astype(np.int64)
        return _Bonds(starts.astype(np.int64), senders, rows, geometry, order, np.zeros((len(order), 4), np.float32))
