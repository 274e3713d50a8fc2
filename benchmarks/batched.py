"""Time per atom of a batch of cells, beside torch-sim where it has the model and else the makers' calculator.

It takes user CPU time on one thread and, where there is a GPU, wall time on that. torch-sim needs Python 3.12.
"""

import importlib.util
import sys
import timeit

import numpy as np
import torch

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import CHGNET, resolve_model
from benchmarks.common import NEQUIX, OTHER_MATGL, SEVENNETS, TENSORNET, cpu_seconds, oxide, row

TORCH_SIM = dict(zip(SEVENNETS, ("7net-0", "7net-l3i5"), strict=True)) if importlib.util.find_spec("torch_sim") else {}


def peer(model, device):
    """Its name, and a function from cells to their forces."""
    if model in TORCH_SIM:
        from sevenn.torchsim import SevenNetModel
        from torch_sim.io import atoms_to_state

        network = SevenNetModel(TORCH_SIM[model], device=torch.device(device))
        return (
            "torch-sim",
            lambda cells: (
                network(atoms_to_state(cells, torch.device(device), torch.float32))["forces"].detach().cpu().numpy()
            ),
        )
    if model == NEQUIX:  # Its makers' package needs JAX.
        name, calculator = "ours on one core", load_calculator(model)
    else:
        name, calculator = "makers' calculator", load_own_calculator(resolve_model(model), device).calculator
    return name, lambda cells: np.vstack([calculator.get_forces(cell) for cell in cells])


def seconds(function, cells, device):
    return cpu_seconds(function, cells)[0] if device == "cpu" else timeit.timeit(lambda: function(cells), number=1)


def compare(model, device, count):
    cells = [oxide(2) for _ in range(count)]
    for seed, cell in enumerate(cells):
        cell.rattle(0.05, seed=seed)
    potential, (name, theirs) = load_calculator(model, device=device).potential, peer(model, device)

    def ours(cells):
        return np.vstack([each.forces for each in potential.evaluate(list(map(Frame.from_atoms, cells)))])

    notes = f"{potential.path}; forces within {np.abs(ours(cells) - theirs(cells)).max():.0e} eV/A"
    times = (min(seconds(each, cells, device) for _ in range(3)) / (64 * count) for each in (theirs, ours))
    row(f"{model}, {count} cells of 64 atoms, {device}", name, *(1e3 * each for each in times), "ms/atom", notes)


if not TORCH_SIM:
    print("torch-sim is left out: the torch-sim-atomistic package is not installed", file=sys.stderr)
for name in TORCH_SIM:
    compare(name, "cpu", 4)
if torch.cuda.is_available():
    for name in sys.argv[1:] or (*SEVENNETS, NEQUIX, TENSORNET, OTHER_MATGL, CHGNET):
        compare(name, "cuda", 32)
