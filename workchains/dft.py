"""verdi run workchains/dft.py OUT MODEL FILE...

DFT's elastic tensors of the crystals in the files, guided by the model. Run `aiida-lupine setup --dft` first.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, model, *files = sys.argv[1:]
builder = WorkflowFactory("lupine.elastic").get_builder_from_protocol(model=model, structures=files, dft="all")
workflow = launch.run(builder)
result = workflow_results(workflow)
write_report(result, out)

print(workflow.uuid)
for entry in result["structures"]:
    found = entry.get("dft", entry)
    print(entry["source"], found.get("reason") or f"K {found['k_vrh']:.1f}, G {found['g_vrh']:.1f} GPa")
