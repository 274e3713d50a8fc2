"""verdi run workchains/phases.py OUT MODEL COMPOSITION...

Whether, and from what temperature, each alloy is single-phase.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, model, *alloys = sys.argv[1:]
workflow = launch.run(WorkflowFactory("lupine.phases").get_builder_from_protocol(model=model, compositions=alloys))
result = workflow_results(workflow)
write_report(result, out)

print(workflow.uuid)
for alloy in result["alloys"]:
    print(alloy["formula"], alloy.get("unjudged") or f"single-phase from {alloy['single_phase_from']} K")
