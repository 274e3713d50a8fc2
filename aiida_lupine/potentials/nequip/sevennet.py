"""Read a SevenNet out of its makers' modules. Linear maps are found by applying them, so their scaling comes along."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from e3nn import o3

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.nequip.description import Layer, Network, Path, PathWeights
from aiida_lupine.potentials.nequip.harmonics import fit_harmonics


def _first_components(irreps: Any) -> list[list[int]]:
    """By degree, where each channel's first component lies in e3nn's flat features."""
    places: list[list[int]] = [[] for _ in range(irreps.lmax + 1)]
    for (_, irrep), span in zip(irreps, irreps.slices(), strict=True):
        places[irrep.l] += range(span.start, span.stop, irrep.dim)
    if len({irrep for _, irrep in irreps}) != len(places) or not all(places):
        raise UnsupportedError(f"its features are {irreps}, not one kind for each degree")
    return places


def _affine(function: Callable[[Any], Any], irreps_in: Any, irreps_out: Any) -> tuple[list[Floats], Floats]:
    """An equivariant map's matrix for each degree that both sides have, and its bias on the scalars."""
    places_out = _first_components(irreps_out)
    bias = function(torch.zeros(1, irreps_in.dim, dtype=torch.float64))
    matrices = []
    for rows, columns in zip(_first_components(irreps_in), places_out, strict=False):
        units = torch.nn.functional.one_hot(torch.tensor(rows), irreps_in.dim).double()
        matrices.append((function(units) - bias)[:, columns].numpy())
    return matrices, bias[0, places_out[0]].numpy()


def _linear(module: Any, modal: int) -> tuple[list[Floats], Floats]:
    """A multi-fidelity model appends its fidelity to the input, which for one fidelity is a bias."""
    irreps_in, fidelity = module.linear.irreps_in, torch.zeros(0)
    if getattr(module, "num_modalities", 0) > 1:
        irreps_in, fidelity = irreps_in[:-1], torch.eye(module.num_modalities)[modal]

    def apply(x: Any) -> Any:
        return module.linear(torch.hstack([x, fidelity.double().expand(len(x), -1)]))

    return _affine(apply, irreps_in, module.linear.irreps_out)


def _skip(module: Any, modal: int) -> list[Floats]:
    if hasattr(module, "linear"):
        return _linear(module, modal)[0]
    product = module.fc_tensor_product

    def for_element(element: Any) -> list[Floats]:
        return _affine(lambda x: product(x, element.expand(len(x), -1)), product.irreps_in1, product.irreps_out)[0]

    by_element = map(for_element, torch.eye(product.irreps_in2.dim, dtype=torch.float64))
    return [np.array(matrices) for matrices in zip(*by_element, strict=True)]


def _layer(modules: dict[str, Any], index: int, modal: int) -> Layer:
    embedding, convolution = modules["edge_embedding"], modules[f"{index}_convolution"]
    mix_in, bias_in = _linear(modules[f"{index}_self_interaction_1"], modal)
    mix_out, bias_out = _linear(modules[f"{index}_self_interaction_2"], modal)
    product, paths = convolution.convolution, []
    for step in product.instructions:  # In the order of the output's channels, and of the radial weights.
        (channels, feature), bond, out = (
            product.irreps_in1[step.i_in1],
            product.irreps_in2[step.i_in2].ir,
            product.irreps_out[step.i_out].ir,
        )
        coupling = o3.wigner_3j(feature.l, bond.l, out.l, dtype=torch.float64).numpy() * step.path_weight
        rows, mix_out[out.l] = np.split(mix_out[out.l], [channels])
        paths.append(PathWeights(Path.from_array(coupling), rows / float(convolution.denominator)))
    # The first checkpoints take the harmonics of the bond itself, not of its direction.
    powers = np.repeat([each.path.degree_bond for each in paths], [len(each.mix) for each in paths])
    powers *= not embedding.spherical.sph.normalize

    def radial(distances: Floats) -> Floats:
        r = torch.tensor(distances)
        weights = convolution.weight_nn(embedding.basis_function(r) * embedding.cutoff_function(r)[:, None])
        return weights.numpy() * distances[:, None] ** powers

    one = torch.ones(1, dtype=torch.float64)
    activation = modules[f"{index}_equivariant_gate"].gate.act_scalars.acts[0]
    skip = _skip(modules[name], modal) if (name := f"{index}_self_connection_intro") in modules else []
    gain = float(activation(one) / torch.nn.functional.silu(one))
    return Layer(mix_in, paths, radial, skip, [], gain, bias_in, bias_out)


def _by_element(values: Any, modal: int, count: int) -> Floats:
    """A scale or a shift is one number, one for each element, or one for each fidelity and element."""
    return np.broadcast_to((values[modal] if values.ndim == 2 else values).numpy(), count)


def read_sevennet(calculator: Any) -> Network:
    """From a `SevenNetCalculator`. What is assumed here and does not hold shows on the test compounds."""
    model = calculator.model
    modules = {
        name: module for name, module in copy.deepcopy(model).cpu().double().requires_grad_(False).named_children()
    }
    modal = model.modal_map[calculator.modal] if calculator.modal else 0
    elements = sorted(calculator.type_map, key=calculator.type_map.get)
    spherical, rescale = modules["edge_embedding"].spherical, modules["rescale_atomic_energy"]
    (embedding,), embedding_bias = _linear(modules["onehot_to_feature_x"], modal)
    (hidden,), hidden_bias = _linear(modules["reduce_input_to_hidden"], modal)
    (last,), last_bias = _linear(modules["reduce_hidden_to_energy"], modal)
    scales = _by_element(rescale.scale, modal, len(elements))
    depth = sum(f"{index}_convolution" in modules for index in range(len(modules)))
    return Network(
        elements=elements,
        cutoff=float(calculator.cutoff),
        harmonics=fit_harmonics(lambda directions: spherical(torch.tensor(directions)).numpy(), spherical.lmax),
        embedding=embedding + embedding_bias,
        layers=[_layer(modules, index, modal) for index in range(depth)],
        readout=(hidden @ last)[:, 0],
        scales=scales,
        shifts=_by_element(rescale.shift, modal, len(elements)) + scales * (hidden_bias @ last + last_bias),
    )
