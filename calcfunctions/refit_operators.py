"""verdi run calcfunctions/refit_operators.py ID TARGETS

Refit the operators of a stored benchmark to other targets and score every arm again. No job runs.
"""

import sys

from aiida import orm

from aiida_lupine.calcfunctions.operators import correct_leave_one_out
from aiida_lupine.calcfunctions.scores import score_arms
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.queries.graph import load_workflow
from aiida_lupine.readers.targets import read_targets

workflow = load_workflow(sys.argv[1], ["benchmark"])
stored = workflow.outputs
known = read_targets(sys.argv[2])
elements = stored.predictions["rows"]["raw-1x1x1"]
if lacking := sorted(set(elements) - set(known)):
    sys.exit(f"no target for {', '.join(lacking)}")
targets = {element: orm.Dict(known[element]) for element in elements}

compounds, compound_targets = outputs_of(workflow).get("compounds"), inputs_of(workflow).get("compound_targets")
corrected = correct_leave_one_out(stored.predictions, targets, compounds, compound_targets)
scores = score_arms(stored.predictions, stored.ensemble, corrected={"operators": corrected}, targets=targets)

print(scores.uuid)
for name, arm in sorted(scores["arms"].items()):
    print(f"{name:20} {arm['mae_cij_mean']:6.2f} GPa")
