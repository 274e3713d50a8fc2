"""The benchmark's arms."""

from typing import NamedTuple

RAW = "raw-1x1x1"
CORRECTED = "corrected-1x1x1"
SUPERCELL = "ref-3x3x3"
ENSEMBLE = "ensemble-1x1x1"
SCALAR_BULK = "scalar-bulk-1x1x1"
SCALAR_BULK_SUPERCELL = "scalar-bulk-3x3x3"
SHIFT_ONLY = "shift-only-1x1x1"
DEPLOYABLE = "deployable-1x1x1"


class Arm(NamedTuple):
    letter: str
    """The preprint's name for it; empty for the further arms."""
    prediction: str
    computed_as: str
    """The arm whose calculations, and so whose cost, it has."""
    uses_held_out_reference: bool


ARMS = {
    RAW: Arm("A", "one model, conventional cell", RAW, False),
    CORRECTED: Arm("B", "A, less its bias on the other metals (PCA), plus the shift", RAW, True),
    SUPERCELL: Arm("C", "one model, 3x3x3 supercell", SUPERCELL, False),
    ENSEMBLE: Arm("D", "mean of the models", ENSEMBLE, False),
    SCALAR_BULK: Arm("E", "A plus the shift, scaled to fit the other metals", RAW, True),
    SCALAR_BULK_SUPERCELL: Arm("", "E, on the supercell", SUPERCELL, True),
    SHIFT_ONLY: Arm("", "A plus the shift, with no fit", RAW, True),
    DEPLOYABLE: Arm("", "A, corrected as learnt from other crystals", RAW, False),
}

# As (costlier arm, cheaper arm). The preprint's file names a saving `cheap_vs_costly`, and an overhead `costly_vs_raw`.
COST_RATIOS = {
    "corrected_vs_ref": (SUPERCELL, CORRECTED),
    "corrected_vs_ensemble": (ENSEMBLE, CORRECTED),
    "scalar_bulk_vs_ref": (SUPERCELL, SCALAR_BULK),
    "scalar_bulk_vs_ensemble": (ENSEMBLE, SCALAR_BULK),
    "ref_vs_raw": (SUPERCELL, RAW),
    "ensemble_vs_raw": (ENSEMBLE, RAW),
}
