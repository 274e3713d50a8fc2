"""The elements' constants that this profile has computed by DFT, for the correction of alloy moduli."""

from aiida import orm
from ase.data import chemical_symbols

from aiida_lupine.calcfunctions.alloy_moduli import collect_dft_targets
from aiida_lupine.elasticity.symmetry import find_symmetry
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.dft_tensors import learnt_tensors
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.records.alloys import System
from aiida_lupine.records.dft import DftTensor

_SPACE_GROUPS = {"bcc": 229, "fcc": 225}


def dft_targets(system: orm.Dict) -> orm.Dict | None:
    """For those of the system's elements that have a DFT tensor on its lattice, also an unstable one."""
    alloy_system, tensors = as_record(System, system), {}
    for node in (each for each in reversed(learnt_tensors()) if each["n_atoms"] == 1):
        cell = Frame.from_geometry(as_record(DftTensor, node).relaxed)
        group = find_symmetry(cell.lattice, cell.fractional, cell.numbers, tolerance=1e-3).space_group
        element = chemical_symbols[cell.numbers[0]]
        if element in alloy_system.elements and group == _SPACE_GROUPS[alloy_system.lattice]:
            tensors[element] = node
    return collect_dft_targets(**tensors) if tensors else None
