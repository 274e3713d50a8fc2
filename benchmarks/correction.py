"""Fitting and applying the correction, on made-up crystals with 128 features. The peer is the time that is allowed."""

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.correction.calibration import assess, calibrate, training_crystals
from aiida_lupine.correction.intervals import compress, expand
from aiida_lupine.records.calibration import Predictor, Protocol, TrainingSet
from aiida_lupine.workchains.elastic import elastic_task
from benchmarks.common import cpu_seconds, peak_gigabytes, row

FITS, APPLIED = 11, 1_000  # Ten folds and the final fit.
PREDICTOR = Predictor(model="made up", model_sha256="0", protocol=Protocol.of(elastic_task()))
random = np.random.default_rng(0)


def made_up(count):
    raw, features = random.uniform(20, 300, (count, 2)), random.normal(size=(count, 128))
    offsets = 0.1 * np.sin(features[:, :2]) + 0.03 * random.standard_t(4, (count, 2))
    return TrainingSet(
        compositions=[dict.fromkeys(random.choice(chemical_symbols[3:84], 3, False).tolist(), 1 / 3) for _ in raw],
        scalars=np.hstack([compress(raw), random.normal(size=(count, 8))]),
        features=features,
        raw=raw,
        reference=expand(compress(raw) + offsets),
    )


for count, allowed in ((1_000, 60), (20_000, 600)):
    seconds, calibration = cpu_seconds(calibrate, made_up(count), PREDICTOR)
    notes = f"{FITS} times one fit of {seconds:.1f} s; peak {peak_gigabytes():.2f} GB"
    row(f"Fitting the correction to {count} crystals", "the target", allowed, FITS * seconds, notes=notes)
    new = training_crystals(made_up(APPLIED))
    one, many = (cpu_seconds(assess, calibration, part)[0] for part in (new[:1], new))
    notes = f"per crystal, in a call for {APPLIED}; a call for one takes {one:.1f} s"
    row(f"Applying a correction from {count} crystals", "the target", 5, 1e3 * many / APPLIED, "ms", notes)
