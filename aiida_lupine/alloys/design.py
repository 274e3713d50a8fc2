"""Which cells a screen computes."""

import numpy as np

from aiida_lupine.alloys.compositions import Region, round_to_counts, search_region
from aiida_lupine.alloys.lattices import LATTICES, counts_around, quasirandom_decorations, random_decorations
from aiida_lupine.alloys.relaxation import term_count
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.alloys import System
from aiida_lupine.records.settings import DesignSettings, GeneratorSettings

_NEAR_CORNERS = 0.4
_POOL = 4000


def sites_of(system: System) -> int:
    return LATTICES[system.lattice].atoms_per_cube * system.repeats**3


def draw(region: Region, random: np.random.Generator, count: int, interior: bool = False) -> Floats:
    """Compositions from the whole region: a third favour near-corners, unless only the interior is wanted."""
    skewed = 0 if interior else count // 3
    return random.permutation(
        np.vstack([region.sample(random, count - skewed), region.sample(random, skewed, _NEAR_CORNERS)])
    )


def fresh_checks(system: System, count: int, seen: Ints, random: np.random.Generator) -> Ints:
    """Numbers of atoms that are not among those `seen`, unless the system is so small that too few are left."""
    sites, known = sites_of(system), set(map(tuple, seen.tolist()))
    pool = round_to_counts(draw(Region.of(system.elements), random, 10 * count), sites)
    pool = pool[pool.max(axis=1) < sites]
    fresh = np.array([row for row in dict.fromkeys(map(tuple, pool.tolist())) if row not in known])
    return (fresh if len(fresh) >= count else pool)[:count]


def design(system: System, settings: DesignSettings, parameters: int) -> dict[str, Ints]:
    """Decorations (element indices) for `labels`, `calibration`, `relaxations` and `checks`, each from its own stream.

    Labels are plain random cells, whose scatter in short-range order is what the expansion learns from. Cells that
    relax are quasirandom, since they stand for the random alloy.
    """
    elements, interior = system.elements, settings.interior
    region = Region.of(elements, settings.bounds, fewest=len(elements) if interior else 2)
    terms = term_count(len(elements), settings.relaxation_terms)
    sizes = {
        "labels": settings.labels or max(150, round(settings.labels_per_parameter * parameters)),
        "calibration": settings.calibration,
        "relaxations": settings.relaxations or max(60, 5 * terms),
        "checks": settings.checks,
    }
    streams = dict(zip(sizes, np.random.default_rng(settings.seed).spawn(len(sizes)), strict=True))
    sites = sites_of(system)
    counts = {
        name: round_to_counts(draw(region, streams[name], size, interior), sites)
        for name, size in sizes.items()
        if name != "checks"
    }
    counts["checks"] = fresh_checks(system, sizes["checks"], np.vstack(list(counts.values())), streams["checks"])
    return {
        name: random_decorations(each, streams[name])
        if name in ("labels", "calibration")
        else quasirandom_decorations(each, system.lattice, system.repeats, streams[name])
        for name, each in counts.items()
    }


def search_pool(system: System, generator: GeneratorSettings, random: np.random.Generator) -> Ints:
    """Distinct numbers of atoms that a cell can have, from the region that the generator searches."""
    sites = sites_of(system)
    counts = round_to_counts(draw(search_region(system.elements, generator), random, _POOL), sites)
    return np.unique(counts[counts.max(axis=1) < sites], axis=0)


def decorations_around(x: Floats, system: System, cells: int, seed: int) -> Ints:
    """Quasirandom cells whose mean composition is `x`. They depend on no other candidate, so stored ones are reused."""
    counts = counts_around(x, sites_of(system), cells)
    random = np.random.default_rng([seed, *counts.ravel().tolist()])
    return quasirandom_decorations(counts, system.lattice, system.repeats, random)
