"""verdi run workchains/elastic.py OUT MODEL FILE...
verdi run workchains/elastic.py OUT FILE    (with nequix-oam-1)

Elastic tensors of the crystals in the files.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, *rest = sys.argv[1:]
model, *files = rest if len(rest) > 1 else [None, *rest]
workflow = launch.run(WorkflowFactory("lupine.elastic").get_builder_from_protocol(model=model, structures=files))
result = workflow_results(workflow)
write_report(result, out)

print(workflow.uuid)
for entry in result["structures"]:
    print(entry["source"], entry.get("reason") or f"K {entry['k_vrh']:.1f}, G {entry['g_vrh']:.1f} GPa")
