"""The parent lattices, and random and quasi-random decorations of their cells."""

from functools import cache
from typing import NamedTuple

import numpy as np
from ase import Atoms
from ase.build import bulk

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.geometry.frames import Frame

REFERENCE_EDGE = 3.3
"""Cluster vectors do not depend on scale, so every cell is given to icet at this lattice constant (A)."""

# Cells that stay on the lattice are below both; a Bain transformation gives a distortion of 0.41.
_LARGEST_DISTORTION, _LARGEST_DISPLACEMENT = 0.15, 0.12


class ParentLattice(NamedTuple):
    """Lengths are in lattice constants."""

    atoms_per_cube: int
    shells: tuple[float, ...]
    cutoffs: tuple[float, float]
    """For pairs and triplets. On bcc they are the lab note's 6.0 and 4.5 A at 3.30 A."""


LATTICES = {
    "bcc": ParentLattice(2, (3**0.5 / 2, 1.0, 2**0.5), (6.0 / 3.3, 4.5 / 3.3)),
    "fcc": ParentLattice(4, (2**-0.5, 1.0, 1.5**0.5), (1.45, 1.05)),
}


def lattice_cell(lattice: str, repeats: int, edge: float = REFERENCE_EDGE) -> Atoms:
    """repeats^3 conventional cells of placeholder atoms."""
    return bulk("X", lattice, a=edge, cubic=True).repeat(repeats)


def primitive_cell(lattice: str, edge: float = REFERENCE_EDGE) -> Atoms:
    return bulk("X", lattice, a=edge)


def edge_of(lattice: str, volume_per_atom: float) -> float:
    return float((volume_per_atom * LATTICES[lattice].atoms_per_cube) ** (1 / 3))


def departure(start: Frame, relaxed: Frame) -> tuple[float, float]:
    """How far a cell moved on relaxing: its distortion, and its atoms' RMS move in units of their spacing."""
    stretches = np.linalg.svd(np.linalg.solve(start.lattice, relaxed.lattice), compute_uv=False)
    moves = (relaxed.fractional - start.fractional) @ relaxed.lattice
    spacing = (relaxed.volume / len(relaxed)) ** (1 / 3)
    return float(stretches[0] / stretches[-1] - 1), float(np.sqrt(moves.var(axis=0).sum()) / spacing)


def left_lattice(distortion: Floats | float, displacement: Floats | float) -> np.ndarray:
    """Whether cells with these `departure`s are no longer the solid solution."""
    return np.logical_or(distortion > _LARGEST_DISTORTION, displacement > _LARGEST_DISPLACEMENT)


@cache
def shell_pairs(lattice: str, repeats: int) -> list[Ints]:
    """For each of the first three shells of `lattice_cell`, its bonds as an array of shape (2, bonds)."""
    radii = REFERENCE_EDGE * np.array(LATTICES[lattice].shells)
    pairs = Frame.from_atoms(lattice_cell(lattice, repeats)).pairs(radii[-1] + 0.01)
    ends = np.array([pairs.first, pairs.second])
    shells = [ends[:, np.isclose(pairs.distances, radius)] for radius in radii]
    return [shell[:, np.lexsort(shell)] for shell in shells]


def random_decorations(counts: Ints, random: np.random.Generator) -> Ints:
    """For each row of counts, each site's element index."""
    ordered = np.array([np.repeat(np.arange(counts.shape[1]), row) for row in counts])
    return random.permuted(ordered, axis=1)


def pair_counts(decorations: Ints, bonds: Ints, species: int) -> Ints:
    """For each decoration, the symmetric matrix of how many bonds lead from one element to another."""
    codes = decorations[:, bonds[0]] * species + decorations[:, bonds[1]]
    codes += np.arange(len(decorations))[:, None] * species**2
    counts = np.bincount(codes.ravel(), minlength=len(decorations) * species**2).reshape(-1, species, species)
    return counts + counts.swapaxes(1, 2)


def quasirandom_decorations(counts: Ints, lattice: str, repeats: int, random: np.random.Generator) -> Ints:
    """Special quasirandom structures: swap sites while the bonds of three shells get closer to a random alloy's.

    All cells descend at once, which takes a second for a thousand; icet anneals one at a time.
    """
    decorations = random_decorations(counts, random)
    cells, sites = np.arange(len(counts))[:, None], decorations.shape[1]
    species, shells = counts.shape[1], shell_pairs(lattice, repeats)
    # Whole numbers keep the search the same on every machine.
    ideal = counts[:, :, None] * counts[:, None, :]

    def mismatch(trial: Ints) -> Ints:
        gaps = [pair_counts(trial, bonds, species) * sites**2 - 2 * bonds.shape[1] * ideal for bonds in shells]
        return np.array([3, 2, 1]) @ np.abs(gaps).sum(axis=(2, 3))

    best = mismatch(decorations)
    for _ in range(8 * sites):
        swapped = random.integers(sites, size=(len(counts), 2))
        trial = decorations.copy()
        trial[cells, swapped] = decorations[cells, swapped[:, ::-1]]
        score = mismatch(trial)
        accepted = score <= best
        decorations[accepted], best[accepted] = trial[accepted], score[accepted]
    return decorations


def counts_around(fractions: Floats, sites: int, cells: int) -> Ints:
    """Whole numbers of atoms for several cells, whose mean is as close to the composition as they allow."""
    edges = np.concatenate([[0], np.cumsum(fractions)]) * sites
    return np.diff(np.floor(edges + (np.arange(cells)[:, None] + 0.5) / cells + 1e-9), axis=1).astype(int)
