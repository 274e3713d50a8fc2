"""The benchmark's deployable arm: C11, C12 and C44 (GPa), corrected with no reference value of the crystal itself.

A Gaussian process corrects each of the bulk modulus, (C11 - C12) / 2 and C44. Nothing is chosen among candidates, so
the result is a continuous function of the predictions.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.intervals import compress, expand
from aiida_lupine.correction.kernels import Inputs
from aiida_lupine.correction.periodic_table import period_and_group
from aiida_lupine.correction.process import Anchors, Process, most_likely_variances
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.records.benchmark import DeployedCorrection, DescribedCrystals
from aiida_lupine.records.cases import ElasticResult

_TO_MODES = np.array([[1 / 3, 2 / 3, 0], [1 / 2, -1 / 2, 0], [0, 0, 1]]).T
_TO_CONSTANTS = np.linalg.inv(_TO_MODES)
_ONE_SIGMA = 0.6827
_PRIOR_ELEMENTS = 5  # The elements' scale of sigma is drawn towards that of all crystals, as by this many elements.
_LEAST_SIGMA = 0.01  # GPa


class CubicCrystal(NamedTuple):
    """An imported prediction has neither descriptors nor features."""

    species: Sequence[str]
    predicted: Floats
    """C11, C12 and C44."""
    descriptors: Floats = np.empty(0)
    features: Floats = np.empty(0)


def _descriptors(result: ElasticResult) -> list[float]:
    tensors = np.array([result.elastic_tensor, result.small_strain_tensor or result.elastic_tensor])
    c44, c44_small_strain = (compress(cubic_constants(tensor))[2] for tensor in tensors)
    nonlinearity = np.log((result.nonlinearity or 0) + 1e-3)
    return [np.log(result.relaxed.volume_per_atom), 5 * (c44_small_strain - c44), nonlinearity]


def describe(results: Mapping[str, ElasticResult]) -> DescribedCrystals:
    """From the cases, by formula. Features count only if all have them."""
    cases = list(results.values())
    has_features = all(each.features for each in cases)
    return DescribedCrystals(
        names=list(results),
        species=[[chemical_symbols[number] for number in each.relaxed.numbers] for each in cases],
        constants=np.array([cubic_constants(np.array(each.elastic_tensor)) for each in cases]),
        descriptors=np.array(list(map(_descriptors, cases))),
        features=np.array([each.features if has_features else [] for each in cases]),
    )


def crystals_of(table: DescribedCrystals) -> dict[str, CubicCrystal]:
    crystals = map(CubicCrystal, table.species, table.constants, table.descriptors, table.features)
    return dict(zip(table.names, crystals, strict=True))


def _is_element(crystals: Sequence[CubicCrystal]) -> np.ndarray:
    return np.array([len(set(each.species)) == 1 for each in crystals])


def _modes(crystals: Sequence[CubicCrystal]) -> Floats:
    return compress(np.array([each.predicted for each in crystals]) @ _TO_MODES)


def _features(crystal: CubicCrystal) -> Floats:
    """The mean place in the periodic table stands in where the model shows none."""
    return crystal.features if crystal.features.size else np.mean(list(map(period_and_group, crystal.species)), axis=0)


def _inputs(crystals: Sequence[CubicCrystal]) -> Inputs:
    return Inputs(
        scalars=np.column_stack([_modes(crystals), [each.descriptors for each in crystals]]),
        # The corrected element is in no training crystal, so all that its composition tells is that it is pure.
        fractions=_is_element(crystals)[:, None].astype(float),
        features=np.array(list(map(_features, crystals))),
    )


def _in_gpa(centres: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The constants and their sigmas, from the compressed modes and their variances."""
    sigmas = np.sqrt(variances)
    widths = (expand(centres + sigmas) - expand(centres - sigmas)) / 2
    return expand(centres) @ _TO_CONSTANTS, np.sqrt(np.square(widths) @ np.square(_TO_CONSTANTS))


def _strength(shifts: Floats, offsets: Floats, weights: Floats) -> float:
    """The share of the correction that holds for elements, from the `shifts` that each got while it was held out.

    What compounds teach need not carry over. Before the data, any share from 0 to 1 is as likely as another.
    """
    prior_mean, prior_weight = 1 / 2, 12
    agreement, size = np.sum(weights * shifts * offsets), np.sum(weights * shifts**2)
    return float(np.clip((agreement + prior_weight * prior_mean) / (size + prior_weight), 0, 1))


def _sigma_scale(scores: Floats, is_element: np.ndarray) -> float:
    """From the held-out errors in sigmas. A model may know the elements better than it knows compounds."""
    own, pooled = np.quantile(scores[is_element], _ONE_SIGMA), np.quantile(scores, _ONE_SIGMA)
    return float(np.average([own, pooled], weights=[is_element.sum(), _PRIOR_ELEMENTS]))


def correct_cubic(training: Sequence[CubicCrystal], reference: Floats, crystal: CubicCrystal) -> DeployedCorrection:
    """Correct `crystal`. `reference` has a row for each `training` crystal, of which at least two are elements."""
    inputs, modes = _inputs(training), _modes(training)
    anchors, singly = Anchors(inputs), list(np.arange(len(training))[:, None])
    offsets, is_element = compress(reference @ _TO_MODES) - modes, _is_element(training)
    processes = [Process(inputs, anchors, each, most_likely_variances(anchors.matrices, each)) for each in offsets.T]
    noises = np.array([process.variances.noise for process in processes])

    shifts, variances = np.transpose([process.held_out(singly) for process in processes], (1, 2, 0))
    weights = np.transpose([process.trust for process in processes]) / (variances + noises)
    strength = _strength(shifts[is_element], offsets[is_element], weights[is_element])
    held_out, sigmas = _in_gpa(modes + strength * shifts, variances + noises)
    scale = _sigma_scale(np.abs(held_out - reference) / sigmas, is_element)

    given = _inputs([crystal])
    shifts, variances = np.transpose([process.predict(given) for process in processes], (1, 2, 0))
    constants, sigmas = _in_gpa(_modes([crystal]) + strength * shifts, variances + noises)
    return DeployedCorrection(
        operator="gaussian process",
        constants=constants[0].tolist(),
        sigma=np.hypot(scale * sigmas[0], _LEAST_SIGMA).tolist(),
        leverage=(variances / noises).mean(),
    )
