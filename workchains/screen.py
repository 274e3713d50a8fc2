"""verdi run workchains/screen.py OUT [MODEL] [ELEMENTS] [PROTOCOL]

The alloy screen and its ladder. ELEMENTS are comma-separated.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, model, elements, protocol = (*sys.argv[1:], None, None, None, None)[:4]
builder = WorkflowFactory("lupine.screen").get_builder_from_protocol(
    model=model, elements=elements, protocol=protocol or "default"
)
workflow = launch.run(builder)
result = workflow_results(workflow)
write_report(result, out or "results")

print(workflow.uuid)
for row in result["candidates"][:10]:
    print(f"{row['formula']:40} {row['drive']:7.1f} +- {row['sigma']:.1f} meV/atom")
