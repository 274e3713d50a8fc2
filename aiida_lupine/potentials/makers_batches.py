"""MACE's and SevenNet's own forward passes, on many frames at once."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from ase import Atoms
from torch import Tensor

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.potentials.base import Evaluation, Potential, bounded_groups
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.probe import require_agreement
from aiida_lupine.records.models import ModelSpec

# These bound the memory that the backward pass needs.
_PAIRS_PER_PASS = {"cpu": 1_500, "cuda": 10_000}


class _Batched(Potential):
    """The network inside a makers' calculator, with that calculator's settings."""

    path = "makers-batched"

    def __init__(self, own: CalculatorPotential, device: str) -> None:
        self.calculator, self.cutoff, self.elements = own.calculator, own.cutoff, own.elements
        self.pair_limit = _PAIRS_PER_PASS[device]
        self.batch_atoms = self.pair_limit // 10

    @abstractmethod
    def forward(self, crystals: list[Atoms]) -> tuple[Tensor, Tensor, Tensor]:
        """Each crystal's energy, all their atoms' forces, and each crystal's 3x3 stress, as in `Evaluation`."""

    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        groups = bounded_groups(frames, lambda frame: len(frame.pairs(self.cutoff).first), self.pair_limit)
        return [evaluation for group in groups for evaluation in self._one_pass(group)]

    def _one_pass(self, frames: list[Frame]) -> list[Evaluation]:
        self.element_indices(np.concatenate([frame.numbers for frame in frames]))
        outputs = self.forward([frame.to_atoms() for frame in frames])
        energies, forces, stresses = (output.detach().cpu().numpy().astype(float) for output in outputs)
        ends = np.cumsum([len(frame) for frame in frames])
        each = zip(energies, np.split(forces, ends[:-1]), stresses, strict=True)
        return [Evaluation(float(energy), force, (stress + stress.T) / 2) for energy, force, stress in each]


class _BatchedMace(_Batched):
    def forward(self, crystals: list[Atoms]) -> tuple[Tensor, Tensor, Tensor]:
        from mace.data import AtomicData, config_from_atoms
        from mace.tools import torch_geometric, torch_tools

        own = self.calculator
        (network,) = own.models
        with torch_tools.default_dtype(own.default_dtype):
            configurations = [config_from_atoms(atoms, head_name=own.head) for atoms in crystals]
            graphs = [
                AtomicData.from_config(each, z_table=own.z_table, cutoff=own.r_max, heads=own.available_heads)
                for each in configurations
            ]
            batch = torch_geometric.Batch.from_data_list(graphs).to(own.device)
            output = network(batch.to_dict(), compute_stress=True)
        return output["energy"], output["forces"], output["stress"]


class _BatchedSevenNet(_Batched):
    def forward(self, crystals: list[Atoms]) -> tuple[Tensor, Tensor, Tensor]:
        from sevenn import _keys as keys
        from sevenn.atom_graph_data import AtomGraphData
        from sevenn.train.dataload import unlabeled_atoms_to_graph
        from torch_geometric.data import Batch

        own = self.calculator
        graphs = [AtomGraphData.from_numpy_dict(unlabeled_atoms_to_graph(atoms, own.cutoff)) for atoms in crystals]
        if own.modal:
            for graph in graphs:
                graph[keys.DATA_MODALITY] = own.modal
        own.model.set_is_batch_data(True)
        try:
            output = own.model(Batch.from_data_list(graphs).to(own.device))
        finally:
            own.model.set_is_batch_data(False)
        # Its stress is positive in compression, in the order xx, yy, zz, xy, yz, zx.
        stresses = -output[keys.PRED_STRESS][:, [[0, 3, 5], [3, 1, 4], [5, 4, 2]]]
        return output[keys.PRED_TOTAL_ENERGY], output[keys.PRED_FORCE], stresses


def load_batched(spec: ModelSpec, device: str) -> Potential:
    """Raises `UnsupportedError` unless batches reproduce the makers' calculator."""
    own = load_own_calculator(spec, device)
    batched = {"MACE": _BatchedMace, "SevenNet": _BatchedSevenNet}[spec.architecture](own, device)
    require_agreement(batched, own)
    return batched
