"""Read the parts that matgl's architectures have in common, as plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from ase.data import atomic_numbers

from aiida_lupine.potentials.base import UnsupportedError


def refuse_features(features: Mapping[str, object]) -> None:
    """Raise `UnsupportedError` for the first feature whose value is true."""
    for feature, is_used in features.items():
        if is_used:
            raise UnsupportedError(f"the model uses {feature}")


def check_supported(module: Any, kind: type[Any]) -> None:
    """The matgl `Potential` holds this `kind` of model, and only sums its atomic energies."""
    if type(module.model) is not kind:
        raise UnsupportedError(f"the model is a {type(module.model).__name__}")
    references = module.element_refs
    refuse_features(
        {
            "an intensive readout": module.model.is_intensive,
            "charges or moments": module.calc_charge or module.calc_magmom,
            "several sets of element references": references and references.property_offset.ndim > 1,
        }
    )


def check_activation(activation: Any) -> None:
    refuse_features({f"the activation {type(activation).__name__}": type(activation) is not torch.nn.SiLU})


def dense(name: str, modules: Any) -> dict[str, Any]:
    """The weights that `Dense` takes, of the linear layers among the `modules`."""
    weights = {}
    for index, linear in enumerate(module for module in modules if isinstance(module, torch.nn.Linear)):
        weights[f"{name}.{index}.weight"] = linear.weight.T
        weights[f"{name}.{index}.bias"] = torch.zeros(linear.out_features) if linear.bias is None else linear.bias
    return weights


def gated(name: str, network: Any, skip: int = 0) -> dict[str, Any]:
    """The weights that `Gated` takes, of a `GatedMLP` without the first `skip` modules of each branch."""
    return dense(f"{name}.value", network.layers[skip:]) | dense(f"{name}.gate", network.gates[skip:])


def as_arrays(module: Any, weights: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The `weights` in single precision, the `settings`, and the elements, cutoff and scaling of the `Potential`."""
    elements = [atomic_numbers[symbol] for symbol in module.model.element_types]
    common = {
        "elements": elements,
        "cutoff": module.model.cutoff,
        "scale": float(module.data_std),
        "offset": float(module.data_mean),
        "references": module.element_refs.property_offset.tolist() if module.element_refs else [0.0] * len(elements),
    }
    arrays = {name: np.ascontiguousarray(tensor.detach().numpy(), np.float32) for name, tensor in weights.items()}
    return arrays | {name: np.array(value) for name, value in {**common, **settings}.items()}
