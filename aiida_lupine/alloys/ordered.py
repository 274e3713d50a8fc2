"""Ordered phases on the parent lattice."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations

import numpy as np
from ase import Atoms

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import primitive_cell
from aiida_lupine.alloys.phases import at_guessed_volume
from aiida_lupine.arrays import Floats

MOST_ATOMS = {2: 6, 3: 4, 4: 4}
"""The largest cell that is enumerated, by its number of elements."""


@cache
def _prototypes(lattice: str, size: int) -> list[Atoms]:
    """Every small ordering of `size` elements, which have the atomic numbers 1, 2 and so on."""
    from icet.tools import enumerate_structures

    placeholders = ["H", "He", "Li", "Be"][:size]
    primitive = primitive_cell(lattice)
    primitive.numbers[:] = 1
    cells = enumerate_structures(primitive, range(size, MOST_ATOMS[size] + 1), [placeholders], niggli_reduce=True)
    return [cell for cell in cells if len(set(cell.numbers)) == size]


def ordered_phases(clusters: Clusters, parameters: Floats, subsystems: Iterable[Sequence[int]]) -> dict[str, Atoms]:
    """At each composition within the subsystems (of element indices), the ordering that the expansion puts lowest."""
    groups = {group for each in subsystems for size in MOST_ATOMS for group in combinations(each, size)}
    lowest: dict[str, tuple[float, Atoms]] = {}
    for group in sorted(groups):
        for prototype in _prototypes(clusters.lattice, len(group)):
            cell = prototype.copy()
            cell.numbers = clusters.numbers[np.array(group)[prototype.numbers - 1]]
            name = f"{cell.get_chemical_formula('metal', empirical=True)}_ordered"
            energy = round(float(clusters.vectors([cell])[0] @ parameters), 6)
            if name not in lowest or energy < lowest[name][0]:
                lowest[name] = energy, cell
    return {name: at_guessed_volume(cell) for name, (_, cell) in lowest.items()}
