"""From the outputs of pw.x to the result of a DFT case."""

import numpy as np
from aiida import orm

from aiida_lupine.graph.cases import SCF_LABEL
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.dft import ScfResult


def _gap(bands: orm.BandsData, fermi_energy: float) -> float:
    """eV. No band of either spin may cross the Fermi level."""
    energies = bands.get_bands()
    is_filled = energies <= fermi_energy
    if is_filled.all() or np.ptp(is_filled.sum(axis=-1), axis=-1).any():
        return 0.0
    return float(energies[~is_filled].min() - energies[is_filled].max())


@calcfunction(revision=1)
def read_espresso(
    key: orm.Str, cores: orm.Int, summary: orm.Dict, trajectory: orm.TrajectoryData, bands: orm.BandsData
) -> orm.Dict:
    """`key` is the case's. pw.x gives the stress the sign of a pressure."""
    forces = trajectory.get_array("forces")[-1]
    result = ScfResult(
        key=key.value,
        functional=summary["dft_exchange_correlation"],
        energy=summary["energy"],
        forces=forces.tolist(),
        stress=(-trajectory.get_array("stress")[-1]).tolist(),
        gap=_gap(bands, summary["fermi_energy"]) if summary["occupations"] == "smearing" else 0.0,
        moment=summary.get("total_magnetization", 0.0) / len(forces),
        absolute_moment=summary.get("absolute_magnetization", 0.0) / len(forces),
        core_seconds=cores.value * summary["wall_time_seconds"],
    )
    return as_node(result, SCF_LABEL + key.value)
