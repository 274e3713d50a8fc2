"""How much entropy of vibration a compound gains when it disorders. Arguments: a model, and how many pairs to draw.

Pairs of the DFT reference's metals are drawn at random. Of each that binds, the lowest compound is set against the
lowest equiatomic solution, by the model's harmonic phonons. Unstable cells have no such entropy, and are passed over.
"""

import functools
import sys
from itertools import combinations

import numpy as np

from aiida_lupine.alloys.compositions import NON_METALS
from aiida_lupine.alloys.lattices import departure, left_lattice
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.readers.dft_values import shipped_reference
from aiida_lupine.records.stability import SOLUTIONS, pair_name
from aiida_lupine.stability.cells import compound_cells, solution_cells
from aiida_lupine.worker.batching import run_batched
from aiida_lupine.worker.relax import relax

STEP, SOFTEST = 0.03, 0.1  # A, eV/A^2
potential = load_calculator(sys.argv[1]).potential
table = shipped_reference()


def relaxed(atoms):
    (run,) = run_batched(potential, [("cell", relax(Frame.from_atoms(atoms), 0.01, 150))])
    return run.value and run.value[0]


def energy_and_entropy(frame):
    """meV/atom, and k per atom but for a constant of each element. The entropy of an unstable cell is NaN."""
    moves = STEP * np.eye(3 * len(frame)).reshape(-1, len(frame), 3) @ np.linalg.inv(frame.lattice)
    rest, *moved = potential.evaluate([frame, *(frame.moved(frame.lattice, frame.fractional + each) for each in moves)])
    constants = np.array([(rest.forces - each.forces).ravel() / STEP for each in moved])
    modes = np.linalg.eigvalsh((constants + constants.T) / 2)
    modes = modes[np.argsort(np.abs(modes))][3:]
    return np.array([1e3 * rest.energy / len(frame), -1.5 * np.log(modes).mean() if modes.min() > SOFTEST else np.nan])


@functools.cache
def solution(first, second, lattice):
    atoms = solution_cells([first, second], lattice)[0]
    frame = relaxed(atoms)
    if frame is None or left_lattice(*departure(Frame.from_atoms(atoms), frame)):
        return np.full(2, np.nan)
    return energy_and_entropy(frame)


def ground_state(element):
    return solution(element, element, min(SOLUTIONS, key=lambda lattice: table.lattice_gaps[lattice][element]))


def lowest_compound(pair):
    """Its enthalpy and entropy of formation."""
    frames = [frame for atoms in compound_cells(pair).values() if (frame := relaxed(atoms))]
    ends = [np.mean([ground_state(symbol) for symbol in each.to_atoms().symbols], axis=0) for each in frames]
    energies = [1e3 * each.energy / len(frame) for frame, each in zip(frames, potential.evaluate(frames), strict=True)]
    best = np.argmin(np.subtract(energies, [each[0] for each in ends]))
    atoms = frames[best].to_atoms()
    while len(atoms) < 24:
        atoms = atoms.repeat(1 + np.eye(3, dtype=int)[atoms.cell.lengths().argmin()])
    return energy_and_entropy(Frame.from_atoms(atoms)) - ends[best]


def equiatomic_energy(pair, lattice):
    gaps = sum(table.lattice_gaps[lattice][element] for element in pair)
    return gaps / 2 + table.equiatomic_mixing[lattice][pair_name(*pair)]


metals, gains = sorted(set(table.lattice_gaps["bcc"]) - NON_METALS), []
for pair in np.random.default_rng(0).permutation(list(combinations(metals, 2)))[: int(sys.argv[2])].tolist():
    lattice = min(SOLUTIONS, key=functools.partial(equiatomic_energy, pair))
    if equiatomic_energy(pair, lattice) < 0 and np.isfinite(ends := np.mean(list(map(ground_state, pair)), 0)).all():
        disordered = (solution(*pair, lattice) - ends)[1]
        if np.isfinite(disordered) and np.isfinite(gain := disordered - lowest_compound(pair)[1]):
            gains.append(gain)
mean, rms = np.mean(gains), np.sqrt(np.mean(np.square(gains)))
print(f"{len(gains)} pairs: a mean of {mean:.2f} k per atom, and an RMS of {rms:.2f}")
