"""Frames as one list of pairs, and from the energy's derivatives by those pairs to forces and stresses."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation, Potential, bounded_groups
from aiida_lupine.potentials.fused.tables import ROWS, places_in_table


class PairBatch:
    """Each pair of atoms within the cutoff, once. Atoms are numbered through all the frames."""

    def __init__(self, frames: Sequence[Frame], potential: Potential) -> None:
        listed = [frame.pairs(potential.cutoff) for frame in frames]
        self.frames, self.cutoff = frames, potential.cutoff
        self.atom_starts = np.cumsum([0, *map(len, frames)])
        self.pair_starts = np.cumsum([0, *(len(pairs.first) for pairs in listed)])
        self.numbers = np.concatenate([frame.numbers for frame in frames])
        self.types = potential.element_indices(self.numbers)
        first, second, _, self.vectors, self.distances = map(np.concatenate, zip(*listed, strict=True))
        self.ends = np.array([first, second]) + np.repeat(self.atom_starts[:-1], np.diff(self.pair_starts))
        self.directions = self.vectors / self.distances[:, None]
        self.places = places_in_table(self.distances, self.cutoff)
        self.grads = np.zeros((len(self.places), 4))
        """Per pair, the energy's derivatives by its direction (3) and its place (1). A backward pass adds to them."""

    def add_slopes(self, by_distance: Floats) -> None:
        """Add derivatives by the distance itself (eV/A)."""
        self.grads[:, 3] += by_distance * (self.cutoff / ROWS)

    def evaluations(self, atomic_energies: Floats, features: Floats, offset: float = 0.0) -> list[Evaluation]:
        """After the backward pass. Each frame's energy (eV) is that of its atoms plus the `offset`.

        `features` has the readout's input for each atom.
        """
        by_direction, by_distance = self.grads[:, :3], self.grads[:, 3] * (ROWS / self.cutoff)
        along = by_distance - np.einsum("ij,ij->i", by_direction, self.directions) / self.distances
        by_vector = by_direction / self.distances[:, None] + along[:, None] * self.directions
        (first, second), count = self.ends, len(self.numbers)
        forces = np.column_stack(
            [np.bincount(first, pull, count) - np.bincount(second, pull, count) for pull in by_vector.T]
        )
        means = np.add.reduceat(features, self.atom_starts[:-1]) / np.diff(self.atom_starts)[:, None]
        evaluations = []
        for frame, mean, atoms, pairs in zip(
            self.frames, means, pairwise(self.atom_starts), pairwise(self.pair_starts), strict=True
        ):
            virial = self.vectors[slice(*pairs)].T @ by_vector[slice(*pairs)]
            energy = float(atomic_energies[slice(*atoms)].sum() + offset)
            stress = (virial + virial.T) / (2 * frame.volume)
            evaluations.append(Evaluation(energy, forces[slice(*atoms)], stress, mean))
        return evaluations


class FusedPotential(Potential):
    """A network whose forward and backward passes are written out, over a batch of pairs."""

    def __init__(self) -> None:
        # Freeing one large block makes glibc keep freed memory, so that each pass does not page its arrays in again.
        np.empty(30 * 2**20, np.uint8)

    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        groups = bounded_groups(frames, len, self.batch_atoms)
        return [evaluation for group in groups for evaluation in self.evaluate_batch(PairBatch(group, self))]

    @abstractmethod
    def evaluate_batch(self, batch: PairBatch) -> list[Evaluation]:
        """One forward and one backward pass."""
