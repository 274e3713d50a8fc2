"""A user's own energies of decorated bcc or fcc cells, from extended XYZ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import spglib
from ase import Atoms

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import REFERENCE_EDGE, edge_of, primitive_cell
from aiida_lupine.alloys.tables import split_labels
from aiida_lupine.arrays import Floats
from aiida_lupine.errors import InputError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.readers import text
from aiida_lupine.readers.structures import as_crystal, parse_frames
from aiida_lupine.records.alloys import LabelTable

MOST_LABELS = 50_000
_ENERGY_KEYS = ("energy", "freeenergy", "refenergy", "dftenergy", "totalenergy")
_SAME_LATTICE = 0.002


@dataclass(frozen=True)
class Labels:
    lattice: str
    lattice_constant: float | None
    """None if the cells are relaxed, each to its own size."""
    cells: list[Atoms]
    """On the ideal lattice, at its reference size."""
    energies: Floats
    """meV/atom"""

    @property
    def elements(self) -> list[str]:
        return sorted({symbol for cell in self.cells for symbol in cell.get_chemical_symbols()})

    def compositions(self, elements: Sequence[str]) -> Floats:
        symbols = [cell.get_chemical_symbols() for cell in self.cells]
        return np.array([[each.count(element) / len(each) for element in elements] for each in symbols])

    def tables(self, clusters: Clusters, seed: int) -> tuple[LabelTable, LabelTable]:
        """The training cells and the held-out ones."""
        return split_labels(self.compositions(clusters.elements), clusters.vectors(self.cells), self.energies, seed)


def parse_labels(content: str, source: object, relaxed: bool) -> Labels:
    frames = parse_frames(content, "extxyz", source)
    if len(frames) > MOST_LABELS:
        raise InputError(f"{source} has {len(frames)} cells, past the limit of {MOST_LABELS}")
    cells, energies, edges = [], [], []
    lattice = ""
    ideal_by_geometry: dict[bytes, Atoms] = {}
    for index, frame in enumerate(frames, 1):
        try:
            atoms = as_crystal(frame)
            lattice = lattice or _lattice_of(atoms)
            geometry = atoms.cell.array.tobytes() + atoms.positions.tobytes()
            if geometry not in ideal_by_geometry:
                ideal_by_geometry[geometry] = _ideal(atoms, lattice, tolerance=0.3 if relaxed else 0.01)
            energies.append(1e3 * _energy(frame) / len(atoms))
        except InputError as error:
            raise InputError(f"{source}, cell {index}: {error}") from None
        cells.append(ideal_by_geometry[geometry].copy())
        cells[-1].numbers = atoms.numbers
        edges.append(edge_of(lattice, atoms.get_volume() / len(atoms)))
    if not relaxed and max(edges) > (1 + _SAME_LATTICE) * min(edges):
        raise InputError(
            f"the cells in {source} have lattice constants from {min(edges):.3f} to {max(edges):.3f} A. Keep "
            "those on one "
            "shared lattice or, if each is relaxed, say so with --relaxed-labels."
        )
    return Labels(lattice, None if relaxed else float(np.mean(edges)), cells, np.array(energies))


def _energy(frame: Atoms) -> float:
    given = {text.field_name(key): value for key, value in (frame.info | getattr(frame.calc, "results", {})).items()}
    return text.number(next((given[key] for key in _ENERGY_KEYS if key in given), None), "its `energy` (eV)")


def _lattice_of(atoms: Atoms) -> str:
    """At this radius, bcc has 14 neighbours and fcc 12, and the next shell of either is far off."""
    pairs = Frame.from_atoms(atoms).pairs(1.42 * (atoms.get_volume() / len(atoms)) ** (1 / 3))
    return "bcc" if 2 * len(pairs.first) / len(atoms) > 13 else "fcc"


def _ideal(atoms: Atoms, lattice: str, tolerance: float) -> Atoms:
    """The same sites on the ideal lattice. `tolerance` is in primitive cell vectors."""
    primitive = primitive_cell(lattice).cell.array
    cell = atoms.cell.array * REFERENCE_EDGE / edge_of(lattice, atoms.get_volume() / len(atoms))
    fractional = atoms.get_scaled_positions()

    def misfit(values: Floats) -> float:
        return float(np.abs(values - np.rint(values)).max())

    supercell = cell @ np.linalg.inv(primitive)
    if misfit(supercell) > tolerance:  # Its cubic axes are not x, y and z.
        sites: object = (cell, fractional, np.ones(len(atoms), int))
        found = spglib.get_symmetry_dataset(sites, symprec=2 * tolerance)  # type: ignore[arg-type]
        if found is not None:
            supercell = cell @ found.std_rotation_matrix.T @ np.linalg.inv(primitive)
    whole = np.rint(supercell)
    points = fractional @ whole
    points -= np.angle(np.exp(2j * np.pi * points).mean(axis=0)) / (2 * np.pi)
    if (
        misfit(supercell) <= tolerance
        and misfit(points) <= tolerance
        and round(abs(np.linalg.det(whole))) == len(atoms)
    ):
        places = np.rint(np.rint(points) @ np.linalg.inv(whole) * len(atoms)) % len(atoms)
        if len(np.unique(places, axis=0)) == len(atoms):
            return Atoms(atoms.numbers, scaled_positions=places / len(atoms), cell=whole @ primitive, pbc=True)
    hint = "" if tolerance > 0.1 else "; if the cells are relaxed, say so with --relaxed-labels"
    raise InputError(f"its atoms are not on the sites of {lattice}{hint}")
