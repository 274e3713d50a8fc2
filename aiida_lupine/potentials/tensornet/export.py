"""Read everything that defines a TensorNet out of matgl's modules, as plain arrays."""

import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from ase.data import atomic_numbers
from matgl.models import TensorNet
from matgl.utils.cutoff import cosine_cutoff
from torch.nn.functional import softplus

from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.fused.tables import radial_table


def export(module: Any) -> dict[str, Any]:
    """The arrays that `FastTensorNet` takes, from a matgl `Potential`."""
    _check_supported(module)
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
        **_dense("embedding.gate", [first_gate]),
        "embedding.gate.1.weight": by_part(second_gate.weight.T),
        "embedding.gate.1.bias": by_part(second_gate.bias),
        **_norm("readout.norm", model.out_norm),
        **_dense("readout.linear", [model.linear]),
        **_dense("readout.value", model.final_layer.gated.layers),
        **_dense("readout.gate", model.final_layer.gated.gates),
    }
    for index, layer in enumerate(model.layers):
        weights[f"layer.{index}.table"] = table(partial(layer_radial, layer))
        weights[f"layer.{index}.mix_in"] = _mixing(layer.linears_tensor[:3])
        weights[f"layer.{index}.mix_out"] = _mixing(layer.linears_tensor[3:])

    elements = [atomic_numbers[symbol] for symbol in model.element_types]
    settings = {
        "elements": elements,
        "cutoff": model.cutoff,
        # The weights of Y M and M Y, where M is the sum of messages.
        "product": {"O(3)": [1.0, 1.0], "SO(3)": [2.0, 0.0]}[model.equivariance_invariance_group],
        "scale": float(module.data_std),
        "offset": float(module.data_mean),
        "references": module.element_refs.property_offset.tolist() if module.element_refs else [0.0] * len(elements),
        **(_repulsion(module.repuls) if module.calc_repuls else {}),
    }
    arrays = {name: np.ascontiguousarray(tensor.detach().numpy(), np.float32) for name, tensor in weights.items()}
    return arrays | {name: np.array(value) for name, value in settings.items()}


def _check_supported(module: Any) -> None:
    model = module.model
    if type(model) is not TensorNet:
        raise UnsupportedError(f"the model is a {type(model).__name__}")
    for feature, is_used in {
        f"the activation {type(model.activation).__name__}": type(model.activation) is not torch.nn.SiLU,
        "an intensive readout": model.is_intensive,
        "charges or moments": module.calc_charge or module.calc_magmom,
        "several sets of element references": module.element_refs and module.element_refs.property_offset.ndim > 1,
    }.items():
        if is_used:
            raise UnsupportedError(f"the model uses {feature}")


def _mixing(linears: Any) -> Any:
    return torch.stack([linear.weight.T for linear in linears])


def _dense(name: str, modules: Any) -> dict[str, Any]:
    linears = [module for module in modules if isinstance(module, torch.nn.Linear)]
    return {
        f"{name}.{index}.{kind}": tensor
        for index, linear in enumerate(linears)
        for kind, tensor in (("weight", linear.weight.T), ("bias", linear.bias))
    }


def _norm(name: str, norm: Any) -> dict[str, Any]:
    return {f"{name}.weight": norm.weight, f"{name}.bias": norm.bias, f"{name}.eps": torch.tensor([norm.eps])}


def _repulsion(zbl: Any) -> dict[str, Any]:
    coefficients = softplus(zbl.coefficients)
    return {
        "zbl.coefficients": (zbl.ke * coefficients / coefficients.sum()).tolist(),
        "zbl.exponents": (softplus(zbl.exponents) * softplus(zbl.a_div)).tolist(),
        "zbl.power": float(softplus(zbl.a_pow)),
    }
