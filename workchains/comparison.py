"""verdi run workchains/comparison.py OUT MODEL,MODEL FILE...

Find which of the models to trust for the crystals in these files.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, models, *files = sys.argv[1:]
builder = WorkflowFactory("lupine.comparison").get_builder_from_protocol(models=models, structures=files)
workflow = launch.run(builder)
result = workflow_results(workflow)
write_report(result, out)

print(workflow.uuid)
print(result["recommendation"])
