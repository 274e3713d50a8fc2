"""The relaxer and the batches that it runs in, on ASE's EMT."""

import numpy as np
import pytest
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from hypothesis import given, settings
from hypothesis import strategies as st

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.ase_bridge import CalculatorPotential, PotentialCalculator
from aiida_lupine.worker.relax import Curvature, relax


def distorted(seed, symbols="Cu3Au"):
    random = np.random.default_rng(seed)
    atoms = bulk("Cu", a=3.7, cubic=True)
    atoms.symbols = symbols
    atoms.set_cell(atoms.cell @ (np.eye(3) + random.normal(0, 0.03, (3, 3))), scale_atoms=True)
    atoms.rattle(0.1, rng=random)
    return atoms


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_it_finds_ases_minimum_by_ases_criterion(emt_potential, compute, seed):
    atoms = distorted(seed)
    relaxed = compute(emt_potential, {"": relax(Frame.from_atoms(atoms), 1e-3, 200)})[""].value
    ours = relaxed.frame.to_atoms()
    ours.calc = atoms.calc = PotentialCalculator(emt_potential)
    assert np.linalg.norm(FrechetCellFilter(ours).get_forces(), axis=1).max() < 1.01e-3
    BFGS(FrechetCellFilter(atoms), logfile=None).run(fmax=1e-3)
    assert relaxed.evaluation.energy == pytest.approx(atoms.get_potential_energy(), abs=1e-4)


@given(st.integers(0, 10**6))
def test_the_inverse_hessian_fits_the_last_step(seed):
    random = np.random.default_rng(seed)
    root, curvature = random.normal(size=(9, 9)), Curvature()
    for step in random.normal(size=(12, 9)):
        curvature.learn(step, change := (root @ root.T + np.eye(9)) @ step)
    assert curvature.newton_step(change) == pytest.approx(-step)


def test_a_fixed_cell_stays(compute):
    start = Frame.from_atoms(distorted(1))
    relaxed = compute(CalculatorPotential(EMT()), {"": relax(start, 1e-3, 100, cell=False)})[""].value
    assert np.array_equal(relaxed.frame.lattice, start.lattice)
    assert np.abs(relaxed.evaluation.forces).max() < 1e-3


class Recording(CalculatorPotential):
    batch_atoms = 12

    def __init__(self):
        super().__init__(EMT())
        self.batches = []

    def evaluate(self, frames):
        self.batches.append(len(frames))
        found = super().evaluate(frames)
        return [e._replace(energy=np.nan) if 78 in f.numbers else e for f, e in zip(frames, found, strict=True)]


def test_batches_are_bounded_and_failures_stay_single(compute):
    routines = {f"good {seed}": relax(Frame.from_atoms(distorted(seed)), 1e-2, 100) for seed in range(5)}
    routines["slow"] = relax(Frame.from_atoms(distorted(5)), 1e-2, 2)
    routines["unknown"] = relax(Frame.from_atoms(distorted(6, "Cu3U")), 1e-2, 100)
    routines["nan"] = relax(Frame.from_atoms(distorted(7, "Cu3Pt")), 1e-2, 100)
    potential = Recording()
    runs = compute(potential, routines)
    reasons = {label: run.reason for label, run in runs.items() if run.reason}
    assert (len(runs), set(reasons)) == (8, {"slow", "unknown", "nan"})
    assert "did not converge in 2 steps" in reasons["slow"]
    assert "not finite" in reasons["nan"]
    assert (max(potential.batches), potential.batches[-1]) == (3, 1)
    assert all(run.n_evaluations == run.value.steps + 1 for run in runs.values() if run.value)
