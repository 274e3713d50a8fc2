"""The deployable correction of a crystal's bulk and shear moduli (GPa), tied to one model and one protocol."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.correction.deployable import apply_correction, compress, fit_correction
from aiida_lupine.records.calibration import (
    SIZE_FEATURES,
    Assessment,
    BulkAndShear,
    Calibrated,
    Calibration,
    PredictedCrystal,
    Predictor,
)
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.models import ModelSpec, are_same_weights
from aiida_lupine.records.tasks import ElasticTask

LEAST_CRYSTALS = 30
_KNOWN_FROM = 3  # crystals
_TYPICAL = (3.8, 3.1, 2.9)  # The compressed K and G and the logarithm of the volume, to centre them.


def crystal_of(result: ElasticValues) -> PredictedCrystal:
    counts = Counter(chemical_symbols[number] for number in result.relaxed.numbers)
    composition = {element: count / result.n_atoms for element, count in counts.items()}
    return PredictedCrystal.of(result, volume=result.relaxed.volume_per_atom, composition=composition)


def moduli_of(crystals: Sequence[BulkAndShear]) -> Floats:
    return np.array([[crystal.k_vrh, crystal.g_vrh] for crystal in crystals])


def _features(crystals: Sequence[PredictedCrystal], elements: Sequence[str]) -> Floats:
    """A constant, K, G, the volume, each known element's fraction, and that of all others."""
    fractions = np.array([[crystal.composition.get(element, 0.0) for element in elements] for crystal in crystals])
    sizes = np.column_stack([compress(moduli_of(crystals)), np.log([crystal.volume for crystal in crystals])])
    return np.column_stack([np.ones(len(crystals)), sizes - _TYPICAL, fractions, 1 - fractions.sum(axis=1)])


def calibrate(
    crystals: Sequence[PredictedCrystal], reference: Floats, folds: Ints, predictor: Predictor
) -> Calibration:
    """Fit to stable crystals. `reference` has their K and G, and `folds` the fold of each."""
    counts = Counter(element for crystal in crystals for element in crystal.composition)
    elements = sorted(counts)

    def weights(constant: float, sizes: float, chemistry: float) -> Floats:
        return np.repeat([constant, sizes, chemistry], [1, SIZE_FEATURES - 1, len(elements) + 1])

    candidates = {
        "none": weights(0, 0, 0),
        "scale": weights(10, 0, 0),
        "linear": weights(10, 2, 0),
        "elements, strong ridge": weights(10, 2, 2),
        "elements": weights(10, 2, 5),
    }
    features = _features(crystals, elements)
    correction = fit_correction(features, moduli_of(crystals), reference, folds, candidates, SIZE_FEATURES - 1)
    rare = [element for element in elements if counts[element] < _KNOWN_FROM]
    return Calibration.of(predictor, correction, elements=elements, rare_elements=rare, n_crystals=len(crystals))


def weights_mismatch(calibration: Predictor, sha256: str | None) -> str | None:
    """Why a calibration does not hold for these weights, if it does not."""
    if calibration.model_sha256 is None or sha256 is None:
        return "a calibration is tied to the checksum of the weights, and this model has none"
    if are_same_weights(sha256, calibration.model_sha256):
        return None
    fitted_for = f"{calibration.model} ({calibration.model_sha256[:12]})"
    return f"the calibration is for the weights of {fitted_for}, not {sha256[:12]}"


def model_mismatch(calibration: Predictor, model: ModelSpec) -> str | None:
    """The same before any job. Weights that only the worker sees are known by their name until then."""
    if model.modality not in (None, calibration.model.rpartition("@")[2]):
        return f"the calibration is for {calibration.model}, not for {model.name}"
    if model.sha256 is not None or calibration.model_sha256 is None:
        return weights_mismatch(calibration, model.sha256)
    if model.name != calibration.model:
        return f"the calibration is for the weights of {calibration.model}, and {model.name} has no checksum to compare"
    return None


def protocol_mismatch(calibration: Predictor, task: ElasticTask) -> str | None:
    """Why a calibration does not hold for this task, if it does not."""
    if calibration.protocol.algorithm_version < task.moduli_unchanged_since:
        return "the calibration is for moduli as an earlier release computed them; run `calibrate` again"
    changed = [name for name, value in task if name != "max_steps" and getattr(calibration.protocol, name) != value]
    return f"the calibration is for another protocol: {', '.join(sorted(changed))} differs" if changed else None


def assess(calibration: Calibration, crystals: Sequence[PredictedCrystal]) -> list[Assessment]:
    """Each crystal's corrected moduli, their 90% intervals, and whether those are expected to hold."""
    if not crystals:
        return []
    found = apply_correction(calibration, _features(crystals, calibration.elements), moduli_of(crystals))
    known = set(calibration.elements) - set(calibration.rare_elements)
    assessments = []
    for index, crystal in enumerate(crystals):
        k, g = np.array([found.value[index], found.low[index], found.high[index]]).clip(min=0).T.tolist()
        calibrated = Calibrated(k_vrh=k[0], g_vrh=g[0], k_interval90=k[1:], g_interval90=g[1:])
        is_far = found.leverage[index] > calibration.leverage_limit or not known.issuperset(crystal.composition)
        assessments.append(
            Assessment(
                calibrated=calibrated if crystal.stable else None,
                leverage=found.leverage[index],
                uncertain=bool(is_far or not crystal.stable),
            )
        )
    return assessments
