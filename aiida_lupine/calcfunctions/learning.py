"""What active learning computes next, and how far it has come. Energies are meV/atom."""

import numpy as np
from aiida import orm

from aiida_lupine.alloys.acquisition import choose_batch
from aiida_lupine.alloys.compositions import Region, round_to_counts
from aiida_lupine.alloys.design import draw, fresh_checks, search_pool, sites_of
from aiida_lupine.alloys.lattices import quasirandom_decorations, random_decorations
from aiida_lupine.calcfunctions.alloy_cells import CellSets, as_cases
from aiida_lupine.graph.fits import surrogate_of
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.alloys import CellTable, Round, System
from aiida_lupine.records.settings import DesignSettings, GeneratorSettings, LearningSettings


@calcfunction(revision=2)
def design_round(design: orm.Dict, generator: orm.Dict, settings: orm.Dict, **fit: orm.Data) -> CellSets:
    """The cases of one round: the batch that teaches most, as `relaxations`, and fresh cells for `calibration`."""
    surrogate, learning = surrogate_of(fit), as_record(LearningSettings, settings)
    system, sites = surrogate.system, sites_of(surrogate.system)
    # The number of labels differs in every round and in every later refinement, so no stream repeats.
    random = np.random.default_rng([learning.seed, surrogate.expansion.n_labels])
    pool = search_pool(system, as_record(GeneratorSettings, generator), random)
    uncertain = surrogate.score(pool / sites, learning.temperature)["uncertain"]
    batch = pool[choose_batch(pool / sites, surrogate.expansion.leverage, uncertain, learning.batch)]
    held_out = draw(Region.of(system.elements), random, as_record(DesignSettings, design).calibration)
    sets = {
        "relaxations": quasirandom_decorations(batch, system.lattice, system.repeats, random),
        "calibration": random_decorations(round_to_counts(held_out, sites), random),
    }
    return as_cases(system, sets)


@calcfunction(revision=1)
def measure_round(generator: orm.Dict, settings: orm.Dict, **fit: orm.Data) -> orm.Dict:
    """Sigma over one fixed sample of the search region, so that rounds can be compared."""
    surrogate = surrogate_of(fit)
    pool = search_pool(surrogate.system, as_record(GeneratorSettings, generator), np.random.default_rng(0))
    scores = surrogate.score(pool / sites_of(surrogate.system), as_record(LearningSettings, settings).temperature)
    measured = Round(
        n_labels=surrogate.expansion.n_labels,
        median_sigma=float(np.median(scores["sigma"])),
        sigma95=float(np.percentile(scores["sigma"], 95)),
        uncertain_share=scores["uncertain"].mean(),
    )
    return as_node(measured)


@calcfunction(revision=2)
def design_checks(system: orm.Dict, design: orm.Dict, **tables: orm.ArrayData) -> CellSets:
    """Cells to judge a refined fit, at compositions that are in none of its `tables`."""
    alloy_system, settings = as_record(System, system), as_record(DesignSettings, design)
    compositions = np.vstack([table.compositions for table in as_records(CellTable, tables).values()])
    seen = np.rint(compositions * sites_of(alloy_system)).astype(int)
    random = np.random.default_rng([settings.seed, len(seen), 1])
    counts = fresh_checks(alloy_system, settings.checks, seen, random)
    checks = quasirandom_decorations(counts, alloy_system.lattice, alloy_system.repeats, random)
    return as_cases(alloy_system, {"checks": checks})
