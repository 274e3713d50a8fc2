"""The correction of a crystal's bulk and shear moduli (GPa): a Gaussian process on how the model sees the crystal."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.arrays import Floats, Ints, fractions_of
from aiida_lupine.correction.chemistry import chemistry_of, system_of
from aiida_lupine.correction.intervals import compress, corrected_moduli, fit_scales, with_intervals
from aiida_lupine.correction.kernels import KERNELS, Inputs
from aiida_lupine.correction.linear import apply_linear
from aiida_lupine.correction.process import Anchors, Estimate, Process, Variances, most_likely_variances
from aiida_lupine.correction.statistics import conformal_quantile
from aiida_lupine.records.base import Composition
from aiida_lupine.records.calibration import (
    AnyCalibration,
    Assessment,
    BulkAndShear,
    Calibrated,
    Calibration,
    LinearCalibration,
    ModulusFit,
    PredictedCrystal,
    Predictor,
    TrainingSet,
)
from aiida_lupine.records.cases import ElasticValues

LEAST_CRYSTALS, LEAST_IN_A_FIT = 5, 3
_LOG_VOLUME = 7  # Its place among the scalars.
_KNOWN_FROM = 3  # crystals


def crystal_of(result: ElasticValues) -> PredictedCrystal:
    counts = Counter(chemical_symbols[number] for number in result.relaxed.numbers)
    composition = {element: count / result.n_atoms for element, count in counts.items()}
    volume = result.relaxed.volume_per_atom
    moduli = [result.k_voigt, result.k_reuss, result.k_vrh, result.g_voigt, result.g_reuss, result.g_vrh]
    scalars = [
        *compress(np.array([*moduli, result.lowest_eigenvalue])),
        np.log(volume),
        np.log((result.nonlinearity or 0) + 1e-3),
        result.energy / result.n_atoms,
    ]
    return PredictedCrystal.of(result, volume=volume, composition=composition, scalars=np.round(scalars, 6).tolist())


def moduli_of(crystals: Sequence[BulkAndShear]) -> Floats:
    return np.array([[crystal.k_vrh, crystal.g_vrh] for crystal in crystals])


def _systems(compositions: Sequence[Composition]) -> list[Ints]:
    """The rows of each chemical system. A polymorph would give its neighbour's answer away."""
    rows = defaultdict(list)
    for row, composition in enumerate(compositions):
        rows[system_of(composition)].append(row)
    return list(map(np.array, rows.values()))


def training_set(crystals: Sequence[PredictedCrystal], reference: Floats) -> TrainingSet:
    """Stable crystals, with their reference K and G. Features count only if all have them."""
    has_features = all(each.features for each in crystals)
    return TrainingSet(
        compositions=[each.composition for each in crystals],
        scalars=np.array([each.scalars for each in crystals]),
        features=np.array([each.features if has_features else [] for each in crystals]),
        raw=moduli_of(crystals),
        reference=reference,
    )


def training_crystals(training: TrainingSet) -> list[PredictedCrystal]:
    """The predictions that `training_set` was given."""
    parts = zip(training.compositions, training.scalars.tolist(), training.features.tolist(), training.raw, strict=True)
    return [
        PredictedCrystal(
            k_vrh=bulk,
            g_vrh=shear,
            stable=True,
            volume=np.exp(scalars[_LOG_VOLUME]),
            composition=composition,
            scalars=scalars,
            features=features or None,
        )
        for composition, scalars, features, (bulk, shear) in parts
    ]


def _problem(training: TrainingSet) -> tuple[Inputs, Floats]:
    """What the processes are given, and the offsets of K and of G that they learn."""
    inputs = Inputs(training.scalars, fractions_of(training.compositions, chemical_symbols), training.features)
    return inputs, (compress(training.reference) - compress(training.raw)).T


def _strength(held_out: Floats, offsets: Floats, trust: Floats) -> float:
    """The share of the correction, from 0 to 1, that did best on crystals that it had not seen."""
    return float(np.clip((trust * held_out) @ offsets / ((trust * held_out) @ held_out + 1e-12), 0, 1))


def _corrected(raw: Floats, fits: Sequence[ModulusFit], found: Sequence[Estimate]) -> tuple[Floats, Floats, Floats]:
    """The corrected K and G, the sigmas of their compression, and the leverage."""
    means, variances = np.transpose(found, (1, 2, 0))
    noises = np.array([fit.noise for fit in fits])
    moduli = corrected_moduli(raw, means * [fit.strength for fit in fits])
    return moduli, np.sqrt(variances + noises), (variances / noises).mean(axis=1)


def calibrate(training: TrainingSet, predictor: Predictor) -> Calibration:
    """Every choice is made from these crystals alone."""
    (inputs, offsets), systems = _problem(training), _systems(training.compositions)
    anchors = Anchors(inputs)
    fits, held_out, trust = [], [], []
    for targets in offsets:
        variances = most_likely_variances(anchors.matrices, targets[anchors.rows])
        process = Process(inputs, anchors, targets, variances)
        held_out.append(process.held_out(systems))
        trust.append(process.trust)
        weights = dict(zip(KERNELS, variances.weights.tolist(), strict=True))
        strength = _strength(held_out[-1].mean, targets, process.trust)
        fits.append(ModulusFit(kernel_weights=weights, noise=variances.noise, strength=strength))
    moduli, sigmas, leverage = _corrected(training.raw, fits, held_out)
    chemistries = list(map(chemistry_of, training.compositions))
    counts = Counter(element for composition in training.compositions for element in composition)
    return Calibration.of(
        predictor,
        training,
        fits=fits,
        trust=np.transpose(trust),
        scales=fit_scales(training.raw, moduli, sigmas, training.reference, chemistries),
        leverage_limit=conformal_quantile(leverage, 0.98),
        elements=sorted(counts),
        rare_elements=sorted(element for element, count in counts.items() if count < _KNOWN_FROM),
        n_crystals=len(training.raw),
    )


def _apply(calibration: Calibration, crystals: Sequence[PredictedCrystal]) -> tuple[list[Calibrated], Floats]:
    if calibration.features.size and not all(each.features for each in crystals):
        # Another evaluator of the same weights may not show them.
        calibration = calibrate(
            TrainingSet.of(calibration, features=calibration.features[:, :0]), Predictor.of(calibration)
        )
    width = calibration.features.shape[1]
    compositions = [each.composition for each in crystals]
    features = np.array([(each.features or [])[:width] for each in crystals])
    given = Inputs(
        np.array([each.scalars for each in crystals]), fractions_of(compositions, chemical_symbols), features
    )
    inputs, offsets = _problem(calibration)
    anchors, found = Anchors(inputs), []
    for fit, targets, trust in zip(calibration.fits, offsets, calibration.trust.T, strict=True):
        variances = Variances(np.array([fit.kernel_weights[name] for name in KERNELS]), fit.noise)
        found.append(Process(inputs, anchors, targets, variances, trust).predict(given))
    raw = moduli_of(crystals)
    moduli, sigmas, leverage = _corrected(raw, calibration.fits, found)
    return with_intervals(calibration.scales, raw, moduli, sigmas, list(map(chemistry_of, compositions))), leverage


def assess(calibration: AnyCalibration, crystals: Sequence[PredictedCrystal]) -> list[Assessment]:
    """Each crystal's corrected moduli, their 90% intervals, and whether those are expected to hold."""
    if not crystals:
        return []
    if isinstance(calibration, LinearCalibration):
        found, leverages = apply_linear(calibration, crystals)
    else:
        found, leverages = _apply(calibration, crystals)
    known = set(calibration.elements) - set(calibration.rare_elements)
    assessments = []
    for crystal, calibrated, leverage in zip(crystals, found, leverages, strict=True):
        is_far = leverage > calibration.leverage_limit or not known.issuperset(crystal.composition)
        assessments.append(
            Assessment(
                calibrated=calibrated if crystal.stable else None,
                leverage=leverage,
                uncertain=bool(is_far or not crystal.stable),
            )
        )
    return assessments
