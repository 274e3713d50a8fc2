"""From the energies of decorated cells to the tables that the fits take (meV/atom)."""

from collections.abc import Sequence

import numpy as np

from aiida_lupine.alloys.expansion import clusters_of
from aiida_lupine.alloys.lattices import left_lattice
from aiida_lupine.alloys.system import atomic_numbers_of
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.alloys import Anchors, LabelTable, RelaxationTable, System
from aiida_lupine.records.cases import DecorationsValues, RelaxedDecorationsValues

_HELD_OUT_SHARE = 0.15


def _compositions(system: System, numbers: Ints) -> Floats:
    return (numbers[:, :, None] == atomic_numbers_of(system)).mean(axis=1)


def anchors_of(system: System, pure_cells: DecorationsValues) -> Anchors:
    shared = 1e3 * pure_cells.energy / pure_cells.n_atoms
    return Anchors(shared_energies=shared.tolist(), gains=(shared - system.parent_energies).tolist())


def label_table(system: System, anchors: Anchors, results: Sequence[DecorationsValues]) -> LabelTable:
    """Each cell's cluster vector and its mixing energy on the shared lattice."""
    numbers = np.concatenate([each.numbers for each in results])
    energies = 1e3 * np.concatenate([each.energy for each in results]) / numbers.shape[1]
    x = _compositions(system, numbers)
    vectors = clusters_of(system).decoration_vectors(numbers, system.repeats)
    return LabelTable(compositions=x, vectors=vectors, energies=energies - x @ anchors.shared_energies, is_mixing=True)


def relaxation_table(system: System, results: Sequence[RelaxedDecorationsValues]) -> RelaxationTable:
    converged = np.concatenate([each.converged for each in results])
    numbers = np.concatenate([each.numbers for each in results])[converged]
    before = np.concatenate([each.energy for each in results])[converged]
    after = np.concatenate([each.relaxed_energy for each in results])[converged]
    left = np.concatenate([left_lattice(each.distortion, each.displacement) for each in results])[converged]
    x, per_atom = _compositions(system, numbers), 1e3 / numbers.shape[1]
    return RelaxationTable(
        compositions=x,
        gains=per_atom * (before - after),
        enthalpies=per_atom * after - x @ system.parent_energies,
        left_lattice=left,
        n_unconverged=int((~converged).sum()),
    )


def split_labels(x: Floats, vectors: Floats, energies: Floats, seed: int) -> tuple[LabelTable, LabelTable]:
    """A user's total energies as training and held-out tables.

    Equivalent cells stay on one side, each binary keeps a training cell, and pure cells give the references.
    """
    is_mixing = bool((x == 1).any(axis=0).all())
    if is_mixing:
        energies = energies - x @ [energies[column == 1].min() for column in x.T]
    kinds = np.unique(vectors.round(8) + 0.0, axis=0, return_inverse=True)[1].ravel()
    alloys = np.random.default_rng(seed).permutation(np.unique(kinds[x.max(axis=1) < 1]))
    present = x[np.unique(kinds, return_index=True)[1]] > 0
    last_of_binary = {present[kind].tobytes(): kind for kind in alloys if present[kind].sum() == 2}
    spare = alloys[~np.isin(alloys, list(last_of_binary.values()))]
    held_out = np.isin(kinds, spare[: int(np.ceil(_HELD_OUT_SHARE * len(alloys)))])

    def table(rows: np.ndarray) -> LabelTable:
        return LabelTable(compositions=x[rows], vectors=vectors[rows], energies=energies[rows], is_mixing=is_mixing)

    return table(~held_out), table(held_out)
