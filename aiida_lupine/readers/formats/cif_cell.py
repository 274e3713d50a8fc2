"""From a CIF's sites and symmetry to the atoms of its cell, checked against what the file says of them."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from ase import Atoms
from ase.cell import Cell
from scipy.spatial import KDTree

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.cif_block import Block
from aiida_lupine.readers.formats.cif_sites import Site, stated_formula
from aiida_lupine.readers.formats.cif_symmetry import Setting
from aiida_lupine.readers.formats.entries import MOST_ATOMS, check_atom_count, partial_occupancy

_SAME_PLACE = 0.1
"""A. Nearer images are one atom, whose coordinates were rounded."""
_NO_ROOM = 0.5
"""A. Nearer atoms cannot both be there."""


class Filled(NamedTuple):
    setting: Setting
    atoms: Atoms


def fill_cell(block: Block, cell: Cell, sites: list[Site], setting: Setting) -> Filled:
    matrices = setting.matrices()
    rotations, shifts = matrices[:, :3, :3], matrices[:, :3, 3]
    found: dict[tuple[object, ...], tuple[str, np.ndarray]] = {}
    multiplicities = []
    for site in sites:
        steps = rotations @ site.position + shifts - site.position
        steps -= np.rint(steps)
        stays = np.linalg.norm(steps @ cell.array, axis=1) < _SAME_PLACE
        multiplicities.append(len(matrices) / stays.sum())
        # The mean of the images is the special position itself: 0.333 becomes a third.
        images = (rotations @ (site.position + steps[stays].mean(axis=0)) + shifts).round(12) % 1
        for image, rounded in zip(images, (images.round(5) % 1).tolist(), strict=True):
            found.setdefault((site.element, *rounded), (site.element, image))
        if len(found) > 2 * MOST_ATOMS:  # Twice, since some may yet prove to be the same atom.
            raise InputError(f"its symmetry gives more than the limit of {MOST_ATOMS} atoms")
    symbols, positions = zip(*found.values(), strict=True)
    atoms = _without_repeats(Atoms(symbols, scaled_positions=positions, cell=cell, pbc=True))
    check_atom_count(len(atoms))
    if not _check_formula(block, atoms):
        _check_multiplicities(sites, multiplicities, len(matrices))
    if "H" not in atoms.symbols and (wet := [site.label for site in sites if site.carries_hydrogen]):
        raise InputError(f"the sites lack the hydrogen atoms of {wet[0]}; give their positions")
    return Filled(setting, atoms)


def nearest(atoms: Atoms) -> tuple[np.ndarray, np.ndarray]:
    """Each atom's distances (A) to its 16 nearest neighbours, and their indices."""
    shifts = np.array(list(itertools.product((0, -1, 1), repeat=3))) @ atoms.cell.array
    images = (shifts[:, None] + atoms.positions).reshape(-1, 3)
    distances, indices = KDTree(images, balanced_tree=False).query(atoms.positions, 17)
    distances[indices == np.arange(len(atoms))[:, None]] = np.inf
    order = distances.argsort(axis=1)[:, :-1]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1) % len(atoms)


def _without_repeats(atoms: Atoms) -> Atoms:
    """Some programs list every atom as well as the operators that give them."""
    distances, others = nearest(atoms)
    is_repeat = (distances < _SAME_PLACE) & (atoms.numbers[others] == atoms.numbers[:, None])
    for first, column in np.argwhere((distances < _NO_ROOM) & ~is_repeat)[:1]:
        pair = f"{atoms.symbols[first]} and {atoms.symbols[others[first, column]]}"
        raise partial_occupancy(f"{pair} share a site, {distances[first, column]:.2f} A apart")
    return atoms[~(is_repeat & (others < np.arange(len(atoms))[:, None])).any(axis=1)]


def _check_formula(block: Block, atoms: Atoms) -> bool:
    """Whether the formula and Z are both there to confirm the atoms. It refuses atoms that either contradicts."""
    formula, counts = stated_formula(block), Counter(atoms.symbols)
    if not formula:
        return False
    found, stated = atoms.get_chemical_formula("metal"), block.text("_chemical_formula_sum")
    if missing := formula.keys() - counts.keys():
        raise InputError(f"the sites give {found}, and lack the {', '.join(sorted(missing))} of the formula {stated}")
    units = len(atoms) / sum(formula.values())
    if not all(math.isclose(count, units * formula.get(each, 0), rel_tol=0.01) for each, count in counts.items()):
        raise InputError(f"the sites give {found}, but the formula is {stated}")
    z = block.number("_cell_formula_units_z")
    if not z:
        return False
    # pymatgen writes the whole cell as the formula, with the Z of the reduced one.
    is_whole_cell = math.isclose(units, 1) and math.gcd(*counts.values()) % z == 0
    if not is_whole_cell and not math.isclose(units, z, rel_tol=0.01):
        raise InputError(f"the sites give {found}, but the formula is {stated} with Z = {z:g}")
    return True


def _check_multiplicities(sites: list[Site], found: list[float], order: int) -> None:
    pairs = [(site, count) for site, count in zip(sites, found, strict=True) if site.multiplicity]
    # ASE writes ones here, and SHELXL-97 the order of the site's symmetry.
    if all(site.multiplicity == 1 for site, _ in pairs) or all(site.multiplicity == order / n for site, n in pairs):
        return
    for site, count in pairs:
        if site.multiplicity != count:
            raise InputError(
                f"the symmetry gives {count:g} atoms for {site.label}, but its multiplicity is {site.multiplicity:g}"
            )
