"""What the terminal and the reports both say of a benchmark and of a calibration."""

from aiida_lupine.correction.arms import RAW
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.records.calibration import Accuracies, CalibrationFile, ChemistryAccuracy
from aiida_lupine.records.crystals import ElasticFile
from aiida_lupine.reports.words import counted

_FEW = 30  # crystals


def benchmark_sentences(result: BenchmarkFile) -> str:
    """The model's error, the best that can be had without DFT, and whether a larger cell matters."""
    raw = result.arms[RAW]
    usable = {name: arm.mae_cij_mean for name, arm in result.arms.items() if not arm.uses_held_out_reference}
    best = min(usable, key=lambda name: round(usable[name], 1))
    rival = f"The best method that needs no DFT of the metal is {best}, at {usable[best]:.1f} GPa."
    return (
        f"The C11, C12 and C44 of {raw.model} are off from DFT (PBE) by {raw.mae_cij_mean:.1f} GPa, on average over "
        f"{raw.n_cases} cubic metals. {'No method does better without DFT of the metal.' if best == RAW else rival} "
        f"The 1x1x1 cell is {'' if result.equivalence.equivalent else 'not shown to be '}equivalent to the 3x3x3 "
        f"supercell, which costs {result.cost_ratios['ref_vs_raw']:.1f} times as much."
    )


def _is_worse(accuracy: Accuracies) -> bool:
    bulk, shear = accuracy.k_vrh, accuracy.g_vrh
    return bulk.mae_calibrated + shear.mae_calibrated > bulk.mae_raw + shear.mae_raw


def _own_sentence(own: ChemistryAccuracy | None) -> str:
    if own is None:
        return ""
    bulk, shear = own.k_vrh, own.g_vrh
    sentence = (
        f" On your own {counted(own.n_crystals, 'crystal')} the mean error goes from {bulk.mae_raw:.1f} to "
        f"{bulk.mae_calibrated:.1f} GPa for K and from {shear.mae_raw:.1f} to {shear.mae_calibrated:.1f} for G, and "
        f"the intervals hold {bulk.coverage90:.0%} and {shear.coverage90:.0%}."
    )
    if _is_worse(own):
        sentence += (
            " So the correction does not help on them; if they come from another method, calibrate on them alone."
        )
    return sentence


def calibration_sentence(result: ElasticFile) -> str:
    """Which calibration gave the error bars, and how well they held."""
    used = result.calibration
    if used is None:
        return "These are the model's raw values, with no error bars; `aiida-lupine calibrate` fits them."
    sentence = f"Error bars: {used.label or f'calibration {used.uuid}'}, fitted to {used.n_crystals} crystals."
    if measured := used.measured:
        bulk, shear = measured.k_vrh, measured.g_vrh
        sentence += f" In cross-validation they held {bulk.coverage90:.0%} of K and {shear.coverage90:.0%} of G values."
        if _is_worse(measured):
            sentence += " The calibrated values were no better there than the raw ones."
        if used.n_crystals < _FEW:
            sentence += " So few crystals say little: compare with the raw values, or calibrate --with-shipped."
    return sentence + _own_sentence(used.measured_on_own)


def verdict_sentence(result: CalibrationFile) -> str:
    validation = result.validation
    change = "lowers" if validation.mae_reduction >= 0 else "does not help: it raises"
    sentence = f"The correction {change} the summed error of K and G by {abs(validation.mae_reduction):.0%}."
    bulk, shear = validation.accuracy.k_vrh, validation.accuracy.g_vrh
    sentence += (
        f" Calibrated, the bulk modulus K is off by {bulk.mae_calibrated:.1f} GPa on average, and the shear modulus G "
        f"by {shear.mae_calibrated:.1f}; the 90% intervals hold {bulk.coverage90:.0%} and {shear.coverage90:.0%}."
    )
    if validation.n_scored < _FEW:
        sentence += f" With only {validation.n_scored} crystals, these figures are rough."
    return sentence + _own_sentence(validation.own)
