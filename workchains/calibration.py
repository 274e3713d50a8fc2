"""verdi run workchains/calibration.py OUT [MODEL] [LIMIT]

Fit a correction and error bars on de Jong's crystals, or on LIMIT of them.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, model, limit = (*sys.argv[1:], None, None)[:3]
builder = WorkflowFactory("lupine.calibration").get_builder_from_protocol(
    model=model, limit=int(limit) if limit else None
)
workflow = launch.run(builder)
result = workflow_results(workflow)
write_report(result, out)

print(workflow.uuid)
print(result["validation"]["accuracy"])
