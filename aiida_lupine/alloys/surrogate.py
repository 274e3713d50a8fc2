"""The fitted screen: from a composition to its drive and sigma."""

from os import PathLike
from pathlib import Path
from typing import Self, TypedDict

import numpy as np

from aiida_lupine.alloys.compositions import as_mapping, formula
from aiida_lupine.alloys.drive import check_temperature, drive_of, ideal_entropy
from aiida_lupine.alloys.expansion import Expansion
from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import leverage_sigma, quadratic_form, root_mean_square
from aiida_lupine.errors import InputError
from aiida_lupine.records.alloys import CheckedCell, Checks, Corner, RelaxationTable, Score, SigmaScale, System, Terms
from aiida_lupine.records.base import Record

_ROUNDING = 1e-6
_CORNER_TOLERANCE = 0.1
_ROWS_AT_ONCE = 1024  # Keeps the monomials in the processor's cache.


class ScoreColumns(TypedDict):
    """The numbers of `Score` and of its `Terms`, as arrays."""

    drive: Floats
    sigma: Floats
    conservative: Floats
    leverage: Floats
    uncertain: np.ndarray
    survives: np.ndarray
    expansion: Floats
    expansion_mixing: Floats
    relaxation: Floats
    entropy: Floats
    hull: Floats
    sigma_expansion: Floats
    sigma_relaxation: Floats


class Surrogate(Record):
    """A fitted screen. Energies are meV/atom, measured from the elements' ground states."""

    system: System
    hull: Hull
    expansion: Expansion
    relaxation: RelaxationModel
    sigma: SigmaScale

    @property
    def elements(self) -> list[str]:
        return self.system.elements

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Load what `write` saved. This needs no profile, and runs no code from the file.

        Args:
            path: The JSON file.
        """
        return cls.model_validate_json(Path(path).read_bytes())

    def write(self, path: str | PathLike[str]) -> None:
        """Save the screen as JSON.

        Args:
            path: The file, which is replaced if it exists.
        """
        Path(path).write_text(self.model_dump_json(), encoding="utf-8")

    def score(self, x: Floats, temperature: float = 0.0) -> ScoreColumns:
        """Arrays of `drive`, `sigma` and every term (meV/atom), by name.

        Args:
            x: A row of atomic fractions for each composition, in the order of `elements`.
            temperature: K
        """
        x = np.atleast_2d(np.asarray(x, dtype=float))
        if x.shape[1] != len(self.elements) or not (x >= 0).all() or not np.allclose(x.sum(axis=1), 1, atol=1e-6):
            raise InputError(
                f"each composition must be {len(self.elements)} fractions, none negative, that add up to 1"
            )
        check_temperature(temperature)
        drive, mixing, relaxation, hull, leverage, entropy, floor = np.empty((7, len(x)))
        for start in range(0, len(x), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            terms = monomials(x[rows])
            mixing[rows] = terms @ self.expansion.energy
            leverage[rows] = quadratic_form(terms, self.expansion.leverage)
            if self.expansion.unsupported is not None:
                variance = quadratic_form(terms, self.expansion.unsupported)
                leverage[rows] += variance * self.sigma.ordinary_leverage / self.sigma.spread**2
            relaxation[rows] = self.relaxation.predict(x[rows], terms)
            floor[rows] = self.relaxation.sigma(x[rows])
            hull[rows] = self.hull.energy(x[rows])
            entropy[rows] = temperature * ideal_entropy(x[rows])
            enthalpy = x[rows] @ self.relaxation.anchors + mixing[rows] - relaxation[rows]
            drive[rows] = drive_of(self.system, x[rows], enthalpy, hull[rows], temperature)
        sigma_expansion = leverage_sigma(leverage, self.sigma.spread, self.sigma.ordinary_leverage)
        sigma = np.hypot(sigma_expansion, floor)
        return ScoreColumns(
            drive=drive,
            sigma=sigma,
            conservative=drive + sigma,
            leverage=leverage,
            uncertain=(np.abs(drive) <= sigma) & (leverage > self.sigma.ordinary_leverage),
            survives=drive + sigma < -_ROUNDING,
            expansion=x @ (self.relaxation.anchors + self.system.lattice_gaps) + mixing,
            expansion_mixing=mixing,
            relaxation=relaxation,
            entropy=entropy,
            hull=hull,
            sigma_expansion=sigma_expansion,
            sigma_relaxation=floor,
        )

    def rows(self, x: Floats, temperature: float) -> list[Score]:
        """The same by composition, with the hull's phases."""
        columns = self.score(x, temperature)
        rows = []
        for index, fractions in enumerate(x):
            values = {name: np.asarray(column)[index].item() for name, column in columns.items()}
            composition = as_mapping(fractions, self.elements)
            terms = Terms(**values, hull_phases=self.hull.phases_at(fractions)[1])
            rows.append(Score(**values, formula=formula(composition), composition=composition, terms=terms))
        return rows

    def corners(self) -> list[Corner]:
        """Each pure element's score, against what it must be."""
        scores = self.rows(np.eye(len(self.elements)), 0.0)
        return [
            Corner.of(
                score,
                expected=gap,
                error=score.drive - gap,
                expansion_error=error,
                holds=bool(abs(score.drive - gap - error) < _CORNER_TOLERANCE),
                false_positive=score.drive < -_CORNER_TOLERANCE,
            )
            for score, gap, error in zip(scores, self.system.lattice_gaps, self.expansion.corner_errors, strict=True)
        ]

    def check(self, cells: RelaxationTable) -> Checks:
        """The screen at 0 K against relaxed cells."""
        x = cells.compositions
        scores = self.score(x)
        relaxed = drive_of(self.system, x, cells.enthalpies, scores["hull"], 0.0)
        errors = scores["drive"] - relaxed
        rows = [
            CheckedCell(
                formula=formula(as_mapping(x[index], self.elements)),
                drive=scores["drive"][index],
                sigma=scores["sigma"][index],
                leverage=scores["leverage"][index],
                relaxed_drive=relaxed[index],
                left_lattice=bool(cells.left_lattice[index]),
            )
            for index in range(len(x))
        ]
        return Checks(
            n_checks=len(x),
            rmse=root_mean_square(errors),
            bias=errors.mean(),
            within_one_sigma=(np.abs(errors) <= scores["sigma"]).mean(),
            within_two_sigma=(np.abs(errors) <= 2 * scores["sigma"]).mean(),
            n_left_lattice=int(cells.left_lattice.sum()),
            rows=rows,
        )
