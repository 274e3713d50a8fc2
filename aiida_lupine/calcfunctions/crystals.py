"""One row for each crystal of an elastic campaign."""

from typing import Any

from aiida import orm

from aiida_lupine.correction.calibration import Calibration, crystal_of
from aiida_lupine.engine.links import calcfunction

NONLINEAR_ABOVE = 0.05


def flags_of(result: dict[str, Any]) -> list[str]:
    raised = {
        "unstable": not result["stable"],
        "nonlinear": result.get("nonlinearity", 0) > NONLINEAR_ABOVE,
        "symmetry_changed": result.get("space_group_as_given", result.get("space_group")) != result.get("space_group"),
    }
    return [name for name, is_raised in raised.items() if is_raised]


@calcfunction
def summarise_crystals(failures: orm.Dict, calibration: orm.Dict | None = None, **results: orm.Dict) -> orm.Dict:
    """Each crystal's flags and, with a calibration, its corrected moduli and their 90% intervals (GPa)."""
    fitted = None if calibration is None else Calibration.model_validate(calibration.get_dict())
    rows: dict[str, Any] = {label: {"status": "failed", "reason": reason} for label, reason in failures.items()}
    contents = {label: node.get_dict() for label, node in results.items()}
    rows |= {label: {"status": "ok", "flags": flags_of(result)} for label, result in contents.items()}
    if fitted is not None:
        for label, row in zip(contents, fitted.apply(list(map(crystal_of, contents.values()))), strict=True):
            # The builder has checked this, unless only the worker can see the weights.
            fault = fitted.mismatch(contents[label]["model_sha256"])
            rows[label] = {"status": "failed", "reason": fault} if fault else rows[label] | row
    return orm.Dict({"rows": rows})
