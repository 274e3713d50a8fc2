"""The DFT reference: the part that a system needs, a user's own values, and what is left for the MLIP."""

from collections.abc import Collection, Iterable, Sequence

from aiida_lupine.records.stability import SOLUTIONS, Compound, DftReference, DftValue, Solution, pair_name
from aiida_lupine.stability.elements import TRANSITIONS

_IN_PLAY = 60.0  # meV/atom above the pair's lowest solution


def _share_key(compound: Compound) -> tuple[tuple[str, float], ...]:
    return tuple(sorted((element, round(share, 4)) for element, share in compound.composition.items()))


def by_composition(compounds: Iterable[Compound]) -> list[Compound]:
    """At each composition, the last."""
    return list({_share_key(each): each for each in compounds}.values())


def part_of(reference: DftReference, elements: Collection[str]) -> DftReference:
    pairs = {pair_name(first, second) for first in elements for second in elements}
    return DftReference.of(
        reference,
        lattice_gaps={
            lattice: {name: gap for name, gap in gaps.items() if name in elements}
            for lattice, gaps in reference.lattice_gaps.items()
        },
        equiatomic_mixing={
            lattice: {name: value for name, value in values.items() if name in pairs}
            for lattice, values in reference.equiatomic_mixing.items()
        },
        compounds=[each for each in reference.compounds if set(elements).issuperset(each.formula)],
    )


def _as_compound(value: DftValue) -> Compound:
    return Compound.of(value, formation=value.energy)


def _takes_the_place(later: Compound, earlier: Compound) -> bool:
    """At one composition. The energy of one structure does not rule out a lower one."""
    return later.prototype in (None, earlier.prototype) or later.formation <= earlier.formation


def with_estimates(reference: DftReference, estimates: Sequence[Compound]) -> list[Compound]:
    """The reference's compounds, and a model's `estimates` where it is silent on them."""
    computed = [_as_compound(value) for value in reference.replaced if value.prototype]
    structures = {(_share_key(each), each.prototype) for each in computed}
    compounds = {_share_key(each): each for each in [*estimates, *reference.compounds]}
    for estimate in estimates:
        key = _share_key(estimate)
        if compounds[key] in computed and (key, estimate.prototype) not in structures:
            compounds[key] = min(compounds[key], estimate, key=lambda each: each.formation)
    return list(compounds.values())


def amended(reference: DftReference, values: Sequence[DftValue]) -> DftReference:
    """Each value takes the place of any at its composition and phase, and that is listed in `replaced`."""
    gaps = {lattice: dict(each) for lattice, each in reference.lattice_gaps.items()}
    mixing = {lattice: dict(each) for lattice, each in reference.equiatomic_mixing.items()}
    compounds, replaced = {_share_key(each): each for each in reference.compounds}, list(reference.replaced)
    places = {value.model_dump_json(): place for place, value in enumerate(values)}
    for value in (values[place] for place in sorted(places.values())):  # A repeated run of DFT counts once.
        if value.phase == "compound":
            compound = _as_compound(value)
            earlier = compounds.get(_share_key(compound))
            old = None
            if earlier is None or _takes_the_place(compound, earlier):
                old, compounds[_share_key(compound)] = earlier and earlier.formation, compound
        else:
            table, name = (gaps if len(value.formula) == 1 else mixing)[value.phase], "-".join(sorted(value.formula))
            old, table[name] = table.get(name), value.energy
        replaced.append(DftValue.of(value, earlier=old))
    return DftReference.of(
        reference, lattice_gaps=gaps, equiatomic_mixing=mixing, compounds=list(compounds.values()), replaced=replaced
    )


def covers(reference: DftReference, pair: Sequence[str]) -> bool:
    """It has the pair on every lattice. Then the model computes no compounds for it."""
    return all(pair_name(*pair) in reference.equiatomic_mixing[lattice] for lattice in SOLUTIONS)


def lattices_to_compute(reference: DftReference, pair: Sequence[str]) -> list[Solution]:
    """All, or for a pair that the reference covers, those that can be its lowest solution when cold or when hot."""
    if not covers(reference, pair) or not all(set(pair) <= set(gaps) for gaps in reference.lattice_gaps.values()):
        return list(SOLUTIONS)

    def height(lattice: Solution, is_hot: bool) -> float:
        closed = [e for e in pair if is_hot and any(each.lattice == lattice for each in TRANSITIONS.get(e, ()))]
        gaps = sum(reference.lattice_gaps[lattice][element] for element in pair if element not in closed)
        return gaps / 2 + reference.equiatomic_mixing[lattice][pair_name(*pair)]

    lowest = {is_hot: min(height(lattice, is_hot) for lattice in SOLUTIONS) for is_hot in (False, True)}
    return [each for each in SOLUTIONS if any(height(each, hot) < low + _IN_PLAY for hot, low in lowest.items())]
