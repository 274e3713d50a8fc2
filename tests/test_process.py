"""The Gaussian process and its intervals, on data whose truth is known."""

import gzip
import json

import numpy as np
import pytest

from aiida_lupine.correction import process
from aiida_lupine.correction.calibration import assess, calibrate, moduli_of, training_set
from aiida_lupine.correction.intervals import compress, expand
from aiida_lupine.correction.kernels import KERNELS, Inputs, Kernels
from aiida_lupine.readers.shipped import FOLDER
from aiida_lupine.records.calibration import PredictedCrystal, Predictor, Protocol
from aiida_lupine.reports.verify import verify
from aiida_lupine.workchains.elastic import elastic_task

PREDICTOR = Predictor(model="made up", model_sha256="0", protocol=Protocol.of(elastic_task()))
METALS = ["Ti", "V", "Cr", "Fe", "Co", "Ni", "Cu", "Zr", "Nb", "Mo", "Ag", "Hf", "Ta", "W", "Pt", "Au"]


def crystals(count, seed, signal=0.2):
    """The model's error follows its first feature. A fifth are oxides, with four times the noise."""
    random = np.random.default_rng(seed)
    raw, features = random.uniform(20, 300, (count, 2)), random.normal(size=(count, 3))
    is_oxide = random.random(count) < 0.2
    noise = np.where(is_oxide, 0.08, 0.02)[:, None] * random.standard_t(4, (count, 2))
    made = []
    for (k, g), own, oxide in zip(raw, features, is_oxide, strict=True):
        composition = dict.fromkeys([*random.choice(METALS, 3, replace=False), "O" if oxide else "Al"], 0.25)
        given = {"composition": composition, "scalars": list(compress(np.array([k, g]))), "features": list(own)}
        made.append(PredictedCrystal(k_vrh=k, g_vrh=g, stable=True, volume=15, **given))
    return made, expand(compress(raw) + signal * np.sin(2 * features[:, :1]) + noise), is_oxide


def scored(calibration, new, truth):
    """The error over the raw error, and whether each interval of K held."""
    found = [each.calibrated for each in assess(calibration, new)]
    low, high = np.transpose([each.k_interval90 for each in found])
    ratio = np.abs(moduli_of(found) - truth).mean() / np.abs(moduli_of(new) - truth).mean()
    return ratio, (low < truth[:, 0]) & (truth[:, 0] < high)


@pytest.mark.parametrize("anchors", [500, 150])
def test_it_learns_from_features_and_holds_in_each_chemistry(anchors, monkeypatch):
    monkeypatch.setattr(process, "MOST_ANCHORS", anchors)
    new, truth, is_oxide = crystals(2000, 1)
    ratio, held = scored(calibrate(training_set(*crystals(500, 0)[:2]), PREDICTOR), new, truth)
    assert ratio < 0.5
    assert (held[is_oxide].mean(), held[~is_oxide].mean()) == pytest.approx((0.9, 0.9), abs=0.06)


@pytest.mark.parametrize("count", [5, 20, 100])
def test_noise_alone_is_hardly_corrected(count):
    fits = [calibrate(training_set(*crystals(count, seed, 0)[:2]), PREDICTOR) for seed in range(5)]
    ratios, held = zip(*(scored(fit, *crystals(300, 99, 0)[:2]) for fit in fits), strict=True)
    assert np.mean(ratios) < 1.15
    assert np.mean(held) > 0.8


def test_an_evaluator_without_features_still_gets_intervals_that_hold():
    new, truth, _ = crystals(1000, 1)
    plain = [each.model_copy(update={"features": None}) for each in new]
    assert scored(calibrate(training_set(*crystals(200, 0)[:2]), PREDICTOR), plain, truth)[1].mean() > 0.84


def test_held_out_values_are_those_of_the_textbook_process_without_the_group():
    random = np.random.default_rng(0)
    inputs, targets = Inputs(*random.random((3, 30, 4))), random.normal(size=30)
    variances, trust = process.Variances(random.random(len(KERNELS)), 0.1), random.uniform(0.5, 1, 30)
    found = process.Process(inputs, process.Anchors(inputs), targets, variances, trust).held_out(
        np.split(np.arange(30), 10)
    )
    matrix = np.tensordot(variances.weights, Kernels(inputs).to_anchors(inputs), 1)
    gain = np.linalg.solve(matrix[3:, 3:] + np.diag(0.1 / trust[3:]), matrix[3:, :3]).T
    assert found.mean[:3] == pytest.approx(gain @ targets[3:], abs=1e-3)
    assert found.variance[:3] == pytest.approx(np.diag(matrix[:3, :3] - gain @ matrix[3:, :3]), abs=1e-3)


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_a_shipped_calibration_is_what_todays_code_fits(path):
    assert verify(json.loads(gzip.decompress(path.read_bytes()))) == []
