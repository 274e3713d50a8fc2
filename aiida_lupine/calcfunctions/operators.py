"""Fit the correction operators with one element held out, then apply each fit to that element."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.calcfunctions.predictions import constants_of, named
from aiida_lupine.correction import arms
from aiida_lupine.correction.deployable import correct_cubic
from aiida_lupine.correction.operators import bulk_alpha, principal_bias
from aiida_lupine.engine.links import calcfunction


@calcfunction
def fit_operators(predictions: orm.Dict, held_out: orm.Str, **targets: orm.Dict) -> orm.Dict:
    """Fit LOO-PCA (v0.1), scalar-bulk (v0.2) and the deployable operator to the other elements' targets."""
    elements = sorted(targets)
    rows = predictions["rows"]
    raw, supercell = (np.array([constants_of(rows[arm][e]) for e in elements]) for arm in (arms.RAW, arms.SUPERCELL))
    pbe, r2scan = (np.array([targets[e][functional] for e in elements]) for functional in ("pbe", "r2scan"))
    return orm.Dict(
        {
            "held_out": held_out.value,
            "fitted_on": elements,
            "bias_vector": principal_bias(raw, pbe).tolist(),
            "alpha": bulk_alpha(raw, pbe, r2scan),
            "alpha_supercell": bulk_alpha(supercell, pbe, r2scan),
            "deployable": correct_cubic(raw, pbe, constants_of(rows[arms.RAW][held_out.value])),
        }
    )


@calcfunction
def apply_operators(predictions: orm.Dict, **namespaces: Any) -> orm.Dict:
    """The corrected constants by arm and element, from `fits.<element>` and the shift in `targets.<element>`."""
    rows = predictions["rows"]
    corrected: dict[str, dict[str, Any]] = {}
    for element, node in namespaces["fits"].items():
        fit, target = node.get_dict(), namespaces["targets"][element]
        shift = np.subtract(target["r2scan"], target["pbe"])
        shifted = {"shift_vector": shift.tolist()}
        deployed = fit["deployable"].pop("constants") - constants_of(rows[arms.RAW][element])
        for arm, correction, parameters in (
            (arms.CORRECTED, shift - fit["bias_vector"], shifted | {"bias_vector": fit["bias_vector"]}),
            (arms.SCALAR_BULK, fit["alpha"] * shift, shifted | {"alpha": fit["alpha"]}),
            (arms.SCALAR_BULK_SUPERCELL, fit["alpha_supercell"] * shift, shifted | {"alpha": fit["alpha_supercell"]}),
            (arms.SHIFT_ONLY, shift, shifted),
            (arms.DEPLOYABLE, deployed, fit["deployable"]),
        ):
            source = rows[arms.ARMS[arm].computed_as][element]
            corrected.setdefault(arm, {})[element] = {
                **named(constants_of(source) + correction),
                **{key: source[key] for key in ("runtime_seconds", "cores", "n_atoms")},
                **parameters,
            }
    return orm.Dict({"rows": corrected})


def correct_leave_one_out(predictions: orm.Dict, targets: dict[str, orm.Dict]) -> orm.Dict:
    """One fit per element, which is given only the other elements' targets; then `apply_operators`."""
    fits = {
        held_out: fit_operators(predictions, orm.Str(held_out), **{e: t for e, t in targets.items() if e != held_out})
        for held_out in targets
    }
    return apply_operators(predictions, fits=fits, targets=targets)
