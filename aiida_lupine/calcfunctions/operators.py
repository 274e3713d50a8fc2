"""Fit the correction operators with one element held out, then apply each fit to that element."""

from typing import Any

from aiida import orm

from aiida_lupine.correction.operators import corrected_arms, fit_without
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.benchmark import ArmRows, OperatorFit, Target


@calcfunction(revision=1)
def fit_operators(predictions: orm.Dict, held_out: orm.Str, **targets: orm.Dict) -> orm.Dict:
    """Fit LOO-PCA (v0.1), scalar-bulk (v0.2) and the deployable operator to the other elements' targets."""
    return as_node(fit_without(held_out.value, as_record(ArmRows, predictions), as_records(Target, targets)))


@calcfunction(revision=1)
def apply_operators(predictions: orm.Dict, **namespaces: Any) -> orm.Dict:
    """The corrected constants by arm and element, from `fits.<element>` and the shift in `targets.<element>`."""
    fits, targets = as_records(OperatorFit, namespaces["fits"]), as_records(Target, namespaces["targets"])
    return as_node(corrected_arms(as_record(ArmRows, predictions), fits, targets))


def correct_leave_one_out(predictions: orm.Dict, targets: dict[str, orm.Dict]) -> orm.Dict:
    """One fit per element, which is given only the other elements' targets; then `apply_operators`."""
    fits = {
        held_out: fit_operators(predictions, orm.Str(held_out), **{e: t for e, t in targets.items() if e != held_out})
        for held_out in targets
    }
    return apply_operators(predictions, fits=fits, targets=targets)
