"""Assemble `comparison.json` from the graph, and check it."""

from collections.abc import Iterator

from aiida import orm

from aiida_lupine.correction.chemistry import system_of
from aiida_lupine.correction.comparison import systems_in
from aiida_lupine.graph.nodes import as_record, as_records
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.queries.graph import provenance_of
from aiida_lupine.records.calibration import Calibration, Fold
from aiida_lupine.records.comparison import Comparison, ComparisonFile, ModelRun
from aiida_lupine.records.tasks import ElasticTask


def comparison_results(workflow: orm.WorkChainNode) -> ComparisonFile:
    node = workflow.outputs.comparison
    return ComparisonFile.of(
        as_record(Comparison, node),
        provenance=provenance_of(workflow, {"comparison": node}),
        protocol=as_record(ElasticTask, workflow.inputs.task),
    )


def check_accounted(workflow: orm.WorkChainNode, result: ComparisonFile) -> Iterator[str]:
    inputs, runs = inputs_of(workflow), as_records(ModelRun, inputs_of(workflow.outputs.comparison.creator)["runs"])
    for label in sorted(inputs["models"]):
        run = runs[label]
        for asked, answers in ((inputs["structures"], run.crystals), (inputs["references"], run.references)):
            for missing in sorted(set(asked) - {*answers.cases, *answers.failures}):
                yield f"{missing} has neither a result nor a reason from {run.model.name}"


def check_folds(workflow: orm.WorkChainNode, result: ComparisonFile) -> Iterator[str]:
    """A fit keeps its crystals, so they can be held against the fold's."""
    scored = inputs_of(workflow.outputs.comparison.creator)
    for name, fold in as_records(Fold, scored["folds"]).items():
        for fit in (fits[name] for fits in scored.get("fits", {}).values() if name in fits):
            if seen := systems_in(fold) & set(map(system_of, as_record(Calibration, fit).compositions)):
                yield f"the fit for {name} ({fit.uuid}) has seen {', '.join(sorted(seen))}"


CHECKS = {
    "every structure has a result or a reason from every model": check_accounted,
    "no correction saw a chemical system that it is scored on": check_folds,
}
