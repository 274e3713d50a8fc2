"""pymatgen's structures as JSON. Its own decoder is not used, since it imports the modules that a file names."""

from typing import Any

import numpy as np
from ase import Atoms

from aiida_lupine.readers import text
from aiida_lupine.readers.formats.entries import Entry, attempt, check_atom_count, check_ordered, check_structure_count


def read_pymatgen(content: str) -> list[Entry]:
    """One structure or a list, each alone or under `structure` as in the Materials Project's documents."""
    document = text.parse_json(content, "it")
    items = document if isinstance(document, list) else [document]
    check_structure_count(len(items))
    return [attempt(_structure, item) for item in items]


def _structure(item: dict[str, Any]) -> Atoms:
    structure = item.get("structure", item)
    sites, lattice = structure["sites"], structure.get("lattice")
    check_atom_count(len(sites))
    for site in sites:
        check_ordered({f"{each['element']}": float(each.get("occu", 1)) for each in site["species"]})
    symbols = [text.element(site["species"][0]["element"]) for site in sites]
    if lattice is None:
        return Atoms(symbols, [site["xyz"] for site in sites])
    cell = np.array(lattice["matrix"], dtype=float).reshape(3, 3)
    fractional = np.array([site["abc"] for site in sites], dtype=float)
    return Atoms(symbols, scaled_positions=fractional, cell=cell, pbc=lattice.get("pbc", True))
