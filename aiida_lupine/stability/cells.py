"""The cells by which an MLIP adds to the DFT reference: solid solutions of pairs, and common compounds."""

from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
from ase import Atoms
from ase.build import bulk
from ase.data import atomic_numbers
from ase.spacegroup import crystal

from aiida_lupine.alloys.phases import at_guessed_volume, laves_prototype, substitute
from aiida_lupine.arrays import Ints
from aiida_lupine.geometry.frames import Frame

SHARES = (0.25, 0.5, 0.75)
_TRIALS = 2_000

# Space group, c/a, and the Wyckoff sites of the first and of the second element.
_PROTOTYPES: dict[str, tuple[int, float, list[Any], list[Any]]] = {
    "B2": (221, 1.0, [(0, 0, 0)], [(0.5, 0.5, 0.5)]),
    "L1_0": (123, 1.35, [(0, 0, 0)], [(0.5, 0.5, 0.5)]),
    "B8_1": (194, 1.35, [(0, 0, 0)], [(1 / 3, 2 / 3, 0.25)]),
    "L1_2": (221, 1.0, [(0, 0, 0)], [(0, 0.5, 0.5)]),
    "D0_3": (225, 1.0, [(0, 0, 0)], [(0.5, 0.5, 0.5), (0.25, 0.25, 0.25)]),
    "D0_19": (194, 0.81, [(1 / 3, 2 / 3, 0.25)], [(5 / 6, 2 / 3, 0.25)]),
    "D0_22": (139, 2.15, [(0, 0, 0)], [(0, 0, 0.5), (0, 0.5, 0.25)]),
    "A15": (223, 1.0, [(0, 0, 0)], [(0.25, 0, 0.5)]),
    "C11_b": (139, 3.1, [(0, 0, 0)], [(0, 0, 1 / 3)]),
    "C16": (140, 0.82, [(0, 0, 0.25)], [(1 / 6, 2 / 3, 0)]),
    "D2_d": (191, 0.8, [(0, 0, 0)], [(1 / 3, 2 / 3, 0), (0.5, 0, 0.5)]),
}


@cache
def _prototypes() -> dict[str, Atoms]:
    found = {name: laves_prototype(name) for name in ("C14", "C15")}
    for name, (group, ratio, first, second) in _PROTOTYPES.items():
        cell = [5, 5, 5 * ratio, 90, 90, 120 if 168 <= group <= 194 else 90]
        symbols = ["H"] * len(first) + ["He"] * len(second)
        found[name] = crystal(symbols, [*first, *second], spacegroup=group, cellpar=cell, primitive_cell=True)
    return found


def compound_cells(pair: Sequence[str]) -> dict[str, Atoms]:
    """Each prototype, both ways round, as `<first>_<second>_<number>_<prototype>`."""
    cells = [(name, substitute(cell, order)) for name, cell in _prototypes().items() for order in permutations(pair)]
    return {"_".join((*pair, str(number), name)): atoms for number, (name, atoms) in enumerate(cells)}


def prototype_in(label: str) -> str:
    return label.split("_", 3)[3]


@cache
def _random_like(lattice: str) -> tuple[Atoms, Ints]:
    """32 sites, and for each of `SHARES` the decoration whose first three shells are most nearly random."""
    if lattice == "hcp":
        cell = bulk("X", "hcp", a=1, covera=(8 / 3) ** 0.5, orthorhombic=True).repeat(2)
    else:
        cell = bulk("X", lattice, a=1.2 if lattice == "bcc" else 1.4, cubic=True).repeat(
            (4 if lattice == "bcc" else 2, 2, 2)
        )
    pairs = Frame.from_atoms(cell).pairs(1.72)
    shells = np.unique(pairs.distances.round(4), return_inverse=True)[1]
    random, decorations = np.random.default_rng(0), []
    for share in SHARES[:2]:
        trials = random.permuted(np.tile(np.arange(len(cell)) >= share * len(cell), (_TRIALS, 1)), axis=1)
        unlike = trials[:, pairs.first] != trials[:, pairs.second]
        order = [unlike[:, shells == shell].mean(axis=1) - 2 * share * (1 - share) for shell in range(shells.max() + 1)]
        decorations.append(trials[(np.abs(order).T @ 0.4 ** np.arange(len(order))).argmin()])
    # The third is the first's mirror image, so that their cells' errors cancel in the asymmetry.
    return cell, np.array([*decorations, ~decorations[0]], int)


def solution_cells(pair: Sequence[str], lattice: str) -> tuple[Atoms, Ints]:
    """A cell at the equiatomic volume, and its atomic numbers at each of `SHARES` of the first element."""
    sites, decorations = _random_like(lattice)
    numbers = np.array([atomic_numbers[element] for element in pair])[decorations]
    return at_guessed_volume(Atoms(numbers[1], sites.positions, cell=sites.cell, pbc=True)), numbers
