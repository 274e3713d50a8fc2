"""Models' errors (GPa) on the same reference crystals, and whether they differ by more than chance."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from ase.formula import Formula
from scipy.special import stdtr

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.calibration import moduli_of
from aiida_lupine.correction.chemistry import chemistry_of, system_of
from aiida_lupine.correction.consensus import has_answer
from aiida_lupine.correction.statistics import bootstrap_interval
from aiida_lupine.records.comparison import ChemistryScore, Errors, JudgedCrystal, PairedTest

LEAST_TO_TELL = 10  # crystals
_LEAST_SYSTEMS = 5
_SEED = 0


def system_in(formula: str) -> str:
    return system_of(Formula(formula).count())


def _charged_errors(rows: Sequence[JudgedCrystal], names: Sequence[str], kind: str) -> Floats:
    """By model, crystal and modulus. `kind` is `raw` or `best`.

    No answer costs as much as guessing the median, or as the worst answer of another model if that is more.
    """
    truth = moduli_of([row.reference for row in rows])
    errors = np.full((len(names), len(rows), 2), np.nan)
    for model, crystal in np.ndindex(errors.shape[:2]):
        if answer := getattr(rows[crystal].models[names[model]], kind):
            errors[model, crystal] = np.abs(moduli_of([answer])[0] - truth[crystal])
    charge = np.maximum(np.abs(truth - np.median(truth, axis=0)), np.nanmax(errors, axis=0))
    return np.where(np.isnan(errors), charge, errors)


def _p_value(differences: Floats) -> float:
    """Student's two-sided test that their mean is zero."""
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences)) + 1e-6  # Less than that is rounding.
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / standard_error))


def _holm(p_values: Floats) -> Floats:
    order = p_values.argsort(kind="stable")
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted[order.argsort()]


class Ranking:
    """Of the named models, on the reference crystals for which any of them gave a stable tensor."""

    def __init__(self, judged: Sequence[JudgedCrystal], names: Sequence[str]) -> None:
        self.names, self.rows = names, [row for row in judged if has_answer(row.models)]
        self._raw, self._best = (
            _charged_errors(self.rows, names, kind) if self.rows else np.zeros((len(names), 0, 2))
            for kind in ("raw", "best")
        )

    def errors(self, among: np.ndarray | slice = slice(None)) -> dict[str, Errors]:
        found = {}
        for name, raw, best in zip(self.names, self._raw[:, among], self._best[:, among], strict=True):
            columns = dict(zip(("k_mae", "g_mae", "k_mae_raw", "g_mae_raw"), (*best.T, *raw.T), strict=True))
            means = {key: each.mean() if len(each) else None for key, each in columns.items()}
            intervals = {
                f"{key}_interval95": bootstrap_interval(each, _SEED) if len(each) > 1 else None
                for key, each in columns.items()
            }
            found[name] = Errors.from_dict(means | intervals)
        return found

    def by_chemistry(self) -> list[ChemistryScore]:
        classes = np.array([chemistry_of(Formula(row.formula).count()) for row in self.rows])
        return [
            ChemistryScore(chemistry=name, n_crystals=int((classes == name).sum()), models=self.errors(classes == name))
            for name in sorted(set(classes.tolist()))
        ]

    def paired_tests(self) -> list[PairedTest]:
        """None, if the crystals are too few. Those of one chemical system err together, so they count as one."""
        systems, places = np.unique([system_in(row.formula) for row in self.rows], return_inverse=True)
        if len(self.rows) < LEAST_TO_TELL or len(systems) < _LEAST_SYSTEMS:
            return []
        errors = dict(zip(self.names, self._best.mean(axis=2), strict=True))
        pairs = {(first, second): errors[first] - errors[second] for first, second in combinations(self.names, 2)}
        p_values = _holm(np.array([_p_value(np.bincount(places, each).astype(float)) for each in pairs.values()]))
        return [
            PairedTest(
                first=first,
                second=second,
                difference=each.mean(),
                difference_interval95=bootstrap_interval(each, _SEED),
                p_value=p_value,
            )
            for ((first, second), each), p_value in zip(pairs.items(), p_values, strict=True)
        ]
