"""TensorNet's energy and its gradient. It follows `matgl.models.TensorNet` step by step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation, Potential, bounded_groups
from aiida_lupine.potentials.tensornet.kernels import Kernels
from aiida_lupine.potentials.tensornet.layers import (
    Backward,
    Dense,
    LayerNorm,
    Mixing,
    components,
    part_products,
    scale_parts,
    sigmoid,
)


class _Graph(NamedTuple):
    types: Ints
    ends: Ints
    places: Floats
    """Each pair's distance, in rows of the radial tables."""
    directions: Floats
    grads: Floats
    """Per pair, the energy's derivatives by its direction (3) and its place (1); the backward pass adds to them."""


class FastTensorNet(Potential):
    path = "tensornet-fused"
    batch_atoms = 128  # More would no longer fit a core's cache.

    def __init__(self, arrays: Mapping[str, Any], kernels: Kernels) -> None:
        # Freeing one large block makes glibc keep freed memory, so that each pass does not page its arrays in again.
        np.empty(30 * 2**20, np.uint8)
        self.arrays, self.kernels = arrays, kernels
        self.cutoff, self.elements = float(arrays["cutoff"]), arrays["elements"].tolist()
        self.rows_per_angstrom = len(arrays["embedding.table"]) / self.cutoff
        self.mixings = {name: Mixing(value) for name, value in arrays.items() if ".mix" in name}
        self.depth = sum(name.endswith(".mix_in") for name in arrays)
        self.norms = {name: LayerNorm(arrays, f"{name}.norm") for name in ("embedding", "readout")}
        self.embedding_gate = Dense(arrays, "embedding.gate", activate_last=True)
        self.readout = [Dense(arrays, f"readout.{name}") for name in ("linear", "value", "gate")]

    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        return [each for group in bounded_groups(frames, len, self.batch_atoms) for each in self._one_pass(group)]

    def _one_pass(self, frames: list[Frame]) -> list[Evaluation]:
        listed = [frame.pairs(self.cutoff) for frame in frames]
        atom_starts = np.cumsum([0, *map(len, frames)])
        pair_starts = np.cumsum([0, *(len(pairs.first) for pairs in listed)])
        numbers = np.concatenate([frame.numbers for frame in frames])
        first, second, _, vectors, distances = (np.concatenate(column) for column in zip(*listed, strict=True))
        ends = np.array([first, second]) + np.repeat(atom_starts[:-1], np.diff(pair_starts))
        directions = vectors / distances[:, None]
        places = distances * self.rows_per_angstrom - 1
        graph = _Graph(self.element_indices(numbers), ends, places, directions, np.zeros((len(places), 4)))

        energies = self._atomic_energies(graph) + self.arrays["references"][graph.types]
        by_direction, by_distance = graph.grads[:, :3], graph.grads[:, 3] * self.rows_per_angstrom
        if "zbl.power" in self.arrays:
            repulsion, slope = self._repulsion(numbers[ends], distances)
            energies += np.bincount(ends[0], repulsion, len(numbers))
            by_distance += slope
        along = by_distance - np.einsum("ij,ij->i", by_direction, directions) / distances
        by_vector = by_direction / distances[:, None] + along[:, None] * directions
        forces = np.column_stack(
            [
                np.bincount(ends[0], pull, len(numbers)) - np.bincount(ends[1], pull, len(numbers))
                for pull in by_vector.T
            ]
        )
        evaluations = []
        for index, frame in enumerate(frames):
            atoms, pairs = slice(*atom_starts[index : index + 2]), slice(*pair_starts[index : index + 2])
            virial = vectors[pairs].T @ by_vector[pairs]
            energy = float(energies[atoms].sum() + self.arrays["offset"])
            evaluations.append(Evaluation(energy, forces[atoms], (virial + virial.T) / (2 * frame.volume)))
        return evaluations

    def _atomic_energies(self, graph: _Graph) -> Floats:
        """Also fills `graph.grads`."""
        features, backward = self._embed(graph)
        backwards = [backward]
        for index in range(self.depth):
            features, backward = self._interact(f"layer.{index}", graph, features)
            backwards.append(backward)
        energies, gradient = self._read_out(features)
        for backward in reversed(backwards):
            gradient = backward(gradient)
        return energies

    def _embed(self, graph: _Graph) -> tuple[Floats, Backward]:
        centre, neighbour = (self.arrays[f"embedding.{name}"][graph.types] for name in ("centre", "neighbour"))
        arguments = (graph.ends, graph.places, graph.directions, self.arrays["embedding.table"], centre, neighbour)
        mix = self.mixings["embedding.mix"]
        summed = np.zeros((len(centre), 9 * centre.shape[1]), np.float32)
        self.kernels.embed(*arguments, summed)
        normed, norm_backward = self.norms["embedding"](
            np.einsum("nkc,nkc->nc", components(summed), components(summed))
        )
        gates, gate_backward = self.embedding_gate(normed)
        mixed = mix(summed)

        def backward(gradient: Floats) -> Floats:
            by_size = norm_backward(gate_backward(part_products(gradient, mixed)))
            by_summed = mix(scale_parts(gradient, gates), backward=True)
            components(by_summed)[:] += components(summed) * (2 * by_size)[:, None]
            self.kernels.embed_backward(*arguments, by_summed, graph.grads)
            return by_summed

        return scale_parts(mixed, gates), backward

    def _interact(self, name: str, graph: _Graph, features: Floats) -> tuple[Floats, Backward]:
        """One interaction layer. It overwrites `features`, and its backward pass overwrites the gradient."""
        kernels, pairs = self.kernels, (graph.ends, graph.places, self.arrays[f"{name}.table"])
        mix_in, mix_out = self.mixings[f"{name}.mix_in"], self.mixings[f"{name}.mix_out"]
        own_first, own_last = self.arrays["product"].tolist()
        scales, product_scales = np.empty((2, len(features), features.shape[1] // 9), np.float32)
        messages, product = np.zeros_like(features), np.zeros_like(features)

        kernels.normalise(features, scales)
        own = mix_in(features)
        kernels.gather(*pairs, own, messages)
        kernels.add_products(own, messages, False, own_first, own_last, product)
        kernels.normalise(product, product_scales)
        change = mix_out(product)
        updated = features + change
        kernels.add_products(change, change, False, 1.0, 0.0, updated)

        def backward(gradient: Floats) -> Floats:
            by_change = gradient.copy()
            kernels.add_products(gradient, change, True, 1.0, 1.0, by_change)
            by_product = mix_out(by_change, backward=True)
            kernels.normalise_backward(product, product_scales, by_product)
            by_own, by_messages = np.zeros_like(own), np.zeros_like(own)
            kernels.add_products(by_product, messages, True, own_first, own_last, by_own)
            kernels.add_products(by_product, own, True, own_last, own_first, by_messages)
            kernels.gather_backward(*pairs, own, by_messages, by_own, graph.grads)
            gradient += mix_in(by_own, backward=True)
            kernels.normalise_backward(features, scales, gradient)
            return gradient

        return updated, backward

    def _read_out(self, features: Floats) -> tuple[Floats, Floats]:
        """Atomic energies (eV), and their gradient by the features."""
        scale = float(self.arrays["scale"])
        normed, norm_backward = self.norms["readout"](part_products(features, features))
        hidden, hidden_backward = self.readout[0](normed)
        value, value_backward = self.readout[1](hidden)
        logit, logit_backward = self.readout[2](hidden)
        gate = sigmoid(logit)
        by_hidden = value_backward(scale * gate) + logit_backward(scale * value * gate * (1 - gate))
        gradient = scale_parts(features, 2 * norm_backward(hidden_backward(by_hidden)))
        return scale * (value * gate).sum(axis=1, dtype=float), gradient

    def _repulsion(self, charges: Ints, distances: Floats) -> tuple[Floats, Floats]:
        """Each pair's screened nuclear repulsion (eV) under matgl's cubic-order envelope, and its slope (eV/A)."""
        rates = (charges ** self.arrays["zbl.power"]).sum(axis=0)[:, None] * self.arrays["zbl.exponents"]
        terms = self.arrays["zbl.coefficients"] * np.exp(-rates * distances[:, None])
        terms *= (charges.prod(axis=0) / distances)[:, None]
        bare = terms.sum(axis=1)
        bare_slope = -(terms * rates).sum(axis=1) - bare / distances
        x = distances / self.cutoff
        envelope, envelope_slope = 1 - x**3 * (10 - 15 * x + 6 * x**2), -30 * (x * (1 - x)) ** 2 / self.cutoff
        return bare * envelope, bare_slope * envelope + bare * envelope_slope
