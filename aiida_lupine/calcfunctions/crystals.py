"""What an elastic campaign gives for each crystal."""

from typing import Any

from aiida import orm

from aiida_lupine.correction.calibration import assess, crystal_of
from aiida_lupine.correction.validity import weights_mismatch
from aiida_lupine.elasticity.fit import flags_of
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.nodes import as_node, as_records, content_of
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.calibration import calibration_from
from aiida_lupine.records.cases import ElasticResult, Failure
from aiida_lupine.records.crystals import CampaignSummary, CrystalResult, Success


@calcfunction(revision=2)
def summarise_crystals(
    failures: orm.Dict, names: orm.Dict, calibration: orm.Data | None = None, **namespaces: Any
) -> dict[str, Any]:
    """From `cases.<label>`: the `summary`, and for each crystal `results.<label>` and `relaxed.<label>`.

    A result has the crystal's flags and, with a calibration, its corrected moduli and their 90% intervals (GPa).
    `names` are the labels for the new nodes.
    """
    cases = as_records(ElasticResult, namespaces.get("cases", {}))
    failed = {label: Failure(reason=reason) for label, reason in failures.items()}
    rows = {label: Success(flags=flags_of(case)) for label, case in cases.items()}
    if calibration is not None:
        fitted = calibration_from(content_of(calibration))
        for label, found in zip(cases, assess(fitted, list(map(crystal_of, cases.values()))), strict=True):
            rows[label] = Success.of(rows[label], found)
            # The builder has checked this, unless only the worker can see the weights.
            if fault := weights_mismatch(fitted, cases[label].model_sha256):
                failed[label] = Failure(reason=fault)
                del rows[label]
    labels = dict.fromkeys(rows, "") | names.get_dict()
    return {
        "summary": as_node(CampaignSummary(rows={**rows, **failed})),
        "results": {label: as_node(CrystalResult.of(cases[label], row), labels[label]) for label, row in rows.items()},
        "relaxed": {
            label: to_node(Frame.from_geometry(cases[label].relaxed).to_atoms(), labels[label]) for label in rows
        },
    }
