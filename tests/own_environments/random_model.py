"""random_model.py KIND FILE: save a small model with random weights, in its makers' environment.

The last line printed has what its makers' calculator and `load_calculator` give for one crystal.
"""

import json
import sys

import numpy as np
import torch
from ase.build import bulk

from aiida_lupine.potentials import load_calculator


def mace(file):
    from mace import modules  # isort: skip (it lets e3nn load its own constants)
    from e3nn import o3
    from mace.calculators import MACECalculator

    block = modules.interaction_classes["RealAgnosticResidualInteractionBlock"]
    model = modules.ScaleShiftMACE(
        r_max=4.0,
        num_bessel=4,
        num_polynomial_cutoff=5,
        max_ell=1,
        interaction_cls=block,
        interaction_cls_first=block,
        num_interactions=2,
        num_elements=2,
        hidden_irreps=o3.Irreps("4x0e"),
        MLP_irreps=o3.Irreps("4x0e"),
        atomic_energies=np.array([[-1.0, -2.0], [-3.0, -4.0]]),
        avg_num_neighbors=8.0,
        atomic_numbers=[13, 29],
        correlation=2,
        gate=torch.nn.functional.silu,
        atomic_inter_scale=[1.0, 1.0],
        atomic_inter_shift=[0.0, 0.0],
        heads=["pt_head", "Default"],
    )
    torch.save(model, file)
    return MACECalculator(model_paths=file, default_dtype="float64")


def mattersim(file):
    from mattersim.forcefield import MatterSimCalculator, Potential
    from mattersim.forcefield.m3gnet.m3gnet import M3Gnet

    Potential(M3Gnet(num_blocks=1, units=8, device="cpu"), device="cpu").save(file)
    return MatterSimCalculator(load_path=file, device="cpu")


def results(calculator):
    atoms = bulk("Cu", cubic=True)
    atoms.symbols[0] = "Al"
    atoms.rattle(0.1, seed=0)
    atoms.calc = calculator
    return [float(atoms.get_potential_energy()), *atoms.get_forces().ravel().tolist(), *atoms.get_stress().tolist()]


if __name__ == "__main__":
    kind, file = sys.argv[1:]
    torch.manual_seed(0)
    makers = results({"mace": mace, "mattersim": mattersim}[kind](file))
    print(json.dumps([makers, results(load_calculator(file))]))
