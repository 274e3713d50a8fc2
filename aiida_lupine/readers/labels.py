"""A user's own energies of decorated bcc or fcc cells, from extended XYZ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ase import Atoms

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import LATTICES, edge_of
from aiida_lupine.alloys.mapping import Sites, sites_of_cell
from aiida_lupine.alloys.tables import split_labels
from aiida_lupine.arrays import Floats
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.structures import as_crystal, parse_frames
from aiida_lupine.records.alloys import LabelTable

MOST_LABELS = 50_000
_ENERGY_KEYS = ("energy", "freeenergy", "refenergy", "dftenergy", "totalenergy")
_SAME_LATTICE = 0.002
# Distortion and displacement. At a distortion of 0.41 bcc has become fcc, and the way back is no longer one.
_IDEAL_LIMITS, _RELAXED_LIMITS = (0.01, 0.015), (0.35, 0.35)
_MOST_LEFT_OUT = 0.2


@dataclass(frozen=True)
class Labels:
    lattice: str
    lattice_constant: float | None
    """None if the cells are relaxed, each to its own size."""
    cells: list[Atoms]
    """On the ideal lattice, at its reference size."""
    energies: Floats
    """meV/atom"""
    left_out: list[int]
    """The file's cells, counted from 1, that relaxed off the lattice."""

    @property
    def elements(self) -> list[str]:
        return sorted({symbol for cell in self.cells for symbol in cell.get_chemical_symbols()})

    def compositions(self, elements: Sequence[str]) -> Floats:
        symbols = [cell.get_chemical_symbols() for cell in self.cells]
        return np.array([[each.count(element) / len(each) for element in elements] for each in symbols])

    def tables(self, clusters: Clusters, seed: int) -> tuple[LabelTable, LabelTable]:
        """The training cells and the held-out ones."""
        x = self.compositions(clusters.elements)
        training, held_out = split_labels(x, clusters.vectors(self.cells), self.energies, seed)
        return training, LabelTable.of(held_out, cells_left_out=self.left_out)


def parse_labels(content: str, source: object, relaxed: bool) -> Labels:
    frames = parse_frames(content, "extxyz", source)
    if len(frames) > MOST_LABELS:
        raise InputError(f"{source} has {len(frames)} cells, past the limit of {MOST_LABELS}")
    if not frames:
        raise InputError(f"{source} holds no cells")
    crystals, energies = [], []
    for number, frame in enumerate(frames, 1):
        try:
            crystals.append(as_crystal(frame))
            energies.append(1e3 * _energy(frame) / len(frame))
        except InputError as error:
            raise InputError(f"{source}, cell {number}: {error}") from None
    lattice, ideal = _ideal_cells(crystals, _RELAXED_LIMITS if relaxed else _IDEAL_LIMITS)
    left_out = [index + 1 for index in range(len(crystals)) if index not in ideal]
    if len(left_out) > (_MOST_LEFT_OUT * len(crystals) if relaxed else 0):
        advice = "keep one lattice in a file" if relaxed else "if the cells are relaxed, say so with --relaxed-labels"
        raise InputError(
            f"{source}, cell {left_out[0]}: its atoms are not on the sites of {lattice} "
            f"({len(left_out)} of {len(crystals)} cells are not); {advice}"
        )
    edges = [edge_of(lattice, crystals[index].get_volume() / len(crystals[index])) for index in ideal]
    if not relaxed and max(edges) > (1 + _SAME_LATTICE) * min(edges):
        raise InputError(
            f"the cells in {source} have lattice constants from {min(edges):.3f} to {max(edges):.3f} A. Keep "
            "those on one "
            "shared lattice or, if each is relaxed, say so with --relaxed-labels."
        )
    edge = None if relaxed else float(np.mean(edges))
    return Labels(lattice, edge, list(ideal.values()), np.array(energies)[list(ideal)], left_out)


def _energy(frame: Atoms) -> float:
    given = {text.field_name(key): value for key, value in (frame.info | getattr(frame.calc, "results", {})).items()}
    return text.number(next((given[key] for key in _ENERGY_KEYS if key in given), None), "its `energy` (eV)")


def _ideal_cells(crystals: list[Atoms], limits: tuple[float, float]) -> tuple[str, dict[int, Atoms]]:
    """The lattice that most cells are nearest to and, by index, those that are within the limits of it."""
    geometries = [atoms.cell.array.tobytes() + atoms.positions.tobytes() for atoms in crystals]
    found = {key: sites_of_cell(atoms) for key, atoms in dict(zip(geometries, crystals, strict=True)).items()}
    largest_distortion, largest_displacement = limits
    sites: dict[bytes, Sites] = {key: each for key, each in found.items() if each is not None}
    nearest = {key: min(LATTICES, key=each.distortion) for key, each in sites.items()}
    lattice = max(LATTICES, key=[nearest.get(key) for key in geometries].count)
    empty = {
        key: each.ideal(lattice)
        for key, each in sites.items()
        if each.distortion(lattice) <= largest_distortion and each.displacement <= largest_displacement
    }
    return lattice, {
        index: Atoms(atoms.numbers, empty[key].positions, cell=empty[key].cell, pbc=True)
        for index, (key, atoms) in enumerate(zip(geometries, crystals, strict=True))
        if key in empty
    }
