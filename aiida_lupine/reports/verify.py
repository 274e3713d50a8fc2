"""Check a result file's schema and that its numbers agree with one another. This needs no profile."""

import functools
import math
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.correction.comparison import conclude
from aiida_lupine.correction.scoring import arm_cost, cost_ratios
from aiida_lupine.correction.soundness import file_faults, interval_faults
from aiida_lupine.correction.validation import accuracies, by_chemistry, on_own
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.readers.targets import read_targets
from aiida_lupine.records.base import Record
from aiida_lupine.records.benchmark import BenchmarkFile, PublishedBenchmark
from aiida_lupine.records.calibration import INTERVALS, CalibrationFile
from aiida_lupine.records.comparison import ComparisonFile
from aiida_lupine.records.crystals import ElasticFile
from aiida_lupine.records.dft import DftCheck
from aiida_lupine.records.files import load_file
from aiida_lupine.records.screen import CandidatesFile, ScreenFile
from aiida_lupine.records.stability import PhasesFile, Thermodynamics


class Claim(NamedTuple):
    place: str
    stated: float
    implied: float
    """By the rest of the file."""
    tolerance: float = 1e-4
    """The preprint's file rounds its constants, so a few digits are all that can be asked."""


def verify(content: Any) -> list[str]:
    """The faults in the parsed content of any result file."""
    try:
        record = load_file(content, strict=True)
    except ValidationError as error:
        return [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
    try:
        return [
            f"{claim.place} is {claim.stated}, but the rest of the file gives {claim.implied}"
            for claim in _claims(record)
            if not math.isclose(claim.stated, claim.implied, rel_tol=1e-4, abs_tol=claim.tolerance)
        ] + list(_unsound(record))
    except (AttributeError, KeyError, ValueError, ZeroDivisionError) as error:
        return [f"its parts do not fit together: {error!r}"]


def _unsound(record: Record) -> Iterator[str]:
    if isinstance(record, CalibrationFile):
        yield from file_faults(record)
    for entry in record.computed if isinstance(record, ElasticFile) else ():
        yield from interval_faults(entry.source, entry.calibrated) if entry.calibrated else ()


def _agree(place: str, stated: Record, implied: Record, tolerance: float = 1e-4) -> Iterator[Claim]:
    """A claim for each field of `implied` that the file has too."""
    for name, value in implied:
        if getattr(stated, name) is not None:
            yield Claim(f"{name} of {place}", getattr(stated, name), value, tolerance)


@functools.singledispatch
def _claims(result: Record) -> Iterator[Claim]:
    raise NotImplementedError


@_claims.register
def _benchmark(result: PublishedBenchmark | BenchmarkFile) -> Iterator[Claim]:
    targets = result.targets if isinstance(result, BenchmarkFile) else read_targets()
    covered = {row.element for row in result.per_element}
    for row in result.per_element:
        yield Claim(f"{row.arm}/{row.element} mae", row.mae, row.error(targets[row.element].pbe))
    for arm, summary in result.arms.items():
        rows = [row for row in result.per_element if row.arm == arm]
        yield Claim(f"n_cases of {arm}", summary.n_cases, len(rows))
        yield Claim(f"mae_cij_mean of {arm}", summary.mae_cij_mean, statistics.fmean(row.mae for row in rows))
        yield Claim(f"mae_cij_median of {arm}", summary.mae_cij_median, statistics.median(row.mae for row in rows))
        yield Claim(f"the number of elements in {arm}", len({row.element for row in rows}), len(covered))
        yield from _agree(arm, summary, arm_cost(rows), tolerance=1e-9)
    for name, ratio in cost_ratios(result.arms).items():
        yield Claim(f"cost_ratios.{name}", result.cost_ratios.get(name, ratio), ratio)
    if isinstance(result, BenchmarkFile):
        yield from _against_r2scan(result)


def _against_r2scan(result: BenchmarkFile) -> Iterator[Claim]:
    for row in result.per_element:
        yield Claim(
            f"{row.arm}/{row.element} mae_r2scan", row.mae_r2scan, row.error(result.targets[row.element].r2scan)
        )
    for arm, summary in result.arms.items():
        mean = statistics.fmean(row.mae_r2scan for row in result.per_element if row.arm == arm)
        yield Claim(f"mae_cij_mean_r2scan of {arm}", summary.mae_cij_mean_r2scan, mean)


@_claims.register
def _elastic(result: ElasticFile) -> Iterator[Claim]:
    for entry in result.computed:
        yield from _agree(entry.source, entry, moduli(np.array(entry.elastic_tensor)))
        if isinstance(entry.dft, DftCheck):
            yield from _agree(f"the DFT of {entry.source}", entry.dft, moduli(np.array(entry.dft.elastic_tensor)))


@_claims.register
def _calibration(result: CalibrationFile) -> Iterator[Claim]:
    validation = result.validation
    rows, implied = validation.rows, accuracies(validation.rows)
    yield Claim("validation.n_scored", validation.n_scored, len(rows))
    yield Claim("n_reference", result.n_reference, len(rows) + validation.n_unstable + len(result.failed_crystals))
    pairs = {"all crystals": (validation.accuracy, implied)}
    if validation.by_chemistry:
        pairs |= {name: (validation.by_chemistry[name], each) for name, each in by_chemistry(rows).items()}
    if own := on_own(rows):
        pairs["your own crystals"] = (validation.own or implied, own)
    for name, (stated, expected) in pairs.items():
        for quantity in INTERVALS:
            if getattr(expected, quantity):
                yield from _agree(f"{quantity} of {name}", getattr(stated, quantity), getattr(expected, quantity))


def _throughout(place: str, stated: Any, implied: Any) -> Iterator[Claim]:
    """A claim for each number in a JSON-like value, and for all else that it is the same."""
    if isinstance(implied, dict) and isinstance(stated, dict):
        for key, value in implied.items():
            yield from _throughout(f"{place}.{key}".lstrip("."), stated.get(key), value)
    elif isinstance(implied, list) and isinstance(stated, list):
        yield Claim(f"the length of {place}", len(stated), len(implied))
        for index, pair in enumerate(zip(stated, implied, strict=False)):
            yield from _throughout(f"{place}[{index}]", *pair)
    elif isinstance(implied, int | float) and isinstance(stated, int | float):
        yield Claim(place, stated, implied, tolerance=1e-3)
    else:
        yield Claim(f"that {place} is {implied!r}", stated == implied, True)


@_claims.register
def _comparison(result: ComparisonFile) -> Iterator[Claim]:
    implied = conclude(result.models, result.references, result.structures, result.basis)
    return _throughout("", result.to_dict(), implied.to_dict())


def _verdicts(result: CandidatesFile, system: Thermodynamics) -> Iterator[Claim]:
    from aiida_lupine.stability.screening import Sieve

    rows, temperature = result.candidates, None if result.any_temperature else result.temperature
    x = fractions_of([row.composition for row in rows], system.elements)
    # Which lattice is preferred changes none of these keys.
    for stated, implied in zip(rows, Sieve(system, temperature).judged(rows, x, "bcc", in_full=False), strict=True):
        changeable = () if stated.verdict_changed_because else ("survives", "single_phase")
        for name in (*changeable, "single_phase_from", "drive_dft", "sigma_dft", "reward", "density"):
            values = (-1 if (value := getattr(each, name)) is None else value for each in (stated, implied))
            yield Claim(f"{name} of {stated.formula}", *values)


@_claims.register
def _alloys(result: CandidatesFile) -> Iterator[Claim]:
    for row in (*result.candidates, *(result.corners if isinstance(result, ScreenFile) else ())):
        terms, name = row.terms, row.formula
        yield Claim(f"the sum of the fractions of {name}", sum(row.composition.values()), 1)
        yield Claim(f"drive of {name}", row.drive, terms.expansion - terms.relaxation - terms.entropy - terms.hull)
        yield Claim(f"sigma of {name}", row.sigma, math.hypot(terms.sigma_expansion, terms.sigma_relaxation))
        yield Claim(f"conservative of {name}", row.conservative, row.drive + row.sigma)
        if abs(row.conservative) > 1e-3 and not row.has_verdict:
            yield Claim(f"survives of {name}", row.survives, row.conservative < 0)
    if result.thermodynamics:
        yield from _verdicts(result, result.thermodynamics)
    if isinstance(result, ScreenFile):
        squares = [(row.drive - row.relaxed_drive) ** 2 for row in result.checks.rows]
        yield Claim("checks.rmse", result.checks.rmse, math.sqrt(statistics.fmean(squares)))
        yield Claim("n_survivors", result.n_survivors, sum(row.survives for row in result.candidates))


@_claims.register
def _phases(result: PhasesFile) -> Iterator[Claim]:
    from aiida_lupine.stability.verdict import Judge

    judged = [each for each in result.alloys if not each.unjudged]
    x = fractions_of([each.composition for each in judged], result.thermodynamics.elements)
    again = Judge(result.thermodynamics).verdicts(x, result.temperature) if judged else []
    for stated, implied in zip(judged, again, strict=True):
        for name in ("single_phase", "single_phase_from", "melting_estimate", "drive_dft", "sigma_dft", "density"):
            values = (-1 if (value := getattr(each, name)) is None else value for each in (stated, implied))
            yield Claim(f"{name} of {stated.formula}", *values)
