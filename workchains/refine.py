"""verdi run workchains/refine.py OUT ID [ROUNDS]

Learn from a stored screen's uncertain compositions, and screen again.
"""

import sys

from aiida.plugins import WorkflowFactory

from aiida_lupine import launch
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report

out, screen, *rounds = sys.argv[1:]
overrides = {"learning": {"rounds": int(rounds[0])}} if rounds else None
workflow = launch.run(WorkflowFactory("lupine.refine").get_builder_from_protocol(screen=screen, overrides=overrides))
result = workflow_results(workflow)
write_report(result, out)

print(workflow.uuid)
for each in result["refinement"]["rounds"]:
    print(f"{each['n_labels']} labels: 95% of sigmas are below {each['sigma95']:.1f} meV/atom")
