"""The rows of listings across runs."""

from aiida_lupine.records.base import Record


class CaseRow(Record):
    """An elastic case (GPa). The three constants are null unless the crystal is cubic."""

    formula: str
    model: str
    supercell: int
    n_atoms: int
    k_vrh: float
    g_vrh: float
    c11: float | None
    c12: float | None
    c44: float | None
    uuid: str


class DftRow(Record):
    """A crystal's moduli by DFT (GPa)."""

    formula: str
    n_atoms: int
    k_vrh: float
    g_vrh: float
    stable: bool
    magnetic_state: str
    n_scf: int
    uuid: str


class ArmRow(Record):
    element: str
    arm: str
    model: str
    c11: float
    c12: float
    c44: float
    mae: float
    mae_r2scan: float
    workflow: str


class AlloyRow(Record):
    """A screen's candidate (meV/atom, K)."""

    formula: str
    drive: float
    sigma: float
    conservative: float
    survives: bool
    single_phase_from: float | None
    lattice: str | None
    relaxed_drive: float | None
    temperature: float
    model: str
    workflow: str


class SupersededRow(Record):
    kind: str
    uuid: str
    fit: str
    superseded_by: str
    because: str
