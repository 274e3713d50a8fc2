"""The screen's fits. Energies are meV/atom."""

import numpy as np
from aiida import orm

from aiida_lupine.alloys.expansion import Corners, Expansion
from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.calcfunctions.alloy_cells import clusters_of
from aiida_lupine.calcfunctions.storage import array_node, joined, restore
from aiida_lupine.correction.leverage import quadratic_form, root_mean_square
from aiida_lupine.engine.links import calcfunction

_ORDINARY_UP_TO = 3  # times the median leverage


def corners_for(pin: bool, is_mixing: bool) -> Corners:
    return "extrapolated" if not is_mixing else "pinned" if pin else "free"


@calcfunction
def fit_expansion(system: orm.Dict, settings: orm.Dict, **tables: orm.ArrayData) -> orm.ArrayData:
    """The cluster expansion, with its leave-one-out error and the leverage of any random alloy."""
    clusters, energies = clusters_of(system.get_dict()), joined(tables, "energies")
    corners = corners_for(
        settings["pin_corners"], all(table.base.attributes.get("is_mixing") for table in tables.values())
    )
    expansion = clusters.fit(joined(tables, "vectors"), energies, corners)
    return array_node(
        **vars(expansion),
        corners=corners,
        relaxed_labels=settings["relaxed_labels"],
        n_labels=len(energies),
        n_parameters=len(clusters),
    )


@calcfunction
def fit_relaxation(system: orm.Dict, anchors: orm.Dict, settings: orm.Dict, **tables: orm.ArrayData) -> orm.ArrayData:
    """The corner-exact relaxation model. With no tables the labels were relaxed, and only the anchors count."""
    gains, edges = np.array(anchors["gains"]), np.array(system["element_lattice_constants"])
    if not tables:
        nothing = np.zeros(monomials(gains[None]).shape[1])
        return array_node(
            **vars(RelaxationModel(gains, edges, 0 * gains, nothing, "none", 0.0, np.empty(0))), n_relaxations=0
        )
    x = joined(tables, "compositions")
    model = RelaxationModel.fit(x, joined(tables, "gains"), gains, edges, settings["relaxation_terms"])
    return array_node(**vars(model), n_relaxations=len(x))


@calcfunction
def calibrate_sigma(expansion: orm.ArrayData, held_out: orm.ArrayData) -> orm.Dict:
    """s and h0, from held-out cells of ordinary leverage. Each is compared with its own cluster vector."""
    model, x = restore(Expansion, expansion), held_out.get_array("compositions")
    errors = held_out.get_array("vectors") @ model.parameters - held_out.get_array("energies")
    leverage = quadratic_form(monomials(x), model.leverage)
    is_alloy = x.max(axis=1) < 1
    ordinary = is_alloy & (leverage <= _ORDINARY_UP_TO * np.median(leverage[is_alloy]))
    return orm.Dict(
        {
            "spread": root_mean_square(errors[ordinary]),
            "ordinary_leverage": float(np.median(leverage[ordinary])),
            "n_held_out": int(ordinary.sum()),
        }
    )
