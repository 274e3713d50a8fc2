import os
import resource
from pathlib import Path

import numpy as np
from ase.build import bulk

from aiida_lupine.elasticity.metals import cubic_cell
from aiida_lupine.potentials.names import MODEL_PATH_VARIABLE, PREPRINT_MODELS, resolve_model
from aiida_lupine.readers.targets import read_targets

_BESIDE = Path(__file__).resolve().parents[2] / "shared" / "models"
if _BESIDE.is_dir():
    os.environ.setdefault(MODEL_PATH_VARIABLE, str(_BESIDE))
    _DEFAULT = "TensorNet-PES-MatPES-PBE-2025.1,M3GNet-PES-MatPES-PBE-2025.1"
else:
    _DEFAULT = ",".join(PREPRINT_MODELS[:2])
TENSORNET, OTHER_MATGL = os.environ.get("LUPINE_TIMED_MODELS", _DEFAULT).split(",")
NEQUIX, SEVENNETS = "nequix-oam-1", ("SevenNet-MPtrj-0", "SevenNet-MPtrj-l3i5")
METALS = {element: cubic_cell(element, target.lattice) for element, target in read_targets().items()}


def cpu_seconds(function, *arguments):
    """The function's user CPU time and its result. System time is left out: paging would count against the peers."""
    start = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    result = function(*arguments)
    return resource.getrusage(resource.RUSAGE_SELF).ru_utime - start, result


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def row(work, peer, theirs, ours, unit="s", notes=""):
    print(f"| {work} | {peer} | {theirs:.3g} {unit} | {ours:.3g} {unit} | {theirs / ours:.1f}x | {notes} |", flush=True)


def peer_calculator(model):
    """The model as matcalc's users load it, warmed up."""
    import matcalc

    from aiida_lupine.potentials.loading import load_own_calculator

    spec = resolve_model(model)
    calculator = matcalc.load_fp(spec.folder) if spec.folder else load_own_calculator(spec).calculator
    calculator.get_stress(METALS["Cu"].copy())
    return calculator


def preprint_constants(calculator, atoms):
    """C11, C12 and C44 by matcalc with the preprint's protocol."""
    from matcalc import ElasticityCalc

    tensor = ElasticityCalc(calculator, fmax=0.005, units_GPa=True).calc(atoms.copy())["elastic_tensor"].voigt
    return np.array([tensor[0, 0], tensor[0, 1], tensor[3, 3]])


def random_alloy(repeats, seed):
    """A bcc cell of the eight refractory metals at a = 3.3 A, with a random composition."""
    random = np.random.default_rng(seed)
    atoms = bulk("Mo", a=3.3, cubic=True).repeat(repeats)
    atoms.numbers = random.choice([22, 23, 40, 41, 42, 72, 73, 74], len(atoms), p=random.dirichlet([2] * 8))
    return atoms


def oxide(repeats):
    return bulk("MgO", "rocksalt", 4.2, cubic=True).repeat(repeats)


def walk(calculator, atoms, steps):
    """Energy, forces and stress along a seeded random walk; the last forces and stress."""
    atoms = atoms.copy()
    atoms.calc = calculator
    for seed in range(steps):
        atoms.rattle(0.02, seed=seed)
        results = atoms.get_forces(), atoms.get_stress(), atoms.get_potential_energy()
    return results[:2]
