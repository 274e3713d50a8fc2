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
from aiida_lupine.potentials.nequip.description import LayerArrays, layers_of
from aiida_lupine.potentials.nequip.network import NORM_EPSILON

_PAIRS_PER_GIGABYTE = 2_000  # Half of what fits, for the largest published networks.


class _Layer:
    def __init__(self, arrays: LayerArrays, device: str) -> None:
        def tensors(values: Sequence[Any]) -> list[Any]:
            return [torch.as_tensor(each, dtype=torch.float32, device=device) for each in values]

        self.convolution, self.activation_gain = arrays.convolution, arrays.activation_gain
        self.mix_in, self.mix_out, self.skip, self.gain = map(
            tensors, (arrays.mix_in, arrays.mix_out, arrays.skip, arrays.gain)
        )
        self.bias_in, self.bias_out = tensors([arrays.bias_in, arrays.bias_out])
        # By row, power, path and channel.
        self.tables = [table.permute(1, 3, 2, 0, 4).flatten(3) for table in tensors(arrays.table)]
        couplings = []
        for path in self.convolution.paths:
            couplings.append(
                np.zeros([2 * degree + 1 for degree in (path.degree_in, path.degree_bond, path.degree_out)])
            )
            for m, y, o, value in path.coupling:
                couplings[-1][m, y, o] = value
        self.couplings = tensors(couplings)

    def __call__(self, features: list[Any], types: Any, bonds: "_Bonds") -> list[Any]:
        output = [message @ mix for message, mix in zip(self._messages(features, bonds), self.mix_out, strict=True)]
        output[0] = output[0] + self.bias_out
        for degree, (each, matrices) in enumerate(zip(features, self.skip, strict=False)):
            output[degree] = output[degree] + each @ (matrices if matrices.ndim == 2 else matrices[types])
        if self.gain:
            square = sum(each.square().sum((1, 2), keepdim=True) / each.shape[1] ** 2 for each in output) / len(output)
            output = [
                each * gain * torch.rsqrt(square + NORM_EPSILON) for each, gain in zip(output, self.gain, strict=True)
            ]
        scalars, *higher = output
        sizes = [each.shape[2] for each in higher]
        kept, *gates = (self.activation_gain * torch.nn.functional.silu(scalars)).split(
            [scalars.shape[2] - sum(sizes), *sizes], 2
        )
        return [kept, *(each * gate for each, gate in zip(higher, gates, strict=True))]

    def _messages(self, features: list[Any], bonds: "_Bonds") -> list[Any]:
        sent = [each @ mix for each, mix in zip(features, self.mix_in, strict=True)]
        sent[0] = sent[0] + self.bias_in
        by_path = {}
        for degree, (each, table) in enumerate(zip(sent, self.tables, strict=True)):
            neighbours = each[bonds.senders.flatten()].unflatten(0, bonds.senders.shape)
            a, b, c, d = table[bonds.rows].unbind(1)
            radial = (((d * bonds.t + c) * bonds.t + b) * bonds.t + a)[bonds.pairs]
            for weights, index in zip(radial.unbind(2), self.convolution.paths_from(degree), strict=True):
                shapes = bonds.harmonics[..., harmonics.components(self.convolution.paths[index].degree_bond)]
                # Each atom's sum over its bonds is one matrix product.
                sums = torch.einsum("nby,nbmc->nymc", shapes, neighbours * weights[:, :, None])
                by_path[index] = torch.einsum("nymc,myo->noc", sums, self.couplings[index])
        paths = list(enumerate(self.convolution.paths))
        return [
            torch.cat([by_path[index] for index, path in paths if path.degree_out == degree], dim=2)
            for degree in range(len(self.mix_out))
        ]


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
        features = [self.embedding[types][:, None]]
        for layer in self.layers:
            features = layer(features, types, bonds)
        energies = features[0][:, 0] @ self.readout * self.scales[types]
        batch.grads += torch.autograd.grad(energies.sum(), bonds.variables)[0].cpu().numpy()
        return batch.evaluations(energies.detach().cpu().numpy() + self.arrays["shifts"][batch.types])
