"""A user's own labels: mapping them to a lattice, what they support, and whose screen it is."""

import csv
import gzip
import io
import itertools
import json

import ase.build
import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.emt import EMT
from ase.formula import Formula
from scipy.spatial.transform import Rotation

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.own_labels import fit_labels
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.alloys.surrogate import Surrogate
from aiida_lupine.errors import InputError
from aiida_lupine.queries.workflows import audit_workflow
from aiida_lupine.readers.labels import Labels, parse_labels
from aiida_lupine.records.alloys import System


def as_text(cells):
    ase.io.write(buffer := io.StringIO(), cells, format="extxyz")
    return buffer.getvalue()


def mixing_of(labels, cutoffs):
    """A function from a composition to its fitted mixing energy and sigma."""
    elements, zeros = labels.elements, np.zeros(len(labels.elements))
    clusters = Clusters(elements, labels.lattice, cutoffs)
    training, held_out = labels.tables(clusters, seed=0)
    expansion = fit_labels(clusters, training, pin_corners=True, relaxed=True)
    surrogate = Surrogate(
        system=System.model_construct(elements=elements, lattice_gaps=zeros),
        hull=Hull.below(elements, np.eye(len(elements)), zeros),
        expansion=expansion,
        relaxation=RelaxationModel.anchors_only(zeros, zeros + 1),
        sigma=expansion.sigma_scale(held_out),
    )

    def at(*present):
        scores = surrogate.score(np.isin(elements, present) / len(present))
        return scores["drive"][0], scores["sigma"][0]

    return at


def emt_cell(symbols, random):
    cell = ase.build.bulk("Ag", a=4.0, cubic=True).repeat(2)
    cell.symbols = random.permutation(symbols)
    cell.info["energy"] = EMT().get_potential_energy(cell)
    return cell


def emt_binaries(pairs, counts=range(2, 31, 2)):
    random = np.random.default_rng(0)
    return [emt_cell([a] * count + [b] * (32 - count), random) for a, b in pairs for count in counts]


def snap_labels(shared, wanted=lambda row: True):
    with (shared / "data" / "snap_nbmotaw_binary_dft.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["state"] == "relax" and wanted(row)]
    sites = np.array([s for s in np.ndindex(4, 4, 4) if s[0] % 2 == s[1] % 2 == s[2] % 2]) / 4
    cells = [Atoms(list(Formula(row["occupation"])), scaled_positions=sites, cell=[6.6] * 3, pbc=True) for row in rows]
    return Labels("bcc", None, cells, np.array([1e3 * float(row["energy_eV"]) / 16 for row in rows]), [])


def test_sigma_covers_a_corner_that_is_far_outside_the_cells(shared):
    labels = snap_labels(shared, lambda row: row["pair"] == "MoTa" and row["occupation"].count("Mo") <= 8)
    energy, sigma = mixing_of(labels, [1.54, 1.39])("Mo", "Ta")
    assert abs(energy + 119) < 2 * sigma  # What the cells of every composition say.


@pytest.mark.parametrize("cutoffs", [[5.0], [6.0, 4.5]])
def test_binary_dft_cells_without_pure_ones_give_their_own_mixing_energies(shared, cutoffs):
    labels = snap_labels(shared)
    x = labels.compositions(labels.elements)

    def curve(i, j):
        edge = (x[:, i] > 0) & (x[:, j] > 0)
        return np.polynomial.Polynomial.fit(x[edge, j], labels.energies[edge], 4)

    # Mo-W and Nb-Ta are nearly straight lines, so their ends are the pure elements.
    pure = [curve(0, 3)(0), curve(1, 2)(0), curve(1, 2)(1), curve(0, 3)(1)]
    at = mixing_of(labels, [cutoff / 3.24 for cutoff in cutoffs])
    for i, j in itertools.combinations(range(4), 2):
        energy, sigma = at(labels.elements[i], labels.elements[j])
        assert abs(energy - curve(i, j)(0.5) + (pure[i] + pure[j]) / 2) < 2 * sigma < 16
    assert (at("Mo", "W")[0], at("Nb", "Ta")[0]) == pytest.approx((-1, -1), abs=2.5)


def test_sigma_widens_for_a_ternary_that_no_label_holds():
    elements, random = ["Ag", "Au", "Pd"], np.random.default_rng(1)
    pure = [emt_cell([element] * 32, random) for element in elements]
    at = mixing_of(parse_labels(as_text(pure + emt_binaries(itertools.combinations(elements, 2))), "", False), [1.1])
    ternaries = [emt_cell((np.roll(elements, n).tolist() * 11)[:32], random) for n in range(12)]
    truth = 1e3 / 32 * (np.mean([c.info["energy"] for c in ternaries]) - np.mean([c.info["energy"] for c in pure]))
    energy, sigma = at(*elements)
    assert abs(energy - truth) < 2 * sigma
    assert sigma > 2 * at("Ag", "Au")[1]


@pytest.mark.parametrize(
    ("pairs", "counts", "message"),
    [
        ([("Ag", "Au"), ("Au", "Pd")], range(2, 31, 4), "cells of Ag-Pd, which no cell mixes"),
        ([("Ag", "Au")], [16] * 10, "a pure cell of each of Ag, Au"),
        ([("Ag", "Au")], range(2, 16), "Add a pure cell of each of Ag\\."),
    ],
)
def test_labels_that_support_no_fit_are_told_which_cells_they_lack(pairs, counts, message):
    with pytest.raises(InputError, match=message):
        mixing_of(parse_labels(as_text(emt_binaries(pairs, counts)), "", False), [1.1])


@pytest.mark.parametrize("lattice", ["bcc", "fcc"])
def test_relaxed_cells_map_in_any_frame_and_of_any_shape(lattice):
    random, ideal, relaxed = np.random.default_rng(0), [], []
    while len(ideal) < 40:
        matrix = random.integers(-3, 4, (3, 3))
        if not 0 < round(np.linalg.det(matrix)) <= 40:
            continue
        cell = ase.build.make_supercell(ase.build.bulk("Mo", lattice, a=3.3), matrix)
        cell.symbols[random.random(len(cell)) < 0.5] = "Ta"
        ideal.append(cell.copy())
        turn = Rotation.random(random_state=random).as_matrix() * random.choice([-1, 1])
        cell.set_cell(cell.cell @ (np.eye(3) + random.normal(0, 0.025, (3, 3))) @ turn, scale_atoms=True)
        cell.positions += random.normal(0, 0.08, (len(cell), 3)) + random.random(3)
        cell.info["energy"] = -1.0
        relaxed.append(cell)
    labels, clusters = parse_labels(as_text(relaxed), "", True), Clusters(["Mo", "Ta"], lattice, [1.5, 1.1])
    assert (labels.lattice, labels.left_out) == (lattice, [])
    assert clusters.vectors(labels.cells) == pytest.approx(clusters.vectors(ideal))


def test_turning_or_reordering_a_file_changes_no_cell(shared):
    clusters, found = Clusters(["Au", "Cu"], "fcc", [1.45, 1.05]), []
    for name in ("turned_control", "turned", "order"):
        labels = parse_labels((shared / "faults" / f"labels_{name}.extxyz").read_text(), name, True)
        assert (labels.lattice, len(labels.cells)) == ("fcc", 49)
        found.append(sorted(map(tuple, clusters.vectors(labels.cells).round(6).tolist())))
    assert found[0] == found[1] == found[2]


def test_a_compressed_rank_deficient_file_gives_a_screen_that_is_not_called_the_models(cli, emt, tmp_path):
    stray = ase.build.bulk("Ag", "bcc", a=3.2)
    stray.info["energy"] = 0.0
    file = tmp_path / "labels.extxyz.gz"
    file.write_bytes(gzip.compress(as_text([stray, *emt_binaries([("Ag", "Au")], range(1, 32))]).encode()))
    options = ("--relaxed-labels", "--cutoffs", "8,3.2", "--protocol", "quick", "--out", tmp_path / "out")
    printed = cli("screen", "--model", emt, "--labels", file, *options).output
    result = json.loads((tmp_path / "out" / "alloy_screen_results.json").read_text())
    checks = result["label_checks"]
    assert (checks["n_held_out"], checks["cells_left_out"]) == (5, [1])
    errors = [row["fitted"] - row["label"] for row in checks["rows"]]
    assert checks["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert checks["rmse"] < 1
    assert {"shortened_cutoffs", "labels_left_out"} <= set(result["caveat_flags"])
    for shown in (printed, (tmp_path / "out" / "report.html").read_text()):
        assert "against your labels alone" in shown
        assert "of your cells" in shown
        assert "error against " + result["model"]["name"] not in shown
    assert not any(audit_workflow(result["provenance"]["workflow_uuid"]).faults.values())
