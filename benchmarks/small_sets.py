"""Calibrations from a few of the shipped crystals, drawn at random, scored on the rest. The argument is a model."""

import sys

import numpy as np

from aiida_lupine.correction.calibration import assess, calibrate, training_crystals, training_set
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.readers.shipped import shipped_calibration
from aiida_lupine.records.calibration import Predictor
from benchmarks.common import NEQUIX

whole = shipped_calibration(resolve_model(sys.argv[1] if sys.argv[1:] else NEQUIX)).calibration
crystals, random = training_crystals(whole), np.random.default_rng(0)
for count, draws in ((5, 30), (10, 30), (30, 30), (100, 10)):
    ratios, covered = [], []
    for _ in range(draws):
        seen, rest = np.split(random.permutation(len(crystals)), [count])
        fitted = calibrate(training_set([crystals[n] for n in seen], whole.reference[seen]), Predictor.of(whole))
        found = [each.calibrated for each in assess(fitted, [crystals[n] for n in rest])]
        errors = np.abs([[each.k_vrh, each.g_vrh] for each in found] - whole.reference[rest])
        ratios.append(errors.mean() / np.abs(whole.raw[rest] - whole.reference[rest]).mean())
        low, high = np.moveaxis([[each.k_interval90, each.g_interval90] for each in found], 2, 0)
        covered.append(((low <= whole.reference[rest]) & (whole.reference[rest] <= high)).mean())
    print(f"| {count} | {draws} | {max(ratios):.2f} | {np.mean(covered):.0%} ({min(covered):.0%}) |", flush=True)
