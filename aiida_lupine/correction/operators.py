"""The benchmark's operators. Rows are elements; columns are C11, C12 and C44 in GPa."""

from collections.abc import Mapping

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.correction import arms
from aiida_lupine.correction.deployable import CubicCrystal, correct_cubic
from aiida_lupine.elasticity.tensor import cubic_bulk_modulus
from aiida_lupine.records.benchmark import ArmRows, Cost, OperatorFit, Prediction, Target

LEAST_ELEMENTS = 3
"""One to hold out, and two for the centred errors to have a direction."""


def principal_bias(raw: Floats, pbe: Floats) -> Floats:
    """v0.1: the first right singular vector of the centred errors times its singular value, along the mean error.

    The singular value grows with the root of the number of elements, so this overshoots. It is kept as published.
    """
    errors = raw - pbe
    mean = errors.mean(axis=0)
    _, values, vectors = np.linalg.svd(errors - mean, full_matrices=False)
    bias = values[0] * vectors[0]
    return -bias if bias @ mean < 0 else bias


def bulk_alpha(raw: Floats, pbe: Floats, r2scan: Floats) -> float:
    """v0.2: the least-squares alpha in K(raw + alpha * shift) = K(r2SCAN), with shift = r2SCAN - PBE.

    Where no element has a shift the data say nothing, and alpha is 1: the shift as it stands.
    """
    shift = cubic_bulk_modulus(r2scan - pbe)
    if not shift.any():
        return 1.0
    return float(shift @ cubic_bulk_modulus(r2scan - raw) / (shift @ shift))


def fit_without(
    held_out: str,
    predictions: ArmRows,
    targets: Mapping[str, Target],
    crystals: Mapping[str, CubicCrystal],
    compound_targets: Mapping[str, list[float]],
) -> OperatorFit:
    """Fit every operator to the `targets`, for use on the element `held_out`.

    The deployable one sees the elements as `crystals`, and also learns from the compounds there that have a target.
    """
    elements = sorted(targets)
    raw = np.array([predictions.rows[arms.RAW][element].constants for element in elements])
    supercell = np.array([predictions.rows[arms.SUPERCELL][element].constants for element in elements])
    pbe = np.array([targets[element].pbe for element in elements])
    r2scan = np.array([targets[element].r2scan for element in elements])
    compounds = sorted(crystals.keys() & compound_targets.keys())
    training = [crystals[name] for name in (*elements, *compounds)]
    reference = np.array([*pbe, *(compound_targets[formula] for formula in compounds)])
    return OperatorFit(
        held_out=held_out,
        fitted_on=elements,
        bias_vector=principal_bias(raw, pbe).tolist(),
        alpha=bulk_alpha(raw, pbe, r2scan),
        alpha_supercell=bulk_alpha(supercell, pbe, r2scan),
        deployable=correct_cubic(training, reference, crystals[held_out]),
    )


def corrected_arms(predictions: ArmRows, fits: Mapping[str, OperatorFit], targets: Mapping[str, Target]) -> ArmRows:
    """Apply each element's fit to it. Its own target gives only the shift."""
    rows: dict[str, dict[str, Prediction]] = {}
    for element, fit in fits.items():
        raw, supercell = predictions.rows[arms.RAW][element], predictions.rows[arms.SUPERCELL][element]
        shift = np.subtract(targets[element].r2scan, targets[element].pbe)
        corrected = {
            arms.CORRECTED: _shifted(raw, shift, shift - fit.bias_vector, bias_vector=fit.bias_vector),
            arms.SCALAR_BULK: _shifted(raw, shift, fit.alpha * shift, alpha=fit.alpha),
            arms.SCALAR_BULK_SUPERCELL: _shifted(
                supercell, shift, fit.alpha_supercell * shift, alpha=fit.alpha_supercell
            ),
            arms.SHIFT_ONLY: _shifted(raw, shift, shift),
            arms.DEPLOYABLE: Prediction.with_constants(
                np.array(fit.deployable.constants), Cost.of(raw), fit.deployable
            ),
        }
        for arm, row in corrected.items():
            rows.setdefault(arm, {})[element] = row
    return ArmRows(rows=rows)


def _shifted(source: Prediction, shift: Floats, correction: Floats, **parameters: object) -> Prediction:
    return Prediction.with_constants(
        source.constants + correction, Cost.of(source), shift_vector=shift.tolist(), **parameters
    )
