"""How well corrections did on crystals that they had not seen. Moduli are GPa."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from ase.formula import Formula

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.calibration import assess, moduli_of
from aiida_lupine.correction.chemistry import chemistry_of
from aiida_lupine.correction.intervals import poisson_ratio, youngs_modulus
from aiida_lupine.records.calibration import (
    INTERVALS,
    Accuracies,
    Accuracy,
    BulkAndShear,
    Calibration,
    ChemistryAccuracy,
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


def _derived(moduli: Floats) -> dict[str, Floats]:
    pugh = moduli[:, 1] / moduli[:, 0]
    values = (*moduli.T, youngs_modulus(moduli), pugh, np.array(list(map(poisson_ratio, pugh))))
    return dict(zip(INTERVALS, values, strict=True))


def accuracies(rows: Sequence[ValidationRow]) -> Accuracies:
    truth, raw = _derived(moduli_of([row.reference for row in rows])), _derived(moduli_of([row.raw for row in rows]))
    found = {}
    for name, interval in INTERVALS.items():
        if getattr(rows[0].calibrated, name) is not None:
            low, high = np.transpose([getattr(row.calibrated, interval) for row in rows])
            found[name] = Accuracy(
                mae_raw=np.abs(raw[name] - truth[name]).mean(),
                mae_calibrated=np.abs([getattr(row.calibrated, name) for row in rows] - truth[name]).mean(),
                coverage90=((low <= truth[name]) & (truth[name] <= high)).mean(),
                median_width90=np.median(high - low),
            )
    return Accuracies(**found)


def by_chemistry(rows: Sequence[ValidationRow]) -> dict[str, ChemistryAccuracy]:
    classes = defaultdict(list)
    for row in rows:
        classes[chemistry_of(Formula(row.formula).count())].append(row)
    return {name: ChemistryAccuracy.of(accuracies(each), n_crystals=len(each)) for name, each in classes.items()}


def on_own(rows: Sequence[ValidationRow]) -> ChemistryAccuracy | None:
    """Of the user's crystals, where there are others too."""
    own = [row for row in rows if row.own]
    return ChemistryAccuracy.of(accuracies(own), n_crystals=len(own)) if 0 < len(own) < len(rows) else None


def validate(
    crystals: Mapping[str, PredictedCrystal], folds: Mapping[str, Fold], fits: Mapping[str, Calibration]
) -> Validation:
    """Score each fold with the fit of the same name."""
    rows = []
    for name, fold in sorted(folds.items()):
        pairs = usable(crystals, fold)
        for (crystal, reference), found in zip(pairs, assess(fits[name], [each for each, _ in pairs]), strict=True):
            moduli = {"raw": BulkAndShear.of(crystal), "reference": BulkAndShear.of(reference)}
            rows.append(ValidationRow.of(reference, found, fold=name, **moduli))
    accuracy = accuracies(rows)
    bulk, shear = accuracy.k_vrh, accuracy.g_vrh
    validation = Validation(
        n_scored=len(rows),
        n_unstable=len(crystals) - len(rows),
        n_uncertain=sum(row.uncertain for row in rows),
        accuracy=accuracy,
        mae_reduction=1 - (bulk.mae_calibrated + shear.mae_calibrated) / (bulk.mae_raw + shear.mae_raw),
        operators={name: fit.operator for name, fit in fits.items()},
        rows=rows,
        by_chemistry=by_chemistry(rows),
    )
    return Validation.of(validation, own=own) if (own := on_own(rows)) else validation
