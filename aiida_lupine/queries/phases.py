"""Assemble `phases.json` from the graph."""

from aiida import orm

from aiida_lupine.alloys.compositions import formula
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import outputs_of
from aiida_lupine.queries.graph import model_of, provenance_of
from aiida_lupine.records.stability import (
    DftReference,
    JudgedAlloy,
    PhasesFile,
    ResolvedDoubts,
    Thermodynamics,
    Verdicts,
)


def phases_results(workflow: orm.WorkChainNode) -> PhasesFile:
    outputs = outputs_of(workflow)
    verdicts = as_record(Verdicts, outputs["verdicts"])
    compositions = [dict(sorted(each.items())) for each in workflow.inputs.compositions.get_list()]
    reference = as_record(DftReference, outputs["reference"])
    alloys = [
        JudgedAlloy.of(row, formula=formula(each), composition=each, uuid=outputs["verdicts"].uuid)
        for each, row in zip(compositions, verdicts.rows, strict=True)
    ]
    result = PhasesFile(
        provenance=provenance_of(workflow, outputs),
        model=model_of(workflow.inputs.model),
        temperature=verdicts.temperature,
        reference=reference.source,
        own_values=reference.replaced,
        alloys=alloys,
        thermodynamics=as_record(Thermodynamics, outputs["thermodynamics"]),
    )
    if "dft_checks" not in outputs:
        return result
    earlier = as_record(Verdicts, outputs["verdicts_before_dft"]).rows
    alloys = [JudgedAlloy.of(alloy, before_dft=row) for alloy, row in zip(alloys, earlier, strict=True)]
    return PhasesFile.of(result, alloys=alloys, dft=as_record(ResolvedDoubts, outputs["dft_checks"]).rows)
