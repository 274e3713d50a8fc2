"""Fit the correction operators with one element held out, then apply each fit to that element."""

from collections.abc import Mapping
from typing import Any

from aiida import orm

from aiida_lupine.correction.arms import RAW
from aiida_lupine.correction.deployable import CubicCrystal, crystals_of
from aiida_lupine.correction.operators import corrected_arms, fit_without
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.benchmark import ArmRows, CompoundTargets, DescribedCrystals, OperatorFit, Target


@calcfunction(revision=2)
def fit_operators(
    predictions: orm.Dict,
    held_out: orm.Str,
    compounds: orm.ArrayData | None = None,
    compound_targets: orm.Dict | None = None,
    **targets: orm.Dict,
) -> orm.Dict:
    """Fit LOO-PCA (v0.1), scalar-bulk (v0.2) and the deployable operator to the other elements' targets.

    The last also learns from those of the predicted `compounds` that are in `compound_targets`.
    """
    predicted, pbe = as_record(ArmRows, predictions), {}
    if compounds is None or compound_targets is None:
        crystals = {element: CubicCrystal([element], row.constants) for element, row in predicted.rows[RAW].items()}
    else:
        crystals = crystals_of(as_record(DescribedCrystals, compounds))
        pbe = as_record(CompoundTargets, compound_targets).pbe_by_compound
    return as_node(fit_without(held_out.value, predicted, as_records(Target, targets), crystals, pbe))


@calcfunction(revision=1)
def apply_operators(predictions: orm.Dict, **namespaces: Any) -> orm.Dict:
    """The corrected constants by arm and element, from `fits.<element>` and the shift in `targets.<element>`."""
    fits, targets = as_records(OperatorFit, namespaces["fits"]), as_records(Target, namespaces["targets"])
    return as_node(corrected_arms(as_record(ArmRows, predictions), fits, targets))


def correct_leave_one_out(
    predictions: orm.Dict,
    targets: dict[str, orm.Dict],
    compounds: orm.ArrayData | None = None,
    compound_targets: Mapping[str, orm.Dict] | None = None,
) -> orm.Dict:
    """One fit per element, then `apply_operators`.

    A fit is given only the other elements' targets, and its own entry of `compound_targets`.
    """
    fits = {}
    for held_out in targets:
        seen = {element: target for element, target in targets.items() if element != held_out}
        if compounds is not None and compound_targets:
            seen |= {"compounds": compounds, "compound_targets": compound_targets[held_out]}
        fits[held_out] = fit_operators(predictions, orm.Str(held_out), **seen)
    return apply_operators(predictions, fits=fits, targets=targets)
