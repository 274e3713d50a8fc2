"""python docs/overview.py: draws the README's picture from the shipped calibration and a run of `phases`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from aiida.plugins import WorkflowFactory
from matplotlib.axes import Axes

from aiida_lupine import launch, profile
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.readers.shipped import shipped_calibration

MODEL = "nequix-oam-1"
BLUE, ORANGE = "#0072b2", "#e69f00"


def draw_moduli(axes: Axes) -> None:
    validation = shipped_calibration(resolve_model(MODEL)).validation
    rows, errors = validation.rows, validation.accuracy.g_vrh
    dft = [row.reference.g_vrh for row in rows]
    for values, colour, label in (
        ([row.raw.g_vrh for row in rows], ORANGE, f"raw: mean error {errors.mae_raw:.1f} GPa"),
        ([row.calibrated.g_vrh for row in rows], BLUE, f"corrected: {errors.mae_calibrated:.1f} GPa"),
    ):
        axes.scatter(dft, values, s=6, color=colour, alpha=0.6, linewidths=0, label=label)
    axes.axline((0, 0), slope=1, color="black", linewidth=0.6)
    axes.set(xlim=(0, 250), ylim=(0, 250), xlabel="Shear modulus by DFT (GPa)", ylabel=f"By {MODEL} (GPa)")
    axes.set_title("How far off is the model?")
    axes.legend(frameon=False, markerscale=2.5, loc="upper left")


def draw_phases(axes: Axes) -> None:
    compositions = [{"Nb": 100 - zirconium, "Zr": zirconium} for zirconium in range(2, 100, 2)]
    builder = WorkflowFactory("lupine.phases").get_builder_from_protocol(model=MODEL, compositions=compositions)
    alloys = [alloy for alloy in workflow_record(launch.run(builder)).alloys if alloy.single_phase]
    percent = [100 * alloy.composition["Zr"] for alloy in alloys]
    onset, melting = np.transpose([alloy.single_phase_ranges[-1] for alloy in alloys])
    # The interval is that of the coldest range, and near Zr there is an hcp one below the one that is drawn.
    low, high = np.transpose(
        [each.single_phase_interval90 if len(each.single_phase_ranges) == 1 else [np.nan] * 2 for each in alloys]
    )
    axes.fill_between(percent, onset, melting, color=BLUE, alpha=0.3, linewidth=0, label="one solid solution")
    axes.plot(percent, onset, color=BLUE)
    axes.plot(percent, low, ":", percent, high, ":", color=BLUE)
    axes.lines[-1].set_label("90% interval of its lower edge")
    axes.text(30, 350, "two phases", ha="center")
    axes.text(75, 2350, "melts", ha="center")
    axes.set(xlim=(0, 100), ylim=(0, 3400), xlabel="at.% Zr in Nb", ylabel="Temperature (K)")
    axes.set_title("Which alloy is single-phase?")
    axes.legend(frameon=False, loc="upper right")


profile.load_profile(create=True)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
draw_moduli(left)
draw_phases(right)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
