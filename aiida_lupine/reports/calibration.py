"""The figures and page of a calibration."""

from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from aiida_lupine.records.calibration import CalibrationFile
from aiida_lupine.reports import page
from aiida_lupine.reports.sentences import verdict_sentence


def _parity(key: str, name: str, axes: Axes, result: CalibrationFile) -> None:
    rows = result.validation.rows
    reference = [getattr(row.reference, key) for row in rows]
    page.diagonal(axes, [0, *reference])
    for kind, colour in (("raw", page.ORANGE), ("calibrated", page.BLUE)):
        predicted = [getattr(getattr(row, kind), key) for row in rows]
        axes.plot(reference, predicted, ".", color=colour, markersize=3, alpha=0.7, label=kind)
    axes.set(xlabel=f"Reference {name} modulus (GPa)", ylabel=f"Predicted {name} modulus (GPa)")
    page.legend_above(axes, markerscale=3)


def write(result: CalibrationFile, folder: Path) -> list[Path]:
    drawings = {f"parity_{name}": partial(_parity, key, name) for key, name in (("k_vrh", "bulk"), ("g_vrh", "shear"))}
    return page.write_page("calibration", result, folder, drawings, verdict=verdict_sentence(result))
