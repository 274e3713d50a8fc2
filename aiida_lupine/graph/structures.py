"""Between ASE's atoms and AiiDA's nodes, in time linear in the number of atoms."""

import math
from collections.abc import Sequence

import numpy as np
from aiida import orm
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers

from aiida_lupine.arrays import Ints
from aiida_lupine.engine.fields import attributes_of
from aiida_lupine.errors import InputError


def to_node(atoms: Atoms, label: str = "", spins: Sequence[int] | None = None) -> orm.StructureData:
    """Atoms whose `spins` are negative get a kind of their own, such as Ni1."""
    # StructureData(ase=...) checks all earlier sites for each new one.
    symbols = atoms.get_chemical_symbols()
    names = [symbol + "1" * (spin < 0) for symbol, spin in zip(symbols, spins, strict=True)] if spins else symbols
    node = orm.StructureData(cell=atoms.cell.array.tolist(), pbc=(True, True, True), label=label)
    kinds = [
        {"name": name, "symbols": [symbol], "weights": [1.0], "mass": float(atomic_masses[atomic_numbers[symbol]])}
        for name, symbol in dict(zip(names, symbols, strict=True)).items()
    ]
    sites = [{"kind_name": n, "position": p} for n, p in zip(names, atoms.positions.tolist(), strict=True)]
    node.base.attributes.set_many({"kinds": kinds, "sites": sites})
    return node


def decorations_node(cell: Atoms, numbers: Ints) -> orm.ArrayData:
    """Many decorations of one cell, as one node. `numbers` has a row of atomic numbers for each."""
    return orm.ArrayData({"lattice": cell.cell.array, "positions": cell.positions, "numbers": numbers.astype(np.uint8)})


def to_atoms(node: orm.StructureData | orm.ArrayData) -> Atoms:
    """A set of decorations gives its first, with all of them in `info["decorations"]`."""
    if isinstance(node, orm.ArrayData):
        numbers, positions, lattice = map(node.get_array, ("numbers", "positions", "lattice"))
        return Atoms(numbers[0], positions, cell=lattice, pbc=True, info={"decorations": numbers})
    attributes = attributes_of(node)
    symbols = {}
    for kind in attributes["kinds"]:
        if len(kind["symbols"]) > 1 or not math.isclose(kind["weights"][0], 1, rel_tol=1e-5):
            raise InputError(f"site {kind['name']} is partly occupied; give an ordered structure")
        symbols[kind["name"]] = kind["symbols"][0]
    sites = attributes.get("sites", [])
    return Atoms(
        [symbols[site["kind_name"]] for site in sites],
        positions=np.reshape([site["position"] for site in sites], (-1, 3)),
        cell=attributes["cell"],
        pbc=[attributes[name] for name in ("pbc1", "pbc2", "pbc3")],
    )
