"""Read everything that defines a TensorNet out of matgl's modules, as plain arrays."""

import copy
from functools import partial
from typing import Any

import torch
from matgl.models import TensorNet
from matgl.utils.cutoff import cosine_cutoff
from torch.nn.functional import softplus

from aiida_lupine.potentials.fused.matgl_export import as_arrays, check_activation, check_supported, dense, gated
from aiida_lupine.potentials.fused.tables import radial_table


def export(module: Any) -> dict[str, Any]:
    """The arrays that `FastTensorNet` takes, from a matgl `Potential`."""
    check_supported(module, TensorNet)
    check_activation(module.model.activation)
    model = copy.deepcopy(module.model).double()
    embedding, units = model.tensor_embedding, model.units

    def by_part(values: Any) -> Any:
        """matgl interleaves the three parts' channels in the last axis; the kernels want them one after another."""
        return values.unflatten(-1, (units, 3)).transpose(-1, -2).flatten(-2)

    def table(network: Any) -> Any:
        """Of a function of the radial basis, under the envelope."""

        def sample(distances: Any) -> Any:
            r = torch.tensor(distances)
            return (network(model.bond_expansion(r)) * cosine_cutoff(r, model.cutoff)[:, None]).detach().numpy()

        return torch.tensor(radial_table(sample, float(model.cutoff)))

    def layer_radial(layer: Any, values: Any) -> Any:
        for linear in layer.linears_scalar:
            values = layer.act(linear(values))
        return by_part(values)

    projections = (embedding.distance_proj1, embedding.distance_proj2, embedding.distance_proj3)
    first_gate, second_gate = embedding.linears_scalar
    weights = {
        "embedding.table": table(lambda basis: torch.cat([project(basis) for project in projections], dim=1)),
        "embedding.centre": embedding.emb.weight @ embedding.emb2.weight[:, :units].T + embedding.emb2.bias,
        "embedding.neighbour": embedding.emb.weight @ embedding.emb2.weight[:, units:].T,
        "embedding.mix": _mixing(embedding.linears_tensor),
        **_norm("embedding.norm", embedding.init_norm),
        **dense("embedding.gate", [first_gate]),
        "embedding.gate.1.weight": by_part(second_gate.weight.T),
        "embedding.gate.1.bias": by_part(second_gate.bias),
        **_norm("readout.norm", model.out_norm),
        **dense("readout.linear", [model.linear]),
        **gated("readout", model.final_layer.gated),
    }
    for index, layer in enumerate(model.layers):
        weights[f"layer.{index}.table"] = table(partial(layer_radial, layer))
        weights[f"layer.{index}.mix_in"] = _mixing(layer.linears_tensor[:3])
        weights[f"layer.{index}.mix_out"] = _mixing(layer.linears_tensor[3:])

    settings = {
        # The weights of Y M and M Y, where M is the sum of messages.
        "product": {"O(3)": [1.0, 1.0], "SO(3)": [2.0, 0.0]}[model.equivariance_invariance_group],
        **(_repulsion(module.repuls) if module.calc_repuls else {}),
    }
    return as_arrays(module, weights, settings)


def _mixing(linears: Any) -> Any:
    return torch.stack([linear.weight.T for linear in linears])


def _norm(name: str, norm: Any) -> dict[str, Any]:
    return {f"{name}.weight": norm.weight, f"{name}.bias": norm.bias, f"{name}.eps": torch.tensor([norm.eps])}


def _repulsion(zbl: Any) -> dict[str, Any]:
    coefficients = softplus(zbl.coefficients)
    return {
        "zbl.coefficients": (zbl.ke * coefficients / coefficients.sum()).tolist(),
        "zbl.exponents": (softplus(zbl.exponents) * softplus(zbl.a_div)).tolist(),
        "zbl.power": float(softplus(zbl.a_pow)),
    }
