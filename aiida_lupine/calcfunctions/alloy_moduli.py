"""The model's elastic errors at the elements, and a surrogate for an alloy's moduli (GPa)."""

import numpy as np
from aiida import orm

from aiida_lupine.alloys.lattices import lattice_cell
from aiida_lupine.alloys.stiffness import cell_constants, element_errors, modes_of, stayed_on
from aiida_lupine.alloys.stiffness_surrogate import REPEATS, fit_surrogate, training_cells
from aiida_lupine.alloys.system import atomic_numbers_of
from aiida_lupine.elasticity.metals import cubic_cell
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.readers.targets import read_targets
from aiida_lupine.records.alloys import System
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.dft import DftTensor
from aiida_lupine.records.moduli import ElementErrors
from aiida_lupine.records.settings import DesignSettings


def targets_on(lattice: str, own: orm.Dict | None = None) -> dict[str, list[float]]:
    """PBE values of C11, C12 and C44 for elements on this lattice: the shipped ones, and the profile's `own`."""
    shipped = {element: target.pbe for element, target in read_targets().items() if target.lattice == lattice}
    return shipped | ({} if own is None else own.get_dict())


@calcfunction(revision=1)
def collect_dft_targets(**tensors: orm.Dict) -> orm.Dict:
    """C11, C12 and C44 from the DFT tensor of each element."""
    found = as_records(DftTensor, tensors)
    return orm.Dict(
        {name: cubic_constants(np.array(each.elastic_tensor_ieee)).tolist() for name, each in found.items()}
    )


@calcfunction(revision=1)
def build_target_cells(system: orm.Dict, targets: orm.Dict | None = None) -> dict[str, orm.StructureData]:
    """Each element with a target on the system's lattice. Those outside the system show the model's bias."""
    lattice = as_record(System, system).lattice
    return {element: to_node(cubic_cell(element, lattice)) for element in targets_on(lattice, targets)}


@calcfunction(revision=1)
def measure_element_errors(system: orm.Dict, targets: orm.Dict | None = None, **results: orm.Dict) -> orm.Dict:
    """DFT minus the model, for those of `build_target_cells` that it could compute."""
    constants = {element: cell_constants(cell) for element, cell in as_records(ElasticValues, results).items()}
    return as_node(element_errors(constants, targets_on(as_record(System, system).lattice, targets)))


@calcfunction(revision=1)
def build_moduli_cells(system: orm.Dict, design: orm.Dict) -> dict[str, orm.StructureData]:
    """The surrogate's training cells, as `cell_<n>`."""
    alloy_system, seed = as_record(System, system), as_record(DesignSettings, design).seed
    lattice, nodes = alloy_system.lattice, {}
    for index, row in enumerate(training_cells(alloy_system.elements, lattice, seed)):
        cell = lattice_cell(lattice, REPEATS[lattice], np.take(alloy_system.element_lattice_constants, row).mean())
        cell.numbers = atomic_numbers_of(alloy_system)[row]
        nodes[f"cell_{index:03d}"] = to_node(cell)
    return nodes


@calcfunction(revision=1)
def fit_moduli(system: orm.Dict, errors: orm.Dict, **results: orm.Dict) -> orm.Data:
    """The surrogate, from those of `build_moduli_cells` that stayed on the lattice."""
    alloy_system = as_record(System, system)
    ideal = Frame.from_atoms(lattice_cell(alloy_system.lattice, REPEATS[alloy_system.lattice]))
    cells = [cell for _, cell in sorted(as_records(ElasticValues, results).items()) if stayed_on(ideal, cell)]
    numbers = np.reshape([cell.relaxed.numbers for cell in cells], (-1, len(ideal), 1))
    x = (numbers == atomic_numbers_of(alloy_system)).mean(axis=1)
    modes = modes_of(np.reshape([cell_constants(cell) for cell in cells], (-1, 3)))
    return as_node(fit_surrogate(alloy_system.elements, x, modes, as_record(ElementErrors, errors)))
