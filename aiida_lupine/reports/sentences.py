"""What the terminal and the reports both say of a calibration."""

from aiida_lupine.records.calibration import CalibrationFile
from aiida_lupine.records.crystals import ElasticFile

_FEW = 30  # crystals


def calibration_sentence(result: ElasticFile) -> str:
    """Which calibration gave the error bars, and how well they held."""
    used = result.calibration
    if used is None:
        return "These are the model's raw values, with no error bars; `aiida-lupine calibrate` fits them."
    sentence = f"Error bars: {used.label or f'calibration {used.uuid}'}, fitted to {used.n_crystals} crystals."
    if measured := used.measured:
        bulk, shear = measured.k_vrh, measured.g_vrh
        sentence += f" In cross-validation they held {bulk.coverage90:.0%} of K and {shear.coverage90:.0%} of G values."
        if bulk.mae_calibrated + shear.mae_calibrated > bulk.mae_raw + shear.mae_raw:
            sentence += " The calibrated values were no better there than the raw ones."
    return sentence


def verdict_sentence(result: CalibrationFile) -> str:
    validation = result.validation
    change = "lowers" if validation.mae_reduction >= 0 else "does not help: it raises"
    sentence = f"The correction {change} the summed error of K and G by {abs(validation.mae_reduction):.0%}."
    if validation.n_scored < _FEW:
        sentence += f" With only {validation.n_scored} crystals, that figure and the coverage are rough."
    return sentence
