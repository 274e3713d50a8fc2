"""TensorNet's energy and its gradient. It follows `matgl.models.TensorNet` step by step."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.potentials.base import Evaluation
from aiida_lupine.potentials.fused.dense import Backward, Dense, Gated
from aiida_lupine.potentials.fused.pairs import FusedPotential, PairBatch
from aiida_lupine.potentials.tensornet.kernels import Kernels
from aiida_lupine.potentials.tensornet.layers import LayerNorm, Mixing, components, part_products, scale_parts


class FastTensorNet(FusedPotential):
    path = "tensornet-fused"
    batch_atoms = 128  # More would no longer fit a core's cache.

    def __init__(self, arrays: Mapping[str, Any], kernels: Kernels) -> None:
        super().__init__()
        self.arrays, self.kernels = arrays, kernels
        self.cutoff, self.elements = float(arrays["cutoff"]), arrays["elements"].tolist()
        self.mixings = {name: Mixing(value) for name, value in arrays.items() if ".mix" in name}
        self.depth = sum(name.endswith(".mix_in") for name in arrays)
        self.norms = {name: LayerNorm(arrays, f"{name}.norm") for name in ("embedding", "readout")}
        self.embedding_gate = Dense(arrays, "embedding.gate", activate_last=True)
        self.readout_linear, self.readout = Dense(arrays, "readout.linear"), Gated(arrays, "readout")

    def evaluate_batch(self, batch: PairBatch) -> list[Evaluation]:
        energies, hidden = self._atomic_energies(batch)
        energies += self.arrays["references"][batch.types]
        if "zbl.power" in self.arrays:
            repulsion, slope = self._repulsion(batch.numbers[batch.ends], batch.distances)
            energies += np.bincount(batch.ends[0], repulsion, len(energies))
            batch.add_slopes(slope)
        return batch.evaluations(energies, hidden, self.arrays["offset"])

    def _atomic_energies(self, graph: PairBatch) -> tuple[Floats, Floats]:
        """With the readout's input. Also fills `graph.grads`."""
        features, backward = self._embed(graph)
        backwards = [backward]
        for index in range(self.depth):
            features, backward = self._interact(f"layer.{index}", graph, features)
            backwards.append(backward)
        energies, hidden, gradient = self._read_out(features)
        for backward in reversed(backwards):
            gradient = backward(gradient)
        return energies, hidden

    def _embed(self, graph: PairBatch) -> tuple[Floats, Backward]:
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

    def _interact(self, name: str, graph: PairBatch, features: Floats) -> tuple[Floats, Backward]:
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

    def _read_out(self, features: Floats) -> tuple[Floats, Floats, Floats]:
        """Atomic energies (eV), what they are read from, and their gradient by the features."""
        scale = float(self.arrays["scale"])
        normed, norm_backward = self.norms["readout"](part_products(features, features))
        hidden, hidden_backward = self.readout_linear(normed)
        energies, gated_backward = self.readout(hidden)
        by_hidden = gated_backward(np.full_like(energies, scale))
        gradient = scale_parts(features, 2 * norm_backward(hidden_backward(by_hidden)))
        return scale * energies.sum(axis=1, dtype=float), normed, gradient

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
