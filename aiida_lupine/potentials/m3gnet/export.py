"""Read everything that defines an M3GNet out of matgl's modules, as plain arrays."""

import copy
from typing import Any

import torch
from matgl.models import M3GNet
from matgl.utils.cutoff import polynomial_cutoff

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.fused.matgl_export import (
    as_arrays,
    check_activation,
    check_supported,
    dense,
    gated,
    refuse_features,
)
from aiida_lupine.potentials.fused.tables import radial_table


def export(module: Any) -> dict[str, Any]:
    """The arrays that `FastM3GNet` takes, from a matgl `Potential`."""
    check_supported(module, M3GNet)
    check_activation(module.model.embedding.activation)
    refuse_features(
        {
            "state features": module.model.include_state,
            "azimuthal angles": module.model.basis_expansion.use_phi,
            "nuclear repulsion": module.calc_repuls,
        }
    )
    model = copy.deepcopy(module.model).double()

    def table(function: Any) -> Any:
        def sample(distances: Floats) -> Floats:
            return function(torch.tensor(distances)).detach().numpy()

        return torch.tensor(radial_table(sample, float(model.cutoff)))

    def envelope(distances: Any) -> Any:
        return polynomial_cutoff(distances, model.threebody_cutoff)[:, None]

    nodes = model.embedding.layer_node_embedding.weight
    weights = {
        "table.basis": table(model.bond_expansion),
        "table.envelope": table(envelope),
        "table.triples": table(lambda distances: model.basis_expansion.sbf(distances) * envelope(distances)),
        "embedding.atoms": nodes,
        **dense("embedding.bonds", model.embedding.layer_edge_embedding.layers),
        **gated("readout", model.final_layer.gated),
    }
    for index, (triples, block) in enumerate(zip(model.three_body_interactions, model.graph_layers, strict=True)):
        name, conv = f"block.{index}", block.conv
        weights |= dense(f"{name}.triples.atoms", triples.update_network_atom.layers)
        weights |= gated(f"{name}.triples.bonds", triples.update_network_bond)
        weights |= _message(f"{name}.bonds", conv.edge_update_func, conv.edge_weight_func, nodes.shape[1])
        weights |= _message(f"{name}.atoms", conv.node_update_func, conv.node_weight_func, nodes.shape[1])
    settings = {"blocks": model.n_blocks, "degrees": model.max_l, "triple_cutoff": model.threebody_cutoff}
    return as_arrays(module, weights, settings)


def _message(name: str, network: Any, radial: Any, atom_width: int) -> dict[str, Any]:
    """The first layers of both branches side by side, split by what they read; and the remaining layers."""
    firsts = network.layers[0], network.gates[0]
    first = torch.cat([linear.weight for linear in firsts]).T
    return {
        f"{name}.centre": first[:atom_width],
        f"{name}.neighbour": first[atom_width : 2 * atom_width],
        f"{name}.bond": first[2 * atom_width :],
        f"{name}.bias": torch.cat([linear.bias for linear in firsts]),
        f"{name}.radial": radial.weight.T,
        **gated(name, network, skip=1),
    }
