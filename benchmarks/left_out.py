"""Whether `sigma_dft` holds where the DFT reference is silent. Arguments: a model, and how many systems to draw.

Each system has five random metals. A fifth of its pairs lose their mixing enthalpies and their compounds.
Then a fifth of all compounds are left out singly, with their pairs kept, and the drive is taken at each one's own
composition, where its loss matters most. The model plays no part in that, since it computes none for such pairs.
"""

import gzip
import io
import sys
from collections import defaultdict
from itertools import combinations, compress

import numpy as np
from aiida import orm

from aiida_lupine import launch
from aiida_lupine.alloys.compositions import NON_METALS, fractions_of
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.readers.dft_values import shipped_reference
from aiida_lupine.records.stability import SOLUTIONS, DftReference, ModelEnergies, pair_name
from aiida_lupine.stability.anchoring import anchored
from aiida_lupine.stability.reference import part_of
from aiida_lupine.stability.verdict import Judge
from aiida_lupine.workchains.phases import PhasesWorkChain

model, count = sys.argv[1], int(sys.argv[2])
table = shipped_reference()
metals, random = sorted(set(table.lattice_gaps["bcc"]) - NON_METALS), np.random.default_rng(0)
empty = {lattice: {} for lattice in SOLUTIONS}
no_model = ModelEnergies(lattice_gaps=empty, mixing=empty, compounds=[])
load_profile(create=True)
scores = defaultdict(list)
for _ in range(count):
    elements = sorted(random.choice(metals, 5, replace=False).tolist())
    pairs = [list(pair) for pair in random.permutation(list(combinations(elements, 2)))[:2].tolist()]
    whole, names = part_of(table, elements), [pair_name(*pair) for pair in pairs]
    mixing = {key: {n: e for n, e in each.items() if n not in names} for key, each in whole.equiatomic_mixing.items()}
    kept = [each for each in whole.compounds if sorted(each.formula) not in pairs]
    lacking = DftReference.of(whole, equiatomic_mixing=mixing, compounds=kept)
    builder = PhasesWorkChain.get_builder_from_protocol(
        model=model, compositions=[dict.fromkeys(elements, 1)], max_jobs=1
    )
    builder.dft_table = orm.SinglefileData(io.BytesIO(gzip.compress(lacking.model_dump_json().encode())))
    found = workflow_record(launch.run(builder)).thermodynamics
    truth = anchored(elements, whole, no_model)
    alloys = [{a: share, b: 1 - share} for a, b in pairs for share in (0.25, 0.5, 0.75)]
    ours, theirs = (Judge(each).drives(fractions_of(alloys, elements), 0) for each in (found, truth))
    scores["drives"] += zip(ours.drive - theirs.drive, ours.sigma, strict=True)
    for i, j in ([elements.index(each) for each in pair] for pair in pairs):
        scores["mixing enthalpies"] += zip(
            (found.mixing - truth.mixing)[:, i, j], found.mixing_sigmas[:, i, j], strict=True
        )

is_out = np.random.default_rng(0).random(len(table.compounds)) < 0.2
rest = DftReference.of(table, compounds=list(compress(table.compounds, ~is_out)))
for compound in compress(table.compounds, is_out):
    if NON_METALS.isdisjoint(elements := sorted(compound.formula)):
        x = fractions_of([compound.composition], elements)
        systems = (anchored(elements, part_of(each, elements), no_model) for each in (rest, table))
        ours, theirs = (Judge(each).drives(x, 0) for each in systems)
        scores["drives at single compounds"] += zip(ours.drive - theirs.drive, ours.sigma, strict=True)
for name, pairs in scores.items():
    errors, sigmas = np.abs(pairs).T
    print(
        f"{len(errors)} {name}: MAE {errors.mean():.0f} and median sigma {np.median(sigmas):.0f} meV/atom; "
        f"{np.mean(errors < sigmas):.0%} within one sigma and {np.mean(errors < 2 * sigmas):.0%} within two"
    )
