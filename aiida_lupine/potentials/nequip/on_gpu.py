"""The family's network in torch, for GPUs. It takes the same arrays as the CPU's, and autograd gives the gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation, bounded_groups
from aiida_lupine.potentials.fused.cache import Arrays
from aiida_lupine.potentials.fused.pairs import FusedPotential, PairBatch
from aiida_lupine.potentials.nequip import harmonics
from aiida_lupine.potentials.nequip.description import PSEUDOSCALAR, SCALAR, LayerArrays, components, layers_of
from aiida_lupine.potentials.nequip.network import NORM_EPSILON

Tensors = dict[int, Any]
"""By kind."""

_PAIRS_PER_GIGABYTE = 2_000  # Half of what fits, for the largest published networks.


class _Layer:
    def __init__(self, arrays: LayerArrays, device: str) -> None:
        def tensor(values: Any) -> Any:
            return torch.as_tensor(values, dtype=torch.float32, device=device)

        self.convolution, self.activation_gains = arrays.convolution, arrays.activation_gains.tolist()
        self.mix_in, self.mix_out, self.skip, self.gain = (
            {kind: tensor(each) for kind, each in by_kind.items()}
            for by_kind in (arrays.mix_in, arrays.mix_out, arrays.skip, arrays.gain)
        )
        self.bias_in, self.bias_out = tensor(arrays.bias_in), tensor(arrays.bias_out)
        # By row, power, path and channel.
        self.tables = {kind: tensor(table).permute(1, 3, 2, 0, 4).flatten(3) for kind, table in arrays.table.items()}
        self.couplings = []
        for path in self.convolution.paths:
            coupling = np.zeros((components(path.kind_in), 2 * path.degree_bond + 1, components(path.kind_out)))
            for m, y, o, value in path.coupling:
                coupling[m, y, o] = value
            self.couplings.append(tensor(coupling))

    def __call__(self, features: Tensors, types: Any, bonds: "_Bonds") -> Tensors:
        output = {kind: message @ self.mix_out[kind] for kind, message in self._messages(features, bonds).items()}
        output[SCALAR] = output[SCALAR] + self.bias_out
        for kind, matrices in self.skip.items():
            output[kind] = output[kind] + features[kind] @ (matrices if matrices.ndim == 2 else matrices[types])
        if self.gain:
            square = sum(each.square().sum((1, 2), keepdim=True) / each.shape[1] ** 2 for each in output.values())
            scale = torch.rsqrt(square / len(output) + NORM_EPSILON)
            output = {kind: each * self.gain[kind] * scale for kind, each in output.items()}
        sizes = {kind: each.shape[2] for kind, each in output.items() if kind > PSEUDOSCALAR}
        activated = self.activation_gains[SCALAR] * torch.nn.functional.silu(output[SCALAR])
        output[SCALAR], *gates = activated.split([activated.shape[2] - sum(sizes.values()), *sizes.values()], 2)
        if PSEUDOSCALAR in output:
            output[PSEUDOSCALAR] = self.activation_gains[PSEUDOSCALAR] * torch.tanh(output[PSEUDOSCALAR])
        return output | {kind: output[kind] * gate for kind, gate in zip(sizes, gates, strict=True)}

    def _messages(self, features: Tensors, bonds: "_Bonds") -> Tensors:
        sent = {kind: features[kind] @ mix for kind, mix in self.mix_in.items()}
        sent[SCALAR] = sent[SCALAR] + self.bias_in
        by_path = {}
        for kind, each in sent.items():
            neighbours = each[bonds.senders.flatten()].unflatten(0, bonds.senders.shape)
            a, b, c, d = self.tables[kind][bonds.rows].unbind(1)
            radial = (((d * bonds.t + c) * bonds.t + b) * bonds.t + a)[bonds.pairs]
            for weights, index in zip(radial.unbind(2), self.convolution.paths_from(kind), strict=True):
                shapes = bonds.harmonics[..., harmonics.components(self.convolution.paths[index].degree_bond)]
                # Each atom's sum over its bonds is one matrix product.
                sums = torch.einsum("nby,nbmc->nymc", shapes, neighbours * weights[:, :, None])
                by_path[index] = torch.einsum("nymc,myo->noc", sums, self.couplings[index])
        paths = list(enumerate(self.convolution.paths))
        return {
            kind: torch.cat([by_path[index] for index, path in paths if path.kind_out == kind], dim=2)
            for kind in self.mix_out
        }


class _Bonds:
    """Each atom's bonds in a row. Rows are filled up with bonds whose harmonics are zero."""

    def __init__(self, batch: PairBatch, coefficients: Any) -> None:
        device, count = coefficients.device, len(batch.places)
        receivers = batch.ends.ravel()
        order = np.argsort(receivers, kind="stable")
        sizes = np.bincount(receivers, minlength=len(batch.types))
        is_real = np.arange(sizes.max()) < sizes[:, None]
        bonds = np.zeros(is_real.shape, np.int64)
        bonds[is_real] = order
        self.senders = torch.as_tensor(batch.ends[::-1].ravel()[bonds], device=device)
        self.pairs = torch.as_tensor(bonds % max(count, 1), device=device)
        rows = batch.places.astype(np.int64)
        self.rows = torch.as_tensor(rows, device=device)
        self.variables = torch.tensor(
            np.column_stack([batch.directions, batch.places - rows]),
            dtype=torch.float32,
            device=device,
            requires_grad=True,
        )
        """What `PairBatch.grads` are by."""
        self.t = self.variables[:, 3, None, None]
        x, y, z = torch.cat([self.variables[:, :3], -self.variables[:, :3]]).T
        terms = torch.stack(
            [x**a * y**b * z**c for a, b, c in harmonics.exponents(harmonics.highest_degree(coefficients))], dim=1
        )
        self.harmonics = (terms @ coefficients)[torch.as_tensor(bonds, device=device)] * torch.as_tensor(
            is_real, device=device
        )[..., None]


class TorchNequip(FusedPotential):
    path = "nequip-batched"

    def __init__(self, arrays: Arrays, device: str) -> None:
        super().__init__()
        self.arrays, self.layers = arrays, [_Layer(layer, device) for layer in layers_of(arrays)]
        self.cutoff, self.elements = float(arrays["cutoff"]), arrays["elements"].tolist()
        self.coefficients, self.embedding, self.readout, self.scales = (
            torch.as_tensor(arrays[name], dtype=torch.float32, device=device)
            for name in ("harmonics", "embedding", "readout", "scales")
        )
        gigabytes = torch.cuda.mem_get_info()[0] / 2**30 if device == "cuda" else 1
        self.pair_limit = int(_PAIRS_PER_GIGABYTE * gigabytes)
        self.batch_atoms = self.pair_limit // 30

    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        groups = bounded_groups(frames, lambda frame: len(frame.pairs(self.cutoff).first), self.pair_limit)
        return [evaluation for group in groups for evaluation in self.evaluate_batch(PairBatch(group, self))]

    def evaluate_batch(self, batch: PairBatch) -> list[Evaluation]:
        bonds, types = _Bonds(batch, self.coefficients), torch.as_tensor(batch.types, device=self.readout.device)
        features = {SCALAR: self.embedding[types][:, None]}
        for layer in self.layers:
            features = layer(features, types, bonds)
        energies = features[SCALAR][:, 0] @ self.readout * self.scales[types]
        batch.grads += torch.autograd.grad(energies.sum(), bonds.variables)[0].cpu().numpy()
        energies, last = (each.detach().cpu().numpy() for each in (energies, features[SCALAR][:, 0]))
        return batch.evaluations(energies + self.arrays["shifts"][batch.types], last)
