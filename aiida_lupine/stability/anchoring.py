"""One set of free energies from the DFT reference and the MLIP, each weighed by its error (meV/atom)."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import numpy as np

from aiida_lupine.alloys.lattices import left_lattice
from aiida_lupine.alloys.phases import elemental_name
from aiida_lupine.alloys.system import phase_of
from aiida_lupine.arrays import Floats
from aiida_lupine.records.cases import RelaxedDecorationsValues, RelaxValues
from aiida_lupine.records.stability import (
    SOLUTIONS,
    Compound,
    DftReference,
    ModelEnergies,
    Solution,
    Thermodynamics,
    pair_name,
)
from aiida_lupine.stability.cells import SHARES, prototype_in
from aiida_lupine.stability.elements import MAGNETIC, is_bcc_only_when_hot
from aiida_lupine.stability.reference import by_composition, covers, with_estimates

# Allowances for the table's small cells.
_TABLE_MIXING, _TABLE_COMPOUND = 15.0, 10.0
_MAGNETIC_PAIR = 70.0  # The table's cells are magnetically ordered, and hot alloys are not.
# A model's errors where the table is silent. benchmarks/left_out.py tests them.
_MODEL_GAP, _MODEL_MIXING, _MODEL_COMPOUND, _MISSING_COMPOUNDS, _PER_ENERGY = 40.0, 40.0, 40.0, 30.0, 0.1
# No list of compounds is whole, and a pair that binds strongly has more to hide. This share of its deepest
# compound covers the table's own when a fifth of them are left out.
_MISSING_PER_DEPTH = 0.2
_VIBRATION_SHARE = 0.13  # The empirical rule of Tanaka, Gokcen and Morita for the excess entropy.
_ORDERING_ENTROPY = 0.25  # k per atom; an allowance, of the size that benchmarks/vibrations.py finds.
_SKEW_WHEN_HOT = 0.5  # Cold bcc cells that are rich in Ti or Zr sag towards another lattice, and hot ones do not.
_PRIOR_PAIRS = 3
_OFF_LATTICE = 15.0  # So that a cell which has turned into another lattice does not take that one's place.


def _shaped(values: Floats, stayed: np.ndarray) -> Floats:
    """A pair's enthalpies at `SHARES`. An outer cell that left its lattice gives way to the cubic through the rest."""
    sides = np.array([values[0], values[2]]) - 0.75 * values[1]
    known = stayed[[0, 2]]
    sides = np.where(known, sides, -sides[::-1] * known[::-1])
    return np.insert(0.75 * values[1] + sides, 1, values[1])


def _on_lattices(elements: Collection[str], pure: Mapping[str, RelaxValues]) -> dict[Solution, dict[str, float]]:
    """The energies of those elements that were computed on every lattice."""
    known = [each for each in elements if all(elemental_name(each, lattice) in pure for lattice in SOLUTIONS)]
    return {
        lattice: {each: phase_of(pure[elemental_name(each, lattice)]).energy for each in known} for lattice in SOLUTIONS
    }


def _ground(energies: Mapping[Solution, Mapping[str, float]]) -> dict[str, float]:
    return {element: min(each[element] for each in energies.values()) for element in energies["bcc"]}


def model_compounds(
    elements: Collection[str], pure: Mapping[str, RelaxValues], compounds: Mapping[str, RelaxValues]
) -> dict[str, Compound]:
    """Their formation energies. `pure` is by `elemental_name`, and `compounds` by the labels of `compound_cells`."""
    ground, formed = _ground(_on_lattices(elements, pure)), {}
    for label, result in compounds.items():
        phase, counts = phase_of(result), np.unique(result.relaxed.numbers, return_counts=True)[1]
        if not set(phase.composition) <= set(ground):
            continue
        formula = {e: round(share * result.n_atoms / np.gcd.reduce(counts)) for e, share in phase.composition.items()}
        formation = phase.energy - sum(share * ground[element] for element, share in phase.composition.items())
        formed[label] = Compound(formula=formula, formation=formation, prototype=prototype_in(label))
    return formed


def model_energies(
    elements: Sequence[str],
    pure: Mapping[str, RelaxValues],
    solutions: Mapping[tuple[str, str, Solution], RelaxedDecorationsValues],
    compounds: Mapping[str, RelaxValues],
) -> ModelEnergies:
    """`pure` and `compounds` are as for `model_compounds`."""
    energies = _on_lattices(elements, pure)
    ground = _ground(energies)
    mixing: dict[Solution, dict[str, list[float]]] = {lattice: {} for lattice in SOLUTIONS}
    shares = np.array(SHARES)
    for (first, second, lattice), cells in solutions.items():
        if first not in ground or second not in ground:
            continue
        line = shares * energies[lattice][first] + (1 - shares) * energies[lattice][second]
        stayed = cells.converged & ~left_lattice(cells.distortion, cells.displacement)
        values = 1e3 * cells.relaxed_energy / cells.n_atoms - line + _OFF_LATTICE * ~stayed
        mixing[lattice][pair_name(first, second)] = _shaped(values, stayed).tolist()
    formed = model_compounds(elements, pure, compounds).values()
    return ModelEnergies(
        lattice_gaps={
            lattice: {e: energy - ground[e] for e, energy in each.items()} for lattice, each in energies.items()
        },
        mixing=mixing,
        compounds=by_composition(sorted(formed, key=lambda each: -each.formation)),
    )


def estimate_sigma(compound: Compound) -> float:
    """Of a formation energy that the model gave."""
    return float(np.hypot(_MODEL_COMPOUND, _PER_ENERGY * compound.formation))


def _model_error(reference: DftReference, model: ModelEnergies) -> float:
    """Its RMS error on this system's pairs that the table has, drawn towards the usual one."""
    errors = [
        values[1] - reference.equiatomic_mixing[lattice][name]
        for lattice, pairs in model.mixing.items()
        for name, values in sorted(pairs.items())
        if name in reference.equiatomic_mixing[lattice]
    ]
    return float(np.sqrt((np.square(errors).sum() + _PRIOR_PAIRS * _MODEL_MIXING**2) / (len(errors) + _PRIOR_PAIRS)))


def _pair(
    table: float | None, computed: list[float] | None, gap_error: float, error: float
) -> tuple[float, float, float]:
    """The equiatomic enthalpy, its sigma, and the asymmetry. `gap_error` is the model's at the pair's two elements."""
    if computed is None:
        return (0.0, 0.0, 0.0) if table is None else (table, _TABLE_MIXING, 0.0)
    asymmetry = (computed[2] - computed[0]) * 16 / 3
    sigma = float(np.linalg.norm([max(error, _MODEL_MIXING), gap_error / 2, _PER_ENERGY * computed[1]]))
    if table is None:
        return computed[1], sigma, asymmetry
    # A model that misses the pair's depth or its corners is not trusted for its shape.
    miss = np.hypot(computed[1] - table, gap_error / 2)
    weight = _TABLE_MIXING**2 / (_TABLE_MIXING**2 + max(error, miss) ** 2)
    trust = 1 / (1 + (miss / np.hypot(_MODEL_MIXING, table / 2)) ** 2)
    return table + weight * (computed[1] - table), _TABLE_MIXING, trust * asymmetry


def _gaps(elements: Sequence[str], gaps: Mapping[Solution, Mapping[str, float]]) -> Floats:
    return np.array([[gaps[lattice].get(element, np.nan) for element in elements] for lattice in SOLUTIONS])


def anchored(elements: Sequence[str], reference: DftReference, model: ModelEnergies) -> Thermodynamics:
    """The model is exact at the table's elements, and is moved by a pair term towards the table's pairs."""
    size, error = len(elements), _model_error(reference, model)
    table_gaps, model_gaps = _gaps(elements, reference.lattice_gaps), _gaps(elements, model.lattice_gaps)
    is_computed = np.isnan(table_gaps)
    gaps, gap_errors = np.where(is_computed, model_gaps, table_gaps), np.nan_to_num(model_gaps - table_gaps)
    unknown = [elements[index] for index in np.flatnonzero(np.isnan(gaps).any(axis=0)).tolist()]
    gaps = np.nan_to_num(gaps)
    (mixing, sigmas, asymmetry), missing, from_model = np.zeros((3, 3, size, size)), np.zeros((size, size)), []

    compounds = [each for each in with_estimates(reference, model.compounds) if each.formation < 0]
    compound_sigmas = [_TABLE_COMPOUND if each in reference.compounds else estimate_sigma(each) for each in compounds]
    for i, j in combinations(np.argsort(elements).tolist(), 2):
        pair = [elements[i], elements[j]]
        name = pair_name(*pair)
        for index, lattice in enumerate(SOLUTIONS):
            table, computed = reference.equiatomic_mixing[lattice].get(name), model.mixing[lattice].get(name)
            unknown += [name] * (table is None and computed is None)
            value, sigma, skew = _pair(table, computed, float(np.hypot(*gap_errors[index, [i, j]])), error)
            if lattice == "bcc" and any(map(is_bcc_only_when_hot, pair)):
                skew *= _SKEW_WHEN_HOT
            mixing[index, [i, j], [j, i]], asymmetry[index, [i, j], [j, i]] = value, (skew, -skew)
            sigmas[index, [i, j], [j, i]] = np.hypot(sigma, _MAGNETIC_PAIR * MAGNETIC.issuperset(pair))
        deepest = min((each.formation for each in compounds if set(each.formula) == set(pair)), default=0)
        is_lacking = not covers(reference, pair)
        missing[[i, j], [j, i]] = np.hypot(_MISSING_COMPOUNDS * is_lacking, _MISSING_PER_DEPTH * deepest)
        from_model += [name] * (is_lacking and name not in unknown)
    # An element whose ground state is none of the three lattices competes like a compound.
    pure = [
        Compound(formula={elements[index]: 1}, formation=0) for index in np.flatnonzero(gaps.min(axis=0) > 0).tolist()
    ]
    compounds += pure
    return Thermodynamics(
        elements=list(elements),
        gaps=gaps,
        mixing=mixing,
        asymmetry=asymmetry,
        compound_names=[f"{each.name} ({each.prototype})" if each.prototype else each.name for each in compounds],
        compound_fractions=np.reshape(
            [[each.composition.get(e, 0.0) for e in elements] for each in compounds], (-1, size)
        ),
        compound_energies=np.array([each.formation for each in compounds], float),
        gap_sigmas=_MODEL_GAP * (is_computed & (gaps > 0)),
        mixing_sigmas=sigmas,
        compound_sigmas=np.array(compound_sigmas + [0.0] * len(pure), float),
        missing_sigmas=missing,
        vibration_share=_VIBRATION_SHARE,
        compound_entropy_sigma=_ORDERING_ENTROPY,
        from_model=from_model,
        unknown=sorted(set(unknown)),
    )
