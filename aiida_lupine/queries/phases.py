"""Assemble `phases.json` from the graph."""

from aiida import orm

from aiida_lupine.alloys.compositions import formula
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import outputs_of
from aiida_lupine.queries.graph import model_of, provenance_of
from aiida_lupine.records.stability import DftReference, JudgedAlloy, PhasesFile, Thermodynamics, Verdicts


def phases_results(workflow: orm.WorkChainNode) -> PhasesFile:
    outputs = outputs_of(workflow)
    verdicts = as_record(Verdicts, outputs["verdicts"])
    compositions = [dict(sorted(each.items())) for each in workflow.inputs.compositions.get_list()]
    reference = as_record(DftReference, outputs["reference"])
    return PhasesFile(
        provenance=provenance_of(workflow, outputs),
        model=model_of(workflow.inputs.model),
        temperature=verdicts.temperature,
        reference=reference.source,
        own_values=reference.replaced,
        alloys=[
            JudgedAlloy.of(row, formula=formula(each), composition=each, uuid=outputs["verdicts"].uuid)
            for each, row in zip(compositions, verdicts.rows, strict=True)
        ],
        thermodynamics=as_record(Thermodynamics, outputs["thermodynamics"]),
    )
