"""What the terminal and the reports both say of a calibration."""

from aiida_lupine.records.calibration import Accuracies, CalibrationFile, ChemistryAccuracy
from aiida_lupine.records.crystals import ElasticFile

_FEW = 30  # crystals


def _is_worse(accuracy: Accuracies) -> bool:
    bulk, shear = accuracy.k_vrh, accuracy.g_vrh
    return bulk.mae_calibrated + shear.mae_calibrated > bulk.mae_raw + shear.mae_raw


def _own_sentence(own: ChemistryAccuracy | None) -> str:
    if own is None:
        return ""
    bulk, shear = own.k_vrh, own.g_vrh
    sentence = (
        f" On your own {own.n_crystals} crystals the mean error goes from {bulk.mae_raw:.1f} to "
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
    if validation.n_scored < _FEW:
        sentence += f" With only {validation.n_scored} crystals, that figure and the coverage are rough."
    return sentence + _own_sentence(validation.own)
