"""Screens of the SNAP data's relaxed DFT cells, whole and in part. Arguments: that table, and a model."""

import csv
import sys
import tempfile
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms
from ase.formula import Formula

from aiida_lupine import launch
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.workchains.scoring import score
from aiida_lupine.workchains.screen import ScreenWorkChain

SITES = np.array([site for site in np.ndindex(4, 4, 4) if site[0] % 2 == site[1] % 2 == site[2] % 2]) / 4
PARTS = {
    "all cells": lambda pair, share: True,
    "MoW between 37% and 63%": lambda pair, share: pair == "MoW" and 0.37 < share < 0.63,
    "MoTa with at most half Mo": lambda pair, share: pair == "MoTa" and share <= 0.5,
}

table, model = sys.argv[1:]
with Path(table).open(encoding="utf-8") as file:
    rows = [row for row in csv.DictReader(file) if row["state"] == "relax"]
load_profile(create=True)
for name, is_kept in PARTS.items():
    kept = [row for row in rows if is_kept(row["pair"], row["occupation"].count(row["pair"][:2]) / 16)]
    cells = [Atoms(list(Formula(row["occupation"])), scaled_positions=SITES, cell=[6.6] * 3, pbc=True) for row in kept]
    for cell, row in zip(cells, kept, strict=True):
        cell.info["energy"] = float(row["energy_eV"])
    with tempfile.TemporaryDirectory() as folder:
        ase.io.write(labels := Path(folder, "labels.extxyz"), cells)
        overrides = {"system": {"cutoffs": [5.0]}, "stability": {"dft_reference": False}, "ladder": {"candidates": 0}}
        builder = ScreenWorkChain.get_builder_from_protocol(
            model=model, labels=labels, relaxed_labels=True, protocol="quick", overrides=overrides
        )
    screen = launch.run(builder)
    print(
        f"{name}: {len(cells)} cells, RMSE {workflow_record(screen).label_checks.rmse:.1f} meV/atom on those held out"
    )
    pairs = sorted({row["pair"] for row in kept})
    for pair, scored in zip(pairs, score(screen, pairs)["rows"], strict=True):
        own = [row for row in rows if row["pair"] == pair]
        shares = [row["occupation"].count(pair[:2]) / 16 for row in own]
        curve = np.polynomial.Polynomial.fit(shares, [1e3 * float(row["energy_eV"]) / 16 for row in own], 4)
        through = curve(0.5) - (curve(0) + curve(1)) / 2
        print(f"  {pair}: {scored['drive']:.0f} +- {scored['sigma']:.0f}; a curve through all its cells {through:.0f}")
