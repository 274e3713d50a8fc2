"""The decorated cells that a screen computes, and their energies as tables. Energies are meV/atom."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from aiida import orm
from ase import Atoms
from ase.data import atomic_numbers

from aiida_lupine.alloys.design import design, sites_of
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import lattice_cell
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.calcfunctions.storage import array_node, joined
from aiida_lupine.calculations.structures import decorations_node
from aiida_lupine.engine.links import calcfunction
from aiida_lupine.readers.labels import Labels, parse_labels

# One case each: small enough to share among jobs and to lose little to an interruption.
_CELLS_PER_CASE = {"labels": 250, "calibration": 250, "relaxations": 30, "checks": 30}
# Cells that stay on the lattice are below both; a Bain transformation gives a distortion of 0.41.
LARGEST_DISTORTION, _LARGEST_DISPLACEMENT = 0.15, 0.12
_HELD_OUT_SHARE = 0.15


def clusters_of(system: Mapping[str, Any]) -> Clusters:
    return _clusters(tuple(system["elements"]), system["lattice"], tuple(system["cutoffs"]))


_clusters = functools.cache(Clusters)


def atomic_numbers_of(system: Mapping[str, Any]) -> Ints:
    return np.array([atomic_numbers[element] for element in system["elements"]])


def cells_node(system: Mapping[str, Any], decorations: Ints) -> orm.ArrayData:
    """Rows of element indices as one case on the shared lattice."""
    cell = lattice_cell(system["lattice"], system["repeats"], system["lattice_constant"])
    return decorations_node(cell, atomic_numbers_of(system)[decorations])


def pure_cells(system: Mapping[str, Any]) -> orm.ArrayData:
    return cells_node(system, np.arange(len(system["elements"]))[:, None].repeat(sites_of(system), axis=1))


def as_cases(system: Mapping[str, Any], sets: Mapping[str, Ints]) -> dict[str, orm.ArrayData]:
    return {
        f"{name}_{start:05d}": cells_node(system, decorations[start : start + _CELLS_PER_CASE[name]])
        for name, decorations in sets.items()
        for start in range(0, len(decorations), _CELLS_PER_CASE[name])
    }


def cluster_vectors(system: Mapping[str, Any], numbers: Ints) -> Floats:
    cell = lattice_cell(system["lattice"], system["repeats"])
    return clusters_of(system).vectors([Atoms(row, cell.positions, cell=cell.cell, pbc=True) for row in numbers])


@calcfunction
def design_cells(system: orm.Dict, settings: orm.Dict) -> dict[str, orm.ArrayData]:
    """The pure `anchors`, and cases named like `labels_00250` for each of the sets in `settings["sets"]`."""
    content = system.get_dict()
    sets = design(content, settings.get_dict(), len(clusters_of(content)), settings["seed"])
    return {"anchors": pure_cells(content), **as_cases(content, {name: sets[name] for name in settings["sets"]})}


def compositions_of(system: Mapping[str, Any], numbers: Ints) -> Floats:
    return (numbers[:, :, None] == atomic_numbers_of(system)).mean(axis=1)


def relaxed_cells(system: Mapping[str, Any], results: Mapping[str, orm.ArrayData]) -> dict[str, np.ndarray]:
    """Of the cells that converged: what each gained, and its enthalpy against the relaxed elements on the lattice."""
    kept = joined(results, "converged")
    numbers, before, after, distortion, displacement = (
        joined(results, name)[kept] for name in ("numbers", "energy", "relaxed_energy", "distortion", "displacement")
    )
    x, per_atom = compositions_of(system, numbers), 1e3 / numbers.shape[1]
    return {
        "compositions": x,
        "gains": per_atom * (before - after),
        "enthalpies": per_atom * after - x @ np.add(system["ground_energies"], system["lattice_gaps"]),
        "left_lattice": (distortion > LARGEST_DISTORTION) | (displacement > _LARGEST_DISPLACEMENT),
    }


@calcfunction
def measure_anchors(system: orm.Dict, result: orm.ArrayData) -> orm.Dict:
    """Each element's energy on the shared lattice, and A_i: how far that is above its relaxed energy."""
    shared = 1e3 * result.get_array("energy") / result.base.attributes.get("n_atoms")
    gains = shared - np.add(system["ground_energies"], system["lattice_gaps"])
    return orm.Dict({"shared_energies": shared.tolist(), "gains": gains.tolist()})


@calcfunction
def tabulate_labels(system: orm.Dict, anchors: orm.Dict, **results: orm.ArrayData) -> orm.ArrayData:
    """Each cell's cluster vector and its mixing energy on the shared lattice."""
    content, numbers = system.get_dict(), joined(results, "numbers")
    x = compositions_of(content, numbers)
    mixing = 1e3 * joined(results, "energy") / numbers.shape[1] - x @ anchors["shared_energies"]
    return array_node(compositions=x, vectors=cluster_vectors(content, numbers), energies=mixing, is_mixing=True)


@calcfunction
def tabulate_relaxations(system: orm.Dict, **results: orm.ArrayData) -> orm.ArrayData:
    cells = relaxed_cells(system.get_dict(), results)
    return array_node(**cells, n_unconverged=int((~joined(results, "converged")).sum()))


def split_labels(labels: Labels, clusters: Clusters, seed: int) -> dict[str, dict[str, Any]]:
    """Tables for `labels` and `calibration`. Equivalent cells stay on one side, and pure ones give the references."""
    x, vectors, energies = labels.compositions(clusters.elements), clusters.vectors(labels.cells), labels.energies
    is_mixing = bool((x == 1).any(axis=0).all())
    if is_mixing:
        energies = energies - x @ [energies[column == 1].min() for column in x.T]
    kinds = np.unique(vectors.round(8) + 0.0, axis=0, return_inverse=True)[1].ravel()
    alloys = np.unique(kinds[x.max(axis=1) < 1])
    held_out = np.isin(
        kinds, np.random.default_rng(seed).permutation(alloys)[: int(np.ceil(_HELD_OUT_SHARE * len(alloys)))]
    )
    return {
        name: {"compositions": x[rows], "vectors": vectors[rows], "energies": energies[rows], "is_mixing": is_mixing}
        for name, rows in (("labels", ~held_out), ("calibration", held_out))
    }


@calcfunction
def import_labels(file: orm.SinglefileData, system: orm.Dict, settings: orm.Dict) -> dict[str, orm.ArrayData]:
    """A user's energies, as the tables that the model's would have given."""
    labels = parse_labels(file.get_content("rb").decode("utf-8-sig"), file.filename, settings["relaxed_labels"])
    tables = split_labels(labels, clusters_of(system.get_dict()), settings["seed"])
    return {name: array_node(**table) for name, table in tables.items()}
