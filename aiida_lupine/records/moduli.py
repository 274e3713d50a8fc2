"""A solid solution's moduli (GPa), corrected to DFT. Its `modes` are K, C' = (C11 - C12) / 2 and C44."""

from aiida_lupine.records.base import Array, Cell, Interval, Record, Vector


class AlloyModuli(Record):
    """Hill averages. Where they have intervals, they are corrected to DFT at 0 K; otherwise they are the model's."""

    k_vrh: float | None = None
    """The bulk modulus (GPa)."""
    g_vrh: float | None = None
    """The shear modulus (GPa)."""
    youngs_modulus: float | None = None
    """Young's modulus (GPa)."""
    poisson_ratio: float | None = None
    """Poisson's ratio."""
    pugh_ratio: float | None = None
    """G / K"""
    k_interval90: Interval | None = None
    """The 90% interval of the bulk modulus (GPa)."""
    g_interval90: Interval | None = None
    """The 90% interval of the shear modulus (GPa)."""
    youngs_interval90: Interval | None = None
    """The 90% interval of Young's modulus (GPa)."""
    pugh_interval90: Interval | None = None
    """The 90% interval of G / K."""

    def cells(self) -> dict[str, Cell]:
        intervals = {
            "k": self.k_interval90,
            "g": self.g_interval90,
            "youngs": self.youngs_interval90,
            "pugh": self.pugh_interval90,
        }
        row = super().cells()
        for name, interval in intervals.items():
            if interval:
                row[f"{name}_interval90_low"], row[f"{name}_interval90_high"] = interval
        return row


class ElementErrors(Record):
    """The model against DFT, for the elements that have a target on one lattice."""

    shifts: dict[str, Vector]
    """DFT's modes minus the model's."""
    bias: Vector
    """The shift that is expected of any other metal, as a share of its bulk modulus."""
    spread: Vector
    """The error of that share."""


class ModuliSurrogate(Record):
    """The model's modes as polynomials of the composition."""

    elements: list[str]
    has_pairs: bool
    """Whether there are terms x_i x_j beside the linear ones."""
    coefficients: Array
    """A row for each term, and a column for each mode."""
    covariance: Array
    held_out_rmse: Vector
    """By leave-one-out."""
    ordinary_leverage: float
    n_cells: int
    errors: ElementErrors
