"""Scores from a fitted screen, whose nodes come as `**fit`. Energies are meV/atom."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import as_mapping, search_region
from aiida_lupine.alloys.generator import propose
from aiida_lupine.alloys.objectives import assessed, restricted
from aiida_lupine.alloys.shortlist import distinct
from aiida_lupine.alloys.stiffness import with_intervals
from aiida_lupine.alloys.stiffness_surrogate import predict_modes
from aiida_lupine.arrays import Floats
from aiida_lupine.graph.fits import surrogate_of
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.readers.compositions import parse_composition
from aiida_lupine.records.alloys import CornerChecks, RelaxationTable, Score, Scores
from aiida_lupine.records.moduli import ModuliSurrogate
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.settings import GeneratorSettings, LadderSettings, SystemSettings
from aiida_lupine.records.stability import Thermodynamics

if TYPE_CHECKING:
    from aiida_lupine.stability.screening import Sieve


def _sieve(thermodynamics: orm.ArrayData, temperature: orm.Float | None, with_sigma: bool = True) -> "Sieve":
    from aiida_lupine.stability.screening import Sieve  # numba takes a while to import.

    kelvin = None if temperature is None else temperature.value
    return Sieve(as_record(Thermodynamics, thermodynamics), kelvin, with_sigma)


@calcfunction(revision=1)
def choose_parent_lattice(
    settings: orm.Dict, generator: orm.Dict, thermodynamics: orm.ArrayData, temperature: orm.Float | None = None
) -> orm.Dict:
    """The system's settings with the lattice, bcc or fcc, that is lower in the middle of the search region."""
    system = as_record(SystemSettings, settings)
    region = search_region(system.elements, as_record(GeneratorSettings, generator))
    middle = region.sample(np.random.default_rng(0), 10_000).mean(axis=0)
    return as_node(SystemSettings.of(system, lattice=_sieve(thermodynamics, temperature).parent_lattice(middle)))


@calcfunction(revision=1)
def score_compositions(
    compositions: orm.List,
    temperature: orm.Float | None = None,
    thermodynamics: orm.ArrayData | None = None,
    moduli: orm.ArrayData | None = None,
    **fit: orm.Data,
) -> orm.Dict:
    """Each composition's drive, sigma and their terms, at a temperature in K; with `thermodynamics`, its verdict."""
    surrogate, kelvin = surrogate_of(fit), 0.0 if temperature is None else temperature.value
    x = np.reshape(
        [parse_composition(each, surrogate.elements) for each in compositions.get_list()], (-1, len(surrogate.elements))
    )
    rows = surrogate.rows(x, kelvin)
    if moduli is not None:
        estimates = with_intervals(*predict_modes(as_record(ModuliSurrogate, moduli), x))
        rows = [Score.of(row, estimate) for row, estimate in zip(rows, estimates, strict=True)]
    if thermodynamics is None:
        return as_node(Scores(temperature=kelvin, rows=rows))
    rows = _sieve(thermodynamics, temperature).judged(rows, x, surrogate.system.lattice)
    return as_node(Scores(temperature=kelvin, any_temperature=temperature is None, rows=rows))


@calcfunction(revision=1)
def propose_compositions(
    settings: orm.Dict,
    temperature: orm.Float | None = None,
    thermodynamics: orm.ArrayData | None = None,
    **fit: orm.Data,
) -> orm.List:
    """Distinct, diverse compositions, the best first: by the `thermodynamics`, or without them by the fit."""
    surrogate, generator = surrogate_of(fit), as_record(GeneratorSettings, settings)
    sieve = None if thermodynamics is None else _sieve(thermodynamics, temperature, generator.reward == "conservative")

    def reward(x: Floats) -> Floats:
        if sieve:
            return sieve.ranking(x, surrogate.system.lattice)
        return surrogate.score(x, 0.0 if temperature is None else temperature.value)[generator.reward]

    found = propose(reward, search_region(surrogate.elements, generator), generator.count, generator.seed)
    return orm.List([as_mapping(x, surrogate.elements) for x in found])


@calcfunction(revision=1)
def propose_for_objectives(
    settings: orm.Dict,
    objectives: orm.Dict,
    temperature: orm.Float | None = None,
    thermodynamics: orm.ArrayData | None = None,
    moduli: orm.ArrayData | None = None,
    **fit: orm.Data,
) -> orm.List:
    """Survivors within the constraints, the best by the objectives first; with none, the nearest misses."""
    from aiida_lupine.stability.steering import Steering

    surrogate, generator = surrogate_of(fit), as_record(GeneratorSettings, settings)
    region = search_region(surrogate.elements, generator)
    steering = Steering(
        as_record(Objectives, objectives),
        surrogate,
        None if thermodynamics is None else _sieve(thermodynamics, temperature, generator.reward == "conservative"),
        None if moduli is None else as_record(ModuliSurrogate, moduli),
        0.0 if temperature is None else temperature.value,
        region,
    )
    found = propose(steering.reward, region, generator.count, generator.seed, in_tiers=True)
    return orm.List([as_mapping(x, surrogate.elements) for x in found])


def _by_objectives(rows: list[Score], objectives: Objectives) -> list[Score]:
    """Those within the constraints, the Pareto front first. What only a rung gives cannot count yet."""
    met, front = assessed(restricted(objectives, Score.model_fields), rows)
    return [*compress(rows, front), *compress(rows, met & ~front)]


@calcfunction(revision=1)
def select_survivors(scores: orm.Dict, settings: orm.Dict, objectives: orm.Dict | None = None) -> orm.Dict:
    """The best survivors on the screen's lattice, for the ladder. With verdicts or objectives, they are distinct."""
    scored = as_record(Scores, scores)
    survivors = [row for row in scored.rows if row.survives and row.on_screened_lattice is not False]
    if objectives is None:
        survivors.sort(key=lambda row: row.conservative if row.reward is None else row.reward)
    else:
        survivors = _by_objectives(survivors, as_record(Objectives, objectives))
    if objectives is not None or any(row.has_verdict for row in survivors):
        survivors = distinct(survivors)
    return as_node(Scores.of(scored, rows=survivors[: as_record(LadderSettings, settings).candidates]))


@calcfunction(revision=1)
def check_corners(**fit: orm.Data) -> orm.Dict:
    """A pure element must screen at its gap to its ground state, plus the expansion's error there and nothing else."""
    return as_node(CornerChecks(rows=surrogate_of(fit).corners()))


@calcfunction(revision=1)
def check_screen(checks: orm.ArrayData, **fit: orm.Data) -> orm.Dict:
    """The screen at 0 K against relaxed cells that no fit has seen."""
    return as_node(surrogate_of(fit).check(as_record(RelaxationTable, checks)))
