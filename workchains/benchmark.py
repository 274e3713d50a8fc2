"""verdi run workchains/benchmark.py OUT [MODELS] [ELEMENTS]

The five-arm benchmark. MODELS and ELEMENTS are comma-separated.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, models, elements = (*sys.argv[1:], None, None)[:3]
builder = WorkflowFactory("lupine.benchmark").get_builder_from_protocol(models=models or "auto", elements=elements)
workflow = launch.run(builder)
result = workflow_results(workflow)
write_report(result, out or "results")

print(workflow.uuid)
for name, arm in result["arms"].items():
    print(f"{name:20} {arm['mae_cij_mean']:6.2f} GPa  {arm['core_hours']:.2g} core-hours")
