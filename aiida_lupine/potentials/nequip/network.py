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
from aiida_lupine.potentials.nequip.description import PSEUDOSCALAR, SCALAR, ByKind, LayerArrays, components, layers_of

Features = ByKind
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


def _normalised(features: Features, gains: ByKind) -> tuple[Features, Backward]:
    """Nequix's RMS norm, over all kinds and channels of an atom."""
    weights = {kind: 1 / (components(kind) ** 2 * len(features)) for kind in features}
    square = sum(weights[kind] * np.einsum("nmc,nmc->n", each, each) for kind, each in features.items())
    scale = 1 / np.sqrt(square + NORM_EPSILON)[:, None, None]
    normalised = {kind: each * scale * gains[kind] for kind, each in features.items()}

    def backward(gradient: Features) -> Features:
        overlap = sum(np.einsum("nmc,nmc->n", gradient[kind], each) for kind, each in normalised.items())
        shrinkage = np.reshape(overlap, (-1, 1, 1)) * scale**2
        return {
            kind: gradient[kind] * (scale * gains[kind]) - each * (weights[kind] * shrinkage)
            for kind, each in features.items()
        }

    return normalised, backward


def _gated(features: Features, gains: Floats) -> tuple[Features, Backward]:
    scalars, higher = features[SCALAR], [kind for kind in features if kind > PSEUDOSCALAR]
    sigmoid = 0.5 + 0.5 * np.tanh(0.5 * scalars)
    activated = gains[SCALAR] * scalars * sigmoid
    gate_starts = scalars.shape[2] - np.cumsum([features[kind].shape[2] for kind in higher[::-1]], dtype=int)[::-1]
    kept, *parts = np.split(activated, gate_starts, axis=2)
    gates = dict(zip(higher, parts, strict=True))
    output = {SCALAR: np.ascontiguousarray(kept)} | {kind: features[kind] * gate for kind, gate in gates.items()}
    if PSEUDOSCALAR in features:
        output[PSEUDOSCALAR] = gains[PSEUDOSCALAR] * np.tanh(features[PSEUDOSCALAR])

    def backward(gradient: Features) -> Features:
        by_gates = [np.einsum("nmc,nmc->nc", gradient[kind], features[kind])[:, None] for kind in higher]
        slopes = gains[SCALAR] * sigmoid + activated * (1 - sigmoid)
        by_features = {kind: gradient[kind] * gate for kind, gate in gates.items()}
        by_features[SCALAR] = np.concatenate([gradient[SCALAR], *by_gates], axis=2) * slopes
        if PSEUDOSCALAR in features:
            slopes = gains[PSEUDOSCALAR] - output[PSEUDOSCALAR] ** 2 / gains[PSEUDOSCALAR]
            by_features[PSEUDOSCALAR] = gradient[PSEUDOSCALAR] * slopes
        return by_features

    return output, backward


class _Layer:
    def __init__(self, arrays: LayerArrays) -> None:
        self.arrays, convolution = arrays, arrays.convolution
        self.tables = list(map(_aligned, arrays.table.values()))
        self.forward, self.backward = (kernels.kernel(convolution.model_dump_json(), each) for each in (False, True))
        sizes = convolution.message_channels.items()
        self.messages = {kind: aligned_empty((_ATOMS_AT_ONCE, components(kind), size)) for kind, size in sizes}
        self.product_room = aligned_empty((kernels.most_products(convolution), LANES))

    def __call__(self, features: Features, types: Ints, bonds: _Bonds) -> tuple[Features, Backward]:
        output, convolution_backward = self._convolve(features, bonds)
        for kind, matrices in self.arrays.skip.items():
            output[kind] += _mixed_by_element(features[kind], matrices, types)
        output, norm_backward = _normalised(output, self.arrays.gain) if self.arrays.gain else (output, dict)
        output, gate_backward = _gated(output, self.arrays.activation_gains)

        def backward(gradient: Features) -> Features:
            by_output = norm_backward(gate_backward(gradient))
            by_sent = convolution_backward(by_output)
            if self.arrays.convolution.is_first:
                return {}
            by_features = {kind: np.zeros_like(features[kind]) for kind in features.keys() - by_sent.keys()}
            by_features |= {kind: _mixed(by, self.arrays.mix_in[kind].T) for kind, by in by_sent.items()}
            for kind, matrices in self.arrays.skip.items():
                by_features[kind] += _mixed_by_element(by_output[kind], matrices.swapaxes(-1, -2), types)
            return by_features

        return output, backward

    def _convolve(self, features: Features, bonds: _Bonds) -> tuple[Features, Backward]:
        """Its backward step stops at the features as they were sent."""
        weights, count = self.arrays, len(features[SCALAR])
        sent = {kind: _mixed(features[kind], mix) for kind, mix in weights.mix_in.items()}
        sent[SCALAR] += weights.bias_in
        shared = (*bonds[:4], *self.tables, *sent.values(), *self.messages.values())
        output = {
            kind: np.empty((count, components(kind), mix.shape[1]), np.float32) for kind, mix in weights.mix_out.items()
        }
        for first, last in _blocks(count):
            self.forward(shared, first, last)
            for kind, mix in weights.mix_out.items():
                _mixed(self.messages[kind][: last - first], mix, output[kind][first:last])
        output[SCALAR] += weights.bias_out

        def backward(gradient: Features) -> Features:
            by_sent = {kind: _aligned(np.broadcast_to(np.float32(0), each.shape)) for kind, each in sent.items()}
            bond_room = aligned_empty((np.diff(bonds.starts).max(), 4, LANES))
            for first, last in _blocks(count):
                for kind, mix in weights.mix_out.items():
                    _mixed(gradient[kind][first:last], mix.T, self.messages[kind][: last - first])
                self.backward((*shared, *by_sent.values(), bonds.grads, self.product_room, bond_room), first, last)
            return by_sent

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
        features, backwards = {SCALAR: self.arrays["embedding"][types][:, None]}, []
        for layer in self.layers:
            features, backward = layer(features, types, bonds)
            backwards.append(backward)
        scales, readout = self.arrays["scales"][types], self.arrays["readout"]
        energies = (features[SCALAR][:, 0] * readout).sum(axis=1, dtype=float) * scales + self.arrays["shifts"][types]

        gradient = {SCALAR: scales.astype(np.float32)[:, None, None] * readout}
        for backward in reversed(backwards):
            gradient = backward(gradient)
        unsorted = np.empty_like(bonds.grads)
        unsorted[bonds.order] = bonds.grads
        as_given, reversed_ = np.split(unsorted, 2)
        batch.grads += as_given + reversed_ * np.array([-1, -1, -1, 1], np.float32)
        return batch.evaluations(energies, features[SCALAR][:, 0])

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
