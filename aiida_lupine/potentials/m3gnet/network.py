"""M3GNet's energy and its gradient. It follows `matgl.models.M3GNet` step by step."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.base import Evaluation
from aiida_lupine.potentials.fused.dense import Dense, Gated, Weights, apply_silu, sigmoid
from aiida_lupine.potentials.fused.pairs import FusedPotential, PairBatch
from aiida_lupine.potentials.m3gnet.bonds import Bonds, Triples, add_pair_gradients

Update = Callable[[Floats, Floats], None]
"""A backward pass that turns the gradients by the atoms' and the bonds' features into those before a step, in place."""


class _Message:
    """A gated network of each bond and its two atoms, times a linear function of the radial basis."""

    def __init__(self, weights: Weights, name: str) -> None:
        self.centre, self.neighbour, self.bond, self.bias, self.radial = (
            weights[f"{name}.{part}"] for part in ("centre", "neighbour", "bond", "bias", "radial")
        )
        self.rest = Gated(weights, name, activate_last=True)

    def __call__(
        self, graph: Bonds, atoms: Floats, bonds: Floats
    ) -> tuple[Floats, Callable[[Floats, Floats, Floats], None]]:
        # The atoms' part of the first layer is computed once for each atom, not for each of its bonds.
        hidden = bonds @ self.bond
        hidden += (atoms @ self.centre + self.bias)[graph.centres]
        hidden += (atoms @ self.neighbour)[graph.neighbours]
        slope = apply_silu(hidden)
        gated, gated_backward = self.rest.of_two(*np.split(hidden, 2, axis=1))

        def backward(gradient: Floats, by_atoms: Floats, by_bonds: Floats) -> None:
            graph.basis.gradient += (gradient * gated) @ self.radial.T
            by_hidden = np.hstack(gated_backward(gradient * (graph.basis.values @ self.radial))) * slope
            by_atoms += graph.to_centres @ by_hidden @ self.centre.T
            by_atoms += graph.to_neighbours @ by_hidden @ self.neighbour.T
            by_bonds += by_hidden @ self.bond.T

        return gated * (graph.basis.values @ self.radial), backward


class _Block:
    """Each of its two steps changes the features in place."""

    def __init__(self, weights: Weights, name: str) -> None:
        self.triple_atoms = Dense(weights, f"{name}.triples.atoms")
        self.triple_bonds = Gated(weights, f"{name}.triples.bonds", activate_last=True)
        self.to_bonds, self.to_atoms = _Message(weights, f"{name}.bonds"), _Message(weights, f"{name}.atoms")

    def add_angles(self, triples: Triples, atoms: Floats, bonds: Floats) -> Update:
        """Longer bonds are left alone: their sums are zero, and the network of the sums has no bias."""
        logits, logits_backward = self.triple_atoms(atoms)
        gates = sigmoid(logits)
        far_gates = gates[triples.neighbours]
        summed, sum_backward = triples.sum_over_others(triples.radial.values * far_gates)
        change, change_backward = self.triple_bonds(summed * triples.envelope.values)
        bonds[triples.short] += change

        def backward(by_atoms: Floats, by_bonds: Floats) -> None:
            by_input = change_backward(by_bonds[triples.short])
            triples.envelope.gradient += (by_input * summed).sum(axis=1, keepdims=True)
            by_carried = sum_backward(by_input * triples.envelope.values)
            triples.radial.gradient += by_carried * far_gates
            by_gates = triples.to_neighbours @ (by_carried * triples.radial.values)
            by_atoms += logits_backward(by_gates * gates * (1 - gates))

        return backward

    def convolve(self, graph: Bonds, atoms: Floats, bonds: Floats) -> Update:
        change, bonds_backward = self.to_bonds(graph, atoms, bonds)
        bonds += change
        messages, atoms_backward = self.to_atoms(graph, atoms, bonds)
        atoms += graph.to_centres @ messages

        def backward(by_atoms: Floats, by_bonds: Floats) -> None:
            atoms_backward(by_atoms[graph.centres], by_atoms, by_bonds)
            bonds_backward(by_bonds, by_atoms, by_bonds)

        return backward


class FastM3GNet(FusedPotential):
    path = "m3gnet-fused"
    batch_atoms = 24  # The features are on the bonds, so few atoms fill a core's cache.

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        super().__init__()
        self.arrays = arrays
        self.cutoff, self.elements = float(arrays["cutoff"]), arrays["elements"].tolist()
        self.embed_bonds = Dense(arrays, "embedding.bonds", activate_last=True)
        self.blocks = [_Block(arrays, f"block.{index}") for index in range(int(arrays["blocks"]))]
        self.readout = Gated(arrays, "readout")

    def evaluate_batch(self, batch: PairBatch) -> list[Evaluation]:
        arrays, scale = self.arrays, float(self.arrays["scale"])
        graph = Bonds(batch, arrays["table.basis"])
        triples = Triples(
            graph,
            float(arrays["triple_cutoff"]),
            int(arrays["degrees"]),
            arrays["table.envelope"],
            arrays["table.triples"],
        )
        atoms = arrays["embedding.atoms"][batch.types]
        bonds, embedding_backward = self.embed_bonds(graph.basis.values)
        backwards = []
        for block in self.blocks:
            backwards += [block.add_angles(triples, atoms, bonds), block.convolve(graph, atoms, bonds)]
        outputs, readout_backward = self.readout(atoms)

        by_atoms, by_bonds = readout_backward(np.full_like(outputs, scale)), np.zeros_like(bonds)
        for backward in reversed(backwards):
            backward(by_atoms, by_bonds)
        graph.basis.gradient += embedding_backward(by_bonds)
        add_pair_gradients(graph, triples)
        energies = scale * outputs.sum(axis=1, dtype=float) + arrays["references"][batch.types]
        return batch.evaluations(energies, atoms, arrays["offset"])
