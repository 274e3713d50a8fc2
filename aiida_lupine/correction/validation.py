"""How well corrections did on crystals that they had not seen. Moduli are GPa."""

from collections.abc import Mapping, Sequence

import numpy as np

from aiida_lupine.correction.calibration import assess, moduli_of
from aiida_lupine.records.calibration import (
    Accuracies,
    Accuracy,
    BulkAndShear,
    Calibration,
    Fold,
    PredictedCrystal,
    ReferenceCrystal,
    Validation,
    ValidationRow,
)


def usable(crystals: Mapping[str, PredictedCrystal], fold: Fold) -> list[tuple[PredictedCrystal, ReferenceCrystal]]:
    """The fold's stable predictions, each with its reference."""
    labels = [label for label in sorted(fold.crystals) if label in crystals and crystals[label].stable]
    return [(crystals[label], fold.crystals[label]) for label in labels]


def accuracies(rows: Sequence[ValidationRow]) -> Accuracies:
    truth = moduli_of([row.reference for row in rows])
    raw_errors = np.abs(moduli_of([row.raw for row in rows]) - truth)
    errors = np.abs(moduli_of([row.calibrated for row in rows]) - truth)
    low, high = np.transpose([[row.calibrated.k_interval90, row.calibrated.g_interval90] for row in rows], (2, 0, 1))
    covered = (low <= truth) & (truth <= high)
    bulk, shear = (
        Accuracy(
            mae_raw=raw_errors[:, column].mean(),
            mae_calibrated=errors[:, column].mean(),
            coverage90=covered[:, column].mean(),
            median_width90=np.median((high - low)[:, column]),
        )
        for column in range(2)
    )
    return Accuracies(k_vrh=bulk, g_vrh=shear)


def validate(
    crystals: Mapping[str, PredictedCrystal], folds: Mapping[str, Fold], fits: Mapping[str, Calibration]
) -> Validation:
    """Score each fold with the fit of the same name."""
    rows = []
    for name, fold in sorted(folds.items()):
        pairs = usable(crystals, fold)
        for (crystal, reference), found in zip(pairs, assess(fits[name], [each for each, _ in pairs]), strict=True):
            moduli = {"raw": BulkAndShear.of(crystal), "reference": BulkAndShear.of(reference)}
            rows.append(ValidationRow.of(reference, found, fold=name, volume=crystal.volume, **moduli))
    accuracy = accuracies(rows)
    bulk, shear = accuracy.k_vrh, accuracy.g_vrh
    return Validation(
        n_scored=len(rows),
        n_unstable=len(crystals) - len(rows),
        n_uncertain=sum(row.uncertain for row in rows),
        accuracy=accuracy,
        mae_reduction=1 - (bulk.mae_calibrated + shear.mae_calibrated) / (bulk.mae_raw + shear.mae_raw),
        operators={name: fit.operator for name, fit in fits.items()},
        rows=rows,
    )
