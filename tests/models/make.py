"""`python tests/models/make.py` fits the small TensorNet that the tests use where a model needs a weights file.

It learns from ASE's EMT, so it relaxes EMT's fcc metals and their alloys, to numbers of its own. It is stored
so that no test run pays for the fit. Fit it again when matgl no longer loads it.
"""

from pathlib import Path

import numpy as np
import torch
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.units import GPa
from matgl.apps.pes import Potential
from matgl.ext.ase import Atoms2Graph
from matgl.models import TensorNet
from torch_geometric.data import Batch

FOLDER = Path(__file__).parent / "TensorNet-EMT"
ELEMENTS = ("Al", "Ni", "Cu", "Pd", "Ag", "Pt", "Au")
CUTOFF, CELLS, STEPS, BATCH = 5.0, 1500, 1500, 12


def random_cell(random):
    """Four fcc sites with up to three elements, strained and rattled."""
    atoms = bulk("Cu", cubic=True)
    atoms.symbols = random.choice(random.choice(ELEMENTS, random.integers(1, 4)), 4)
    edge = np.mean([bulk(symbol, cubic=True).cell[0, 0] for symbol in atoms.symbols]) * random.normal(1, 0.025)
    atoms.set_cell(edge * (np.eye(3) + random.normal(0, 0.02, (3, 3))), scale_atoms=True)
    atoms.rattle(random.uniform(0, 0.1), rng=random)
    return atoms


def example(atoms):
    """The graph, the lattice, and EMT's energy (eV), forces (eV/A) and stress (GPa)."""
    graph, lattice, _ = Atoms2Graph(ELEMENTS, CUTOFF).get_graph(atoms)
    atoms.calc = EMT()
    labels = ([atoms.get_potential_energy()], atoms.get_forces(), atoms.get_stress(voigt=False) / GPa)
    return graph, lattice, *(torch.tensor(label, dtype=torch.float32) for label in labels)


def fit():
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    examples = [example(random_cell(random)) for _ in range(CELLS)]
    model = TensorNet(ELEMENTS, units=16, nblocks=1, num_rbf=12, width=2.0, cutoff=CUTOFF, is_intensive=False)
    potential = Potential(model).train()
    optimizer = torch.optim.Adam(potential.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.015, total_steps=STEPS)
    for _ in range(STEPS):
        graphs, *columns = zip(*(examples[n] for n in random.choice(CELLS, BATCH)), strict=True)
        lattices, *labels = map(torch.cat, columns)
        found = potential(Batch.from_data_list(graphs), lattices)[:3]
        energy, forces, stress = ((a - b).abs().mean() for a, b in zip(found, labels, strict=True))
        optimizer.zero_grad()
        (energy + forces + 0.2 * stress).backward()
        torch.nn.utils.clip_grad_norm_(potential.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    print(f"Errors on the last batch: {energy:.3f} eV, {forces:.3f} eV/A, {stress:.2f} GPa")
    return potential


if __name__ == "__main__":
    fit().save(FOLDER)
