"""The off-lattice phases that a solid solution must beat."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from ase import Atoms
from ase.build import bulk
from ase.spacegroup import crystal

from aiida_lupine.elasticity.metals import atomic_volume

_IDEAL_RATIO = (8 / 3) ** 0.5
_THIRD = 1 / 3

# Space group, c/a, and the Wyckoff sites of A and of B in AB2, at their ideal parameters.
_LAVES: dict[str, tuple[int, float, list[Any], list[Any]]] = {
    "C14": (194, _IDEAL_RATIO, [(_THIRD, 2 * _THIRD, 1 / 16)], [(0, 0, 0), (5 / 6, 2 / 3, 1 / 4)]),
    "C15": (227, 1.0, [(0, 0, 0)], [(5 / 8, 5 / 8, 5 / 8)]),
    "C36": (
        194,
        2 * _IDEAL_RATIO,
        [(0, 0, 3 / 32), (_THIRD, 2 * _THIRD, 27 / 32)],
        [(_THIRD, 2 * _THIRD, 1 / 8), (1 / 2, 0, 0), (1 / 6, 1 / 3, 1 / 4)],
    ),
}


def at_guessed_volume(atoms: Atoms) -> Atoms:
    volume = sum(atomic_volume(symbol) for symbol in atoms.get_chemical_symbols())
    scaled = atoms.copy()
    scaled.set_cell(atoms.cell * (volume / atoms.get_volume()) ** _THIRD, scale_atoms=True)
    return scaled


def _elemental_prototypes() -> dict[str, Atoms]:
    omega = Atoms("X3", cell=[1, 1, 0.62, 90, 90, 120], pbc=True)
    omega.set_scaled_positions([(0, 0, 0), (_THIRD, 2 * _THIRD, 0.5), (2 * _THIRD, _THIRD, 0.5)])
    cubic = {name: bulk("X", name, a=1) for name in ("bcc", "fcc")}
    return {**cubic, "hcp": bulk("X", "hcp", a=1, covera=1.6), "omega": omega}


def laves_prototype(name: str) -> Atoms:
    """With H on the sites of A, and He on those of B."""
    group, ratio, large, small = _LAVES[name]
    cell = [5, 5, 5 * ratio, 90, 90, 90 if group == 227 else 120]
    symbols = ["H"] * len(large) + ["He"] * len(small)
    return crystal(symbols, [*large, *small], spacegroup=group, cellpar=cell, primitive_cell=True)


def substitute(prototype: Atoms, symbols: Sequence[str]) -> Atoms:
    """Put the first element on the prototype's sites of atomic number 1 (or 0), the second on those of 2, and so on."""
    atoms = Atoms(
        np.array(symbols)[(prototype.numbers - 1).clip(min=0)], prototype.positions, cell=prototype.cell, pbc=True
    )
    return at_guessed_volume(atoms)


def elemental_name(element: str, structure: str) -> str:
    return f"{element}_{structure}"


def elemental_cells(elements: Sequence[str], structures: Sequence[str]) -> dict[str, Atoms]:
    prototypes = _elemental_prototypes()
    return {elemental_name(e, name): substitute(prototypes[name], [e]) for name in structures for e in elements}


def competing_phases(elements: Sequence[str]) -> dict[str, Atoms]:
    """Each element as bcc, fcc, hcp and omega, and three Laves phases per ordered pair, named like `HfMo2_C15`."""
    phases = elemental_cells(elements, list(_elemental_prototypes()))
    for name in _LAVES:
        prototype = laves_prototype(name)
        phases |= {f"{a}{b}2_{name}": substitute(prototype, [a, b]) for a, b in permutations(elements, 2)}
    return phases
