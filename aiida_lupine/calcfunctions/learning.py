"""What active learning computes next, and how far it has come. Energies are meV/atom."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.acquisition import choose_batch
from aiida_lupine.alloys.compositions import Region, round_to_counts
from aiida_lupine.alloys.design import draw, fresh_checks, sites_of
from aiida_lupine.alloys.lattices import quasirandom_decorations, random_decorations
from aiida_lupine.arrays import Ints
from aiida_lupine.calcfunctions.alloy_cells import as_cases
from aiida_lupine.calcfunctions.alloy_scores import generator_region
from aiida_lupine.calcfunctions.storage import joined, surrogate_of
from aiida_lupine.engine.links import calcfunction

_POOL = 4000


def _pool(system: Mapping[str, Any], generator: orm.Dict, random: np.random.Generator) -> Ints:
    """Distinct compositions that a cell can have, from the region that the generator searches."""
    sites = sites_of(system)
    counts = round_to_counts(draw(generator_region(system["elements"], generator.get_dict()), random, _POOL), sites)
    return np.unique(counts[counts.max(axis=1) < sites], axis=0)


@calcfunction
def design_round(
    design: orm.Dict, generator: orm.Dict, settings: orm.Dict, **fit: orm.Data
) -> dict[str, orm.ArrayData]:
    """The cases of one round: the batch that teaches most, as `relaxations`, and fresh cells for `calibration`."""
    system, surrogate = fit["system"].get_dict(), surrogate_of(fit)
    # The number of labels differs in every round and in every later refinement, so no stream repeats.
    random = np.random.default_rng([settings["seed"], fit["expansion"].base.attributes.get("n_labels")])
    pool, sites = _pool(system, generator, random), sites_of(system)
    uncertain = surrogate.score(pool / sites, settings["temperature"])["uncertain"]
    batch = pool[choose_batch(pool / sites, surrogate.expansion.leverage, uncertain, settings["batch"])]
    held_out = round_to_counts(draw(Region.of(system["elements"]), random, design["calibration"]), sites)
    sets = {
        "relaxations": quasirandom_decorations(batch, system["lattice"], system["repeats"], random),
        "calibration": random_decorations(held_out, random),
    }
    return as_cases(system, sets)


@calcfunction
def measure_round(generator: orm.Dict, settings: orm.Dict, **fit: orm.Data) -> orm.Dict:
    """Sigma over one fixed sample of the search region, so that rounds can be compared."""
    system = fit["system"].get_dict()
    pool = _pool(system, generator, np.random.default_rng(0))
    scores = surrogate_of(fit).score(pool / sites_of(system), settings["temperature"])
    return orm.Dict(
        {
            "n_labels": fit["expansion"].base.attributes.get("n_labels"),
            "median_sigma": np.median(scores["sigma"]),
            "sigma95": np.percentile(scores["sigma"], 95),
            "uncertain_share": scores["uncertain"].mean(),
        }
    )


@calcfunction
def design_checks(system: orm.Dict, design: orm.Dict, **tables: orm.ArrayData) -> dict[str, orm.ArrayData]:
    """Cells to judge a refined fit, at compositions that are in none of its `tables`."""
    content = system.get_dict()
    seen = np.rint(joined(tables, "compositions") * sites_of(content)).astype(int)
    random = np.random.default_rng([design["seed"], len(seen), 1])
    counts = fresh_checks(content, design["checks"], seen, random)
    return as_cases(
        content, {"checks": quasirandom_decorations(counts, content["lattice"], content["repeats"], random)}
    )
