"""The decorated cells that a screen computes, and their energies as tables. Energies are meV/atom."""

from collections.abc import Mapping

import numpy as np
from aiida import orm

from aiida_lupine.alloys.design import design, sites_of
from aiida_lupine.alloys.expansion import clusters_of
from aiida_lupine.alloys.lattices import lattice_cell
from aiida_lupine.alloys.system import atomic_numbers_of
from aiida_lupine.alloys.tables import anchors_of, label_table, relaxation_table
from aiida_lupine.arrays import Ints
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import decorations_node
from aiida_lupine.readers.labels import parse_labels
from aiida_lupine.records.alloys import Anchors, System
from aiida_lupine.records.cases import DecorationsValues, RelaxedDecorationsValues
from aiida_lupine.records.settings import DesignSettings

# One case each: small enough to share among jobs and to lose little to an interruption.
_CELLS_PER_CASE = {"labels": 250, "calibration": 250, "relaxations": 30, "checks": 30}

CellSets = dict[str, dict[str, orm.ArrayData]]
"""Cases by set, such as `labels`, and then by label."""


def cells_node(system: System, decorations: Ints) -> orm.ArrayData:
    """Rows of element indices as one case on the shared lattice."""
    cell = lattice_cell(system.lattice, system.repeats, system.lattice_constant)
    return decorations_node(cell, atomic_numbers_of(system)[decorations])


def pure_cells(system: System) -> orm.ArrayData:
    return cells_node(system, np.arange(len(system.elements))[:, None].repeat(sites_of(system), axis=1))


def as_cases(system: System, sets: Mapping[str, Ints]) -> CellSets:
    return {
        name: {
            f"cells_{start:05d}": cells_node(system, decorations[start : start + _CELLS_PER_CASE[name]])
            for start in range(0, len(decorations), _CELLS_PER_CASE[name])
        }
        for name, decorations in sets.items()
    }


@calcfunction(revision=2)
def design_cells(system: orm.Dict, settings: orm.Dict) -> CellSets:
    """`anchors.pure`, and the cases of each set that the settings ask for."""
    alloy_system, wanted = as_record(System, system), as_record(DesignSettings, settings)
    sets = design(alloy_system, wanted, len(clusters_of(alloy_system)))
    cases = as_cases(alloy_system, {name: sets[name] for name in wanted.sets})
    return {"anchors": {"pure": pure_cells(alloy_system)}, **cases}


@calcfunction(revision=1)
def measure_anchors(system: orm.Dict, result: orm.ArrayData) -> orm.Dict:
    """Each element's energy on the shared lattice, and how far that is above its relaxed energy."""
    return as_node(anchors_of(as_record(System, system), as_record(DecorationsValues, result)))


@calcfunction(revision=1)
def tabulate_labels(system: orm.Dict, anchors: orm.Dict, **results: orm.ArrayData) -> orm.ArrayData:
    """Each cell's cluster vector and its mixing energy on the shared lattice."""
    cells = list(as_records(DecorationsValues, results).values())
    return as_node(label_table(as_record(System, system), as_record(Anchors, anchors), cells))


@calcfunction(revision=1)
def tabulate_relaxations(system: orm.Dict, **results: orm.ArrayData) -> orm.ArrayData:
    """What each cell gained by relaxing, and its mixing enthalpy."""
    cells = list(as_records(RelaxedDecorationsValues, results).values())
    return as_node(relaxation_table(as_record(System, system), cells))


@calcfunction(revision=2)
def import_labels(file: orm.SinglefileData, system: orm.Dict, settings: orm.Dict) -> dict[str, orm.ArrayData]:
    """A user's energies, as the tables that the model's would have given."""
    wanted = as_record(DesignSettings, settings)
    labels = parse_labels(file.get_content("rb").decode("utf-8-sig"), file.filename, wanted.relaxed_labels)
    training, held_out = labels.tables(clusters_of(as_record(System, system)), wanted.seed)
    return {"labels": as_node(training), "calibration": as_node(held_out)}
