"""Crystals' moduli in the words of the terminal and the reports. Moduli are GPa."""

from aiida_lupine.records.crystals import ComputedCrystal, ElasticFile, UncomputedCrystal
from aiida_lupine.reports.words import Row, counted, estimate, reduced, span, without_empty_columns

_FLAG_MEANINGS = {
    "unstable": "the tensor breaks Born's stability conditions, so its moduli mean little",
    "nonlinear": "the constants depend on the size of the strain",
    "symmetry changed": "the space group changed on relaxing, so this is not the structure that you gave",
    "saddle": "some move of the ions lowers the energy, so the structure is not at a minimum",
    "uncertain": "the crystal is unlike those of the calibration, so its intervals may not hold",
}


def _flags(crystal: ComputedCrystal) -> list[str]:
    return [flag.replace("_", " ") for flag in crystal.flags] + ["uncertain"] * bool(crystal.uncertain)


def flag_meanings(result: ElasticFile) -> dict[str, str]:
    """Of the flags that were raised."""
    return {flag: _FLAG_MEANINGS[flag] for crystal in result.computed for flag in _flags(crystal)}


def _modulus(crystal: ComputedCrystal, key: str, interval: str) -> str:
    found = crystal.calibrated
    if found is None or getattr(found, key) is None:
        return f"{getattr(crystal, key):.0f} GPa (raw)"
    return f"{getattr(found, key):.0f} GPa ({span(getattr(found, interval))})"


def headline(result: ElasticFile) -> str:
    """One crystal's moduli, or how many crystals have them."""
    if len(result.structures) > 1 or not result.computed:
        flagged = sum(bool(_flags(crystal)) for crystal in result.computed)
        count = f"{len(result.computed)} of {counted(len(result.structures), 'crystal')}"
        return f"{count} gave an elastic tensor, {flagged or 'none'} with a warning."
    (crystal,) = result.computed
    if not crystal.stable:
        return f"{reduced(crystal.formula)} is mechanically unstable in this model."
    return (
        f"{reduced(crystal.formula)}: bulk modulus {_modulus(crystal, 'k_vrh', 'k_interval90')}, "
        f"shear modulus {_modulus(crystal, 'g_vrh', 'g_interval90')}, "
        f"Young's modulus {_modulus(crystal, 'youngs_modulus', 'youngs_interval90')}."
        + " The ranges are 90% intervals."
        * bool(crystal.calibrated)
    )


def _row(entry: ComputedCrystal | UncomputedCrystal, in_full: bool) -> Row:
    row: Row = {"source": entry.name or entry.source, "formula": reduced(entry.formula)}
    crystal = entry if isinstance(entry, ComputedCrystal) else None
    row["warnings"] = ", ".join(_flags(crystal)) if crystal else "failed"
    found = crystal.calibrated if crystal else None
    columns = [("K (GPa)", "k_vrh", "k", 0), ("G (GPa)", "g_vrh", "g", 0), ("E (GPa)", "youngs_modulus", "youngs", 0)]
    ratios = [("G/K", "pugh_ratio", "pugh", 2), ("Poisson's ratio", "poisson_ratio", "poisson", 2)]
    for heading, key, stem, digits in columns + ratios * in_full:
        interval = getattr(found, f"{stem}_interval90", None)
        row[f"calibrated {heading}"] = estimate(getattr(found, key, None), interval, digits)
    row |= {f"raw {heading}": estimate(getattr(crystal, key, None), digits=1) for heading, key, *_ in columns}
    row["raw Poisson's ratio"] = estimate(getattr(crystal, "poisson_ratio", None), digits=2)
    if crystal and in_full:
        row |= {
            "anisotropy index": estimate(crystal.universal_anisotropy, digits=2),
            "space group": crystal.space_group,
        }
    return row | {"notes": " ".join(entry.notes) * in_full}


def moduli_table(result: ElasticFile, in_full: bool) -> list[Row]:
    """`in_full` has further columns, and leaves the failed crystals to a list of their own."""
    return without_empty_columns(
        [_row(entry, in_full) for entry in (result.computed if in_full else result.structures)]
    )
