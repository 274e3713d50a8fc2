"""random_model.py KIND FILE: save a small model with random weights, in its makers' environment.

The last line printed has our evaluator, and the results of the makers' calculator and of ours, in one batch.
"""

import json
import sys

import numpy as np
import torch
from ase.build import bulk

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.ase_bridge import CalculatorPotential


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


def results(potential):
    alloy = bulk("Cu", cubic=True)
    alloy.symbols[0] = "Al"
    crystals = [alloy, bulk("Al"), alloy.repeat((2, 1, 1))]
    for seed, atoms in enumerate(crystals):
        atoms.rattle(0.1, seed=seed)
    evaluations = potential.evaluate(list(map(Frame.from_atoms, crystals)))
    return np.concatenate(
        [np.r_[each.energy, each.forces.ravel(), each.stress.ravel()] for each in evaluations]
    ).tolist()


if __name__ == "__main__":
    kind, file = sys.argv[1:]
    torch.manual_seed(0)
    makers = results(CalculatorPotential({"mace": mace, "mattersim": mattersim}[kind](file)))
    ours = load_calculator(file).potential
    print(json.dumps([ours.path, makers, results(ours)]))
