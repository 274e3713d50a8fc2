"""Scores from a fitted screen, whose nodes come as `**fit`. Energies are meV/atom."""

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import as_mapping, search_region
from aiida_lupine.alloys.generator import propose
from aiida_lupine.graph.fits import surrogate_of
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.readers.compositions import parse_composition
from aiida_lupine.records.alloys import CornerChecks, RelaxationTable, Scores
from aiida_lupine.records.settings import GeneratorSettings, LadderSettings


@calcfunction(revision=1)
def score_compositions(compositions: orm.List, temperature: orm.Float, **fit: orm.Data) -> orm.Dict:
    """Each composition's drive, sigma and their terms, at a temperature in K."""
    surrogate = surrogate_of(fit)
    x = np.reshape(
        [parse_composition(each, surrogate.elements) for each in compositions.get_list()], (-1, len(surrogate.elements))
    )
    return as_node(Scores(temperature=temperature.value, rows=surrogate.rows(x, temperature.value)))


@calcfunction(revision=1)
def propose_compositions(settings: orm.Dict, temperature: orm.Float, **fit: orm.Data) -> orm.List:
    """Distinct, diverse compositions, the best reward first."""
    surrogate, generator = surrogate_of(fit), as_record(GeneratorSettings, settings)
    region = search_region(surrogate.elements, generator)
    found = propose(
        lambda x: surrogate.score(x, temperature.value)[generator.reward], region, generator.count, generator.seed
    )
    return orm.List([as_mapping(x, surrogate.elements) for x in found])


@calcfunction(revision=1)
def select_survivors(scores: orm.Dict, settings: orm.Dict) -> orm.Dict:
    """The best survivors, which go up the ladder."""
    scored = as_record(Scores, scores)
    survivors = sorted((row for row in scored.rows if row.survives), key=lambda row: row.conservative)
    return as_node(Scores.of(scored, rows=survivors[: as_record(LadderSettings, settings).candidates]))


@calcfunction(revision=1)
def check_corners(**fit: orm.Data) -> orm.Dict:
    """A pure element must screen at its gap to its ground state, plus the expansion's error there and nothing else."""
    return as_node(CornerChecks(rows=surrogate_of(fit).corners()))


@calcfunction(revision=1)
def check_screen(checks: orm.ArrayData, **fit: orm.Data) -> orm.Dict:
    """The screen at 0 K against relaxed cells that no fit or calibration has seen."""
    return as_node(surrogate_of(fit).check(as_record(RelaxationTable, checks)))
