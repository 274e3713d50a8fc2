"""matgl's own forward pass, on many frames at once."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matgl.models
import numpy as np
import torch
from ase.build import bulk
from ase.data import atomic_numbers
from ase.units import GPa
from matgl.apps.pes import Potential as MatglModule
from matgl.ext.ase import PESCalculator
from matgl.graph._compute import compute_pair_vector_and_distance
from torch_geometric.data import Batch

from aiida_lupine.errors import InputError
from aiida_lupine.geometry.frames import Frame, Pairs
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.potentials.base import Evaluation, Potential, bounded_groups
from aiida_lupine.potentials.matgl_folders import has_retrained_weights, incompatible_checkpoint
from aiida_lupine.potentials.probe import require_agreement
from aiida_lupine.records.models import ModelSpec

# TensorNet keeps about 0.25 MB per pair for its backward pass.
_PAIRS_PER_PASS = {"cpu": 1_500, "cuda": 30_000}


def _is_stale(kind: type, description: dict[str, Any]) -> bool:
    return description.get("@model_version", 0) < getattr(kind, "__version__", 0)


def _build(folder: Path, name: str) -> tuple[Any, bool]:
    """The checkpoint's module, and whether its version marks are older than matgl's.

    This is `Potential.load`, which would call any class that the file names, and would choose Warp's layers.
    """
    arguments = torch.load(folder / "model.pt", map_location="cpu", weights_only=True)
    described = arguments["model"]
    kind = getattr(matgl.models, str(described.get("@class")), None)
    if str(described.get("@module")).split(".")[:2] != ["matgl", "models"] or not isinstance(kind, type):
        raise InputError(f"model {name} names {described.get('@module')}.{described.get('@class')}, not a matgl model")
    plain = {"use_warp": False} if issubclass(kind, matgl.models.TensorNet) else {}
    known = {key: value for key, value in arguments.items() if key not in ("@class", "@module", "@model_version")}
    module = MatglModule(**known | {"model": kind(**described["init_args"] | plain)})

    state = torch.load(folder / "state.pt", map_location="cpu", weights_only=True)
    for part in ("weight", "bias"):  # Warp's embedding saves three projections as one.
        if (joined := state.pop(f"model.tensor_embedding.distance_proj.{part}", None)) is not None:
            state |= {
                f"model.tensor_embedding.distance_proj{n}.{part}": each for n, each in enumerate(joined.chunk(3), 1)
            }
    missing = set(module.load_state_dict(state, strict=False).missing_keys) & set(dict(module.named_parameters()))
    if missing:
        raise InputError(f"model {name} lacks weights that this matgl needs, such as {min(missing)}")
    outer = json.loads((folder / "model.json").read_bytes())
    return module, _is_stale(MatglModule, outer) or _is_stale(kind, described) or _is_stale(
        kind, outer["kwargs"]["model"]
    )


def _is_right_for_compounds(module: Any) -> bool:
    """Whether MgO is near rest at its lattice constant, and stiff. Weights for the old convention are far off."""
    rock_salt = Frame.from_atoms(bulk("MgO", "rocksalt", 4.25, cubic=True))
    stretched = rock_salt.moved(rock_salt.lattice @ np.diag([1.01, 1, 1]))
    at_rest, pulled = (each.stress[0, 0] / GPa for each in own_calculator(module).evaluate([rock_salt, stretched]))
    return abs(at_rest) < 8 and 100 < (pulled - at_rest) / 0.01 < 500


def load_module(folder: Path, name: str, device: str = "cpu") -> Any:
    """Load a checkpoint for inference."""
    module, is_stale = _build(folder, name)
    module.calc_forces = module.calc_stresses = True
    module.calc_hessian = module.debug_mode = False
    if module.calc_repuls:
        module.repuls.register_forward_pre_hook(_supply_repulsion_inputs)
    module = module.requires_grad_(False).eval()
    if is_stale and not (has_retrained_weights(name) and _is_right_for_compounds(copy.deepcopy(module))):
        raise incompatible_checkpoint(name)
    return module.to(device)


def _supply_repulsion_inputs(_: Any, arguments: tuple[Any, Any]) -> None:
    """matgl's ZBL term reads `bond_dist` from the graph, and its TensorNet does not put it there."""
    graph = arguments[1]
    graph.bond_dist = compute_pair_vector_and_distance(graph.pos, graph.edge_index, graph.pbc_offshift)[1]


def own_calculator(module: Any) -> CalculatorPotential:
    """matgl's ASE calculator: the reference that every faster path must reproduce."""
    elements = [atomic_numbers[symbol] for symbol in module.model.element_types]
    return CalculatorPotential(PESCalculator(module, stress_unit="eV/A3"), module.model.cutoff, elements)


class BatchedMatgl(Potential):
    path = "matgl-batched"

    def __init__(self, module: Any) -> None:
        self.module = module
        self.device = module.data_mean.device
        self.cutoff = float(module.model.cutoff)
        self.elements = [atomic_numbers[symbol] for symbol in module.model.element_types]
        self.pair_limit = _PAIRS_PER_PASS[self.device.type]
        self.batch_atoms = self.pair_limit // 10

    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        listed = ((frame, frame.pairs(self.cutoff)) for frame in frames)
        groups = bounded_groups(listed, lambda item: len(item[1].first), self.pair_limit)
        return [evaluation for group in groups for evaluation in self._one_pass(group)]

    def _one_pass(self, group: list[tuple[Frame, Pairs]]) -> list[Evaluation]:
        frames = [frame for frame, _ in group]
        sizes = [len(frame) for frame in frames]
        starts = np.cumsum([0, *sizes])
        ends = np.hstack([np.array([p.first, p.second]) + start for (_, p), start in zip(group, starts, strict=False)])
        shifts = np.vstack([pairs.shifts for _, pairs in group])
        edges, shifts = np.hstack([ends, ends[::-1]]), np.vstack([shifts, -shifts])
        order = np.argsort(edges[0], kind="stable")  # Three-body terms expect each atom's bonds side by side.

        def tensor(values: Any, dtype: Any = torch.float32) -> Any:
            return torch.as_tensor(np.asarray(values), dtype=dtype, device=self.device)

        graph = Batch(
            edge_index=tensor(edges[:, order], torch.long),
            pbc_offset=tensor(shifts[order]),
            node_type=tensor(self.element_indices(np.concatenate([frame.numbers for frame in frames])), torch.long),
            frac_coords=tensor(np.vstack([frame.fractional for frame in frames])),
            batch=tensor(np.repeat(np.arange(len(frames)), sizes), torch.long),
            ptr=tensor(starts, torch.long),
            num_nodes=int(starts[-1]),
        )
        outputs = self.module(
            graph,
            tensor([frame.lattice for frame in frames]),
            tensor(np.zeros((len(frames), 2))),
            total_charge=tensor(np.zeros(len(frames))),
        )
        energies, forces, stresses = (output.detach().cpu().numpy().astype(float) for output in outputs[:3])
        each = zip(energies.reshape(-1), np.split(forces, starts[1:-1]), stresses.reshape(-1, 3, 3), strict=True)
        return [Evaluation(float(energy), force, (stress + stress.T) / 2 * GPa) for energy, force, stress in each]


def load_batched(spec: ModelSpec, device: str) -> BatchedMatgl:
    """Raises `UnsupportedError` unless batches reproduce matgl's calculator."""
    assert spec.folder is not None
    module = load_module(spec.folder, spec.name, device)
    batched = BatchedMatgl(module)
    require_agreement(batched, own_calculator(module))
    return batched
