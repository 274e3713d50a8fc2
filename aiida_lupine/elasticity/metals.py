"""Starting cells, constants and bonding classes of elemental metals."""

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers, covalent_radii, reference_states

from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.records.benchmark import Prediction
from aiida_lupine.records.cases import ElasticResult

CUBIC_SITES = {
    "bcc": [[0, 0, 0], [0.5, 0.5, 0.5]],
    "fcc": [[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]],
}
_CLASSES = {
    "alkali": "Li Na K Rb Cs",
    "alkaline earth": "Be Mg Ca Sr Ba",
    "noble": "Cu Ag Au",
    "post-transition": "Al Ga In Sn Tl Pb Bi",
    "transition": "Sc Ti V Cr Mn Fe Co Ni Zn Y Zr Nb Mo Tc Ru Rh Pd Cd Hf Ta W Re Os Ir Pt Hg",
}


def room_temperature_lattice(element: str) -> str | None:
    """The name of the element's usual structure in ASE's table, such as `bcc` or `hcp`."""
    return (reference_states[atomic_numbers[element]] or {}).get("symmetry")


def atomic_volume(element: str) -> float:
    """A starting guess (A^3), from ASE's experimental lattice constants or else from the covalent radius."""
    state = reference_states[atomic_numbers[element]] or {}
    if state.get("symmetry") in CUBIC_SITES and "basis" not in state:
        return float(state["a"] ** 3 / len(CUBIC_SITES[state["symmetry"]]))
    if state.get("symmetry") == "hcp":
        return float(np.sqrt(3) / 4 * state["a"] ** 3 * state["c/a"])
    return float((2 * covalent_radii[atomic_numbers[element]]) ** 3 / np.sqrt(2))


def cubic_cell(element: str, lattice: str) -> Atoms:
    """The conventional bcc or fcc cell at the element's guessed volume."""
    sites = CUBIC_SITES[lattice]
    edge = (atomic_volume(element) * len(sites)) ** (1 / 3)
    return Atoms([element] * len(sites), scaled_positions=sites, cell=[edge] * 3, pbc=True)


def cubic_prediction(result: ElasticResult) -> Prediction:
    """What the benchmark takes from the case of a conventional cell or its supercell."""
    edge = (result.relaxed.volume_per_atom * result.n_atoms) ** (1 / 3) / result.supercell
    prediction = Prediction.with_constants(
        cubic_constants(np.array(result.elastic_tensor)), result, lattice_constant=edge
    )
    if result.small_strain_tensor is None:
        return prediction
    return Prediction.of(prediction, c44_small_strain=cubic_constants(np.array(result.small_strain_tensor))[2])


def bonding_class(element: str) -> str:
    return next((name for name, members in _CLASSES.items() if element in members.split()), "other")
