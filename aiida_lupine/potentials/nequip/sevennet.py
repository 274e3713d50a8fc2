"""Read a SevenNet out of its makers' modules. Linear maps are found by applying them, so their scaling comes along."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from e3nn import o3

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.nequip.description import SCALAR, ByKind, Layer, Network, Path, PathWeights
from aiida_lupine.potentials.nequip.harmonics import fit_harmonics


def _kind(irrep: Any) -> int:
    return 2 * irrep.l + (irrep.p == -1)


def _first_components(irreps: Any) -> dict[int, list[int]]:
    """By kind, where each channel's first component lies in e3nn's flat features."""
    places: dict[int, list[int]] = {}
    for (_, irrep), span in zip(irreps, irreps.slices(), strict=True):
        places.setdefault(_kind(irrep), []).extend(range(span.start, span.stop, irrep.dim))
    return places


def _affine(function: Callable[[Any], Any], irreps_in: Any, irreps_out: Any) -> tuple[ByKind, Floats]:
    """An equivariant map's matrix for each kind that both sides have, and its bias on the scalars."""
    places_in, places_out = _first_components(irreps_in), _first_components(irreps_out)
    bias = function(torch.zeros(1, irreps_in.dim, dtype=torch.float64))
    matrices = {}
    for kind in sorted(places_in.keys() & places_out.keys()):
        units = torch.nn.functional.one_hot(torch.tensor(places_in[kind]), irreps_in.dim).double()
        matrices[kind] = (function(units) - bias)[:, places_out[kind]].numpy()
    return matrices, bias[0, places_out[SCALAR]].numpy()


def _linear(module: Any, modal: int) -> tuple[ByKind, Floats]:
    """A multi-fidelity model appends its fidelity to the input, which for one fidelity is a bias."""
    irreps_in, fidelity = module.linear.irreps_in, torch.zeros(0)
    if getattr(module, "num_modalities", 0) > 1:
        irreps_in, fidelity = irreps_in[:-1], torch.eye(module.num_modalities)[modal]

    def apply(x: Any) -> Any:
        return module.linear(torch.hstack([x, fidelity.double().expand(len(x), -1)]))

    return _affine(apply, irreps_in, module.linear.irreps_out)


def _skip(module: Any, modal: int) -> ByKind:
    if hasattr(module, "linear"):
        return _linear(module, modal)[0]
    product = module.fc_tensor_product

    def for_element(element: Any) -> ByKind:
        return _affine(lambda x: product(x, element.expand(len(x), -1)), product.irreps_in1, product.irreps_out)[0]

    by_element = list(map(for_element, torch.eye(product.irreps_in2.dim, dtype=torch.float64)))
    return {kind: np.array([each[kind] for each in by_element]) for kind in by_element[0]}


def _activation_gains(gate: Any) -> tuple[float, float]:
    gains, one = [1.0, 1.0], torch.ones(1, dtype=torch.float64)
    for (_, irrep), activation in zip(gate.act_scalars.irreps_in, gate.act_scalars.acts, strict=True):
        plain = torch.nn.functional.silu if _kind(irrep) == SCALAR else torch.tanh
        gains[_kind(irrep)] = float(activation(one) / plain(one))
    return gains[0], gains[1]


def _layer(modules: dict[str, Any], index: int, modal: int) -> Layer:
    embedding, convolution = modules["edge_embedding"], modules[f"{index}_convolution"]
    gate = modules[f"{index}_equivariant_gate"].gate
    mix_in, bias_in = _linear(modules[f"{index}_self_interaction_1"], modal)
    mix_out, bias_out = _linear(modules[f"{index}_self_interaction_2"], modal)
    product, paths, is_used = convolution.convolution, [], []
    for step in product.instructions:  # In the order of the output's channels, and of the radial weights.
        channels, feature = product.irreps_in1[step.i_in1]
        bond, out = product.irreps_in2[step.i_in2].ir, product.irreps_out[step.i_out].ir
        is_used += [_kind(out) in mix_out] * channels
        if _kind(out) in mix_out:
            coupling = o3.wigner_3j(feature.l, bond.l, out.l, dtype=torch.float64).numpy() * step.path_weight
            rows, mix_out[_kind(out)] = np.split(mix_out[_kind(out)], [channels])
            path = Path.from_array(_kind(feature), _kind(out), coupling)
            paths.append(PathWeights(path, rows / float(convolution.denominator)))
    kinds_out = [_kind(irrep) for _, irrep in gate.irreps_out]
    if sorted(kinds_out) != list(mix_out):
        raise UnsupportedError(f"its bonds do not feed each of its features, {gate.irreps_out}, once")
    # The first checkpoints take the harmonics of the bond itself, not of its direction.
    powers = np.repeat([each.path.degree_bond for each in paths], [len(each.mix) for each in paths])
    powers *= not embedding.spherical.sph.normalize

    def radial(distances: Floats) -> Floats:
        r = torch.tensor(distances)
        weights = convolution.weight_nn(embedding.basis_function(r) * embedding.cutoff_function(r)[:, None])
        return weights.numpy()[:, is_used] * distances[:, None] ** powers

    skip = _skip(modules[name], modal) if (name := f"{index}_self_connection_intro") in modules else {}
    return Layer(mix_in, paths, kinds_out, radial, skip, {}, _activation_gains(gate), bias_in, bias_out)


def _by_element(values: Any, modal: int, count: int) -> Floats:
    """A scale or a shift is one number, one for each element, or one for each fidelity and element."""
    return np.broadcast_to((values[modal] if values.ndim == 2 else values).numpy(), count)


def read_sevennet(calculator: Any) -> Network:
    """From a `SevenNetCalculator`. What is assumed here and does not hold shows on the test compounds."""
    model = calculator.model
    modules = dict(copy.deepcopy(model).cpu().double().requires_grad_(False).named_children())
    modal = model.modal_map[calculator.modal] if calculator.modal else 0
    elements = sorted(calculator.type_map, key=calculator.type_map.get)
    spherical, rescale = modules["edge_embedding"].spherical, modules["rescale_atomic_energy"]
    embedding, embedding_bias = _linear(modules["onehot_to_feature_x"], modal)
    hidden, hidden_bias = _linear(modules["reduce_input_to_hidden"], modal)
    last, last_bias = _linear(modules["reduce_hidden_to_energy"], modal)
    scales = _by_element(rescale.scale, modal, len(elements))
    depth = sum(f"{index}_convolution" in modules for index in range(len(modules)))
    return Network(
        elements=elements,
        cutoff=float(calculator.cutoff),
        harmonics=fit_harmonics(lambda directions: spherical(torch.tensor(directions)).numpy(), spherical.lmax),
        embedding=embedding[SCALAR] + embedding_bias,
        layers=[_layer(modules, index, modal) for index in range(depth)],
        readout=(hidden[SCALAR] @ last[SCALAR])[:, 0],
        scales=scales,
        shifts=_by_element(rescale.shift, modal, len(elements)) + scales * (hidden_bias @ last[SCALAR] + last_bias),
    )
