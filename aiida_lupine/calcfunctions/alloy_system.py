"""An alloy system's phases, parent lattice and hull. Energies are meV/atom."""

from aiida import orm

from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.phases import competing_phases
from aiida_lupine.alloys.system import describe_system, formation_energies, phase_of
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.alloys import Phases, System
from aiida_lupine.records.cases import RelaxValues
from aiida_lupine.records.settings import SystemSettings


@calcfunction(revision=1)
def build_phases(settings: orm.Dict) -> dict[str, orm.StructureData]:
    """The elements in four structures, and the Laves phases of each pair."""
    phases = competing_phases(as_record(SystemSettings, settings).elements)
    return {name: to_node(atoms, name) for name, atoms in phases.items()}


@calcfunction(revision=1)
def collect_phases(failures: orm.Dict, **results: orm.Dict) -> orm.Dict:
    """Each relaxed phase's composition, energy and volume per atom."""
    phases = {name: phase_of(result) for name, result in as_records(RelaxValues, results).items()}
    return as_node(Phases(phases=phases, failures=failures.get_dict()))


@calcfunction(revision=1)
def choose_lattice(phases: orm.Dict, settings: orm.Dict) -> orm.Dict:
    """The system on its parent lattice."""
    return as_node(describe_system(as_record(Phases, phases).phases, as_record(SystemSettings, settings)))


@calcfunction(revision=1)
def build_hull(phases: orm.Dict, system: orm.Dict) -> orm.ArrayData:
    """The hull of the ground states and the competitors. The solid solution is not on it."""
    return as_node(Hull.below(*formation_energies(as_record(System, system), as_record(Phases, phases).phases)))
