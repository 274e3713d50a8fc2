"""`phases --dft` on an alloy whose pairs have been taken out of the DFT reference. Arguments: the alloy, and a model.

It needs a profile in which `setup --dft` has run. Use one for this alone, since it keeps what DFT finds.
"""

import gzip
import io
import sys
from itertools import combinations

from aiida import orm

from aiida_lupine import launch
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.readers.compositions import read_composition
from aiida_lupine.readers.dft_values import shipped_reference
from aiida_lupine.records.stability import DftReference, pair_name
from aiida_lupine.reports import dft
from aiida_lupine.workchains.phases import PhasesWorkChain

alloy, model = sys.argv[1:]
elements, table = set(read_composition(alloy)), shipped_reference()
for pairs in table.equiatomic_mixing.values():
    for pair in combinations(elements, 2):
        pairs.pop(pair_name(*pair), None)
removed = [each for each in table.compounds if elements.issuperset(each.formula)]
table = DftReference.of(table, compounds=[each for each in table.compounds if each not in removed])
print("Removed:", ", ".join(f"{each.name} ({each.prototype}) {each.formation:.0f}" for each in removed))

load_profile()
builder = PhasesWorkChain.get_builder_from_protocol(model=model, compositions=alloy, dft="all")
builder.dft_table = orm.SinglefileData(io.BytesIO(gzip.compress(table.model_dump_json().encode())))
result = workflow_record(launch.run(builder))
print(*dft.energy_rows(result), *dft.changed_verdicts(result), result.alloys[0].decomposes_to, sep="\n")
