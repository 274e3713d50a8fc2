"""Phase stability: the science against known answers and pycalphad, and the workflow on the real engine."""

import gzip
import json

import jsonschema
import numpy as np
import pycalphad
import pytest
from aiida import orm
from hypothesis import given
from hypothesis import strategies as st
from pycalphad import variables as v
from registry_entry import ROOT
from scipy.optimize import linprog

from aiida_lupine import launch
from aiida_lupine.alloys.simplex import lowest_mixtures
from aiida_lupine.errors import InputError
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import data_ancestors
from aiida_lupine.readers.dft_values import read_dft_values, shipped_reference
from aiida_lupine.records.files import json_schema
from aiida_lupine.records.stability import SOLUTIONS, DftReference, ModelEnergies, Thermodynamics
from aiida_lupine.stability.anchoring import anchored
from aiida_lupine.stability.elements import BOLTZMANN, valence_electrons
from aiida_lupine.stability.landscape import interaction_knots
from aiida_lupine.stability.reference import part_of
from aiida_lupine.stability.tdb import tdb_text
from aiida_lupine.stability.verdict import Judge
from aiida_lupine.workchains.phases import PhasesWorkChain

TABLE = shipped_reference()
NO_MODEL = ModelEnergies(
    lattice_gaps={each: {} for each in SOLUTIONS}, mixing={each: {} for each in SOLUTIONS}, compounds=[]
)


def from_table(elements):
    return anchored(elements, part_of(TABLE, elements), NO_MODEL)


def verdict(**composition):
    x = np.array([list(composition.values())], float)
    return Judge(from_table(list(composition))).verdicts(x / x.sum(), 0)[0]


@given(st.floats(20, 90), st.floats(0.1, 0.5))
def test_a_regular_solution_separates_at_its_binodal(mixing, share):
    system = from_table(["Mo", "W"])
    none = {"compound_fractions": np.empty((0, 2)), "compound_energies": np.empty(0), "compound_sigmas": np.empty(0)}
    system = Thermodynamics.of(system, mixing=mixing * (system.mixing != 0), **none)
    share = min(share, 0.499)
    onset = Judge(system).ranges(np.array([[share, 1 - share]]))[0, 0, 1]
    interaction = np.interp(onset, *interaction_knots(system, [0, 1])[0])
    binodal = interaction * (1 - 2 * share) / (BOLTZMANN * np.log(1 / share - 1))
    assert onset == pytest.approx(binodal, abs=15)


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_the_lowest_mixture_is_that_of_a_linear_programme(seed, size):
    random = np.random.default_rng(seed)
    counts = random.integers(0, 3, (40, size)) + np.eye(size)[random.integers(size, size=40)]
    fractions = np.vstack([np.eye(size), counts / counts.sum(axis=1, keepdims=True)])
    energies, x = (
        random.normal(-50, 50, len(fractions)),
        fractions[random.integers(len(fractions), size=3)].mean(axis=0),
    )
    (chosen,), (shares,) = lowest_mixtures(fractions, energies, x[None])
    assert shares @ fractions[chosen] == pytest.approx(x, abs=1e-9)
    assert shares @ energies[chosen] == pytest.approx(linprog(energies, A_eq=fractions.T, b_eq=x).fun, abs=1e-5)


def test_well_known_alloys():
    for each in (verdict(Mo=1, Nb=1, Ta=1, W=1), verdict(Hf=1, Nb=1, Ta=1, Ti=1, Zr=1)):
        assert (each.single_phase, each.lattice) == (True, "bcc")
    assert [each.single_phase for each in (verdict(Cu=1, W=1), verdict(Al=3, Nb=1), verdict(Zr=1, Mo=2))] == [False] * 3
    assert verdict(Al=3, Nb=1).decomposes_to == {"Al3Nb (D0_22)": 1}
    assert verdict(Cu=1, W=1).melting_estimate == pytest.approx(1358, abs=20)
    cantor = verdict(Co=1, Cr=1, Fe=1, Mn=1, Ni=1)
    assert (cantor.single_phase, cantor.vec, cantor.density) == (None, 8, pytest.approx(8.0, abs=0.1))


def test_niobium_and_zirconium_have_a_miscibility_gap(profile, tensornet):
    builder = PhasesWorkChain.get_builder_from_protocol(model=tensornet, compositions="NbZr")
    (found,) = launch.run(builder).outputs.verdicts["rows"]
    assert [name[:3] for name in found["decomposes_to"]] == ["bcc", "bcc"]


def test_titanium_changes_its_lattice_where_it_should():
    assert np.ravel(verdict(Ti=1).single_phase_ranges) == pytest.approx([0, 1155, 1155, 1941], abs=10)
    assert list(map(valence_electrons, ["Li", "Al", "Zn", "Ga", "Gd", "Hf", "Au", "Pb"])) == [1, 3, 12, 3, 3, 4, 11, 4]


@pytest.mark.parametrize("elements", [["Zr", "Nb"], ["Ti", "V", "Mo"]])
def test_pycalphad_finds_the_same_onset_in_the_tdb_file(elements):
    system, size = from_table(elements), len(elements)
    skew = np.triu(np.full((3, size, size), 30.0), 1)
    system = Thermodynamics.of(system, asymmetry=skew - skew.transpose(0, 2, 1))
    x = np.arange(2.0, 2 + size) / np.arange(2.0, 2 + size).sum()
    onset, database = Judge(system).ranges(x[None])[0, 0, 1], pycalphad.Database(tdb_text(system))
    shares = {v.X(element.upper()): share for element, share in zip(elements[1:], x[1:], strict=True)}
    conditions = {v.T: [onset - 25, onset + 25], v.P: 1e5, v.N: 1, **shares}
    found = pycalphad.equilibrium(database, [each.upper() for each in elements], list(database.phases), conditions)
    below, above = ([name for name in row if name] for row in found.Phase.values.reshape(2, -1))
    assert (len(below) > 1, above) == (True, ["BCC_A2"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("TaV2,bcc,10", "two in equal parts"),
        ("Ta,compound,1", "at least two"),
        ("Ta,fcc,-3", "cannot be negative"),
        ("TaV,sigma,1", "phase"),
        ("TaV,bcc,", "energy_mev"),
    ],
)
def test_a_bad_value_names_its_line(row, cause, tmp_path):
    (tmp_path / "own.csv").write_text(f"composition,phase,energy_mev\n{row}\n")
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        read_dft_values(tmp_path / "own.csv")


def test_the_command(cli, emt, tmp_path):
    alloys = ["CuNi", "AgAuPd", "Cu0.9Li0.1", "Cu"]
    done = cli("phases", *alloys, "--model", emt, "--json", "--out", tmp_path, "--temperature", 900, status=1)
    binary, ternary, unknown, pure = json.loads(done.stdout)
    assert (binary["single_phase"], binary["lattice"], ternary["lattice"]) == (True, "fcc", "fcc")
    assert binary["single_phase_interval90"][0] < 630 < binary["single_phase_interval90"][1]
    assert "the model could not compute it" in unknown["unjudged"]
    assert (pure["single_phase_from"], pure["drive_dft"]) == (0, 0)
    assert {"alloys.tdb", "Cu-Ni.png", "Ag-Au-Pd.png", "phases.csv"} <= {each.name for each in tmp_path.iterdir()}
    content = json.loads((tmp_path / "phases.json").read_text())
    jsonschema.validate(content, json_schema("phases"))
    assert any(isinstance(node, orm.SinglefileData) for node in data_ancestors([orm.load_node(binary["uuid"])]))
    cli("verify", tmp_path / "phases.json")
    cli("audit", tmp_path / "phases.json")
    content["alloys"][0]["single_phase_from"] -= 100
    (tmp_path / "phases.json").write_text(json.dumps(content))
    cli("verify", tmp_path / "phases.json", status=1)


def test_your_own_value_changes_the_verdict(cli, refuses, emt, tmp_path):
    (tmp_path / "own.csv").write_text("My DFT\nComposition;Phase;Energy (meV)\ncuni;Compound;-400,5\n")
    (alloy,) = json.loads(cli("phases", "CuNi", "--model", emt, "--dft-values", tmp_path / "own.csv", "--json").stdout)
    assert (alloy["single_phase"], alloy["decomposes_to"]) == (False, {"CuNi": 1})
    refuses("O", "phases", "MgO", "--model", emt)


def test_the_model_stands_in_for_a_pair_that_the_table_lacks(profile, tensornet, tmp_path):
    mixing = {
        lattice: {k: e for k, e in each.items() if k != "Al-Ni"} for lattice, each in TABLE.equiatomic_mixing.items()
    }
    compounds = [each for each in TABLE.compounds if set(each.formula) != {"Al", "Ni"}]
    table = DftReference.of(TABLE, equiatomic_mixing=mixing, compounds=compounds)
    (tmp_path / "table.gz").write_bytes(gzip.compress(table.model_dump_json().encode()))
    builder = PhasesWorkChain.get_builder_from_protocol(model=tensornet, compositions="AlNi")
    builder.dft_table = orm.SinglefileData(tmp_path / "table.gz")
    outputs = launch.run(builder).outputs
    (found,), expected = outputs.verdicts["rows"], verdict(Al=1, Ni=1)
    assert as_record(Thermodynamics, outputs.thermodynamics).from_model == ["Al-Ni"]
    assert "AlNi" in next(iter(found["decomposes_to"]))
    assert abs(found["drive_dft"] - expected.drive_dft) < 2 * found["sigma_dft"]
    assert found["sigma_dft"] > expected.sigma_dft + 20


def test_the_example_script(profile, shell, emt, tmp_path):
    assert "single-phase from" in shell("verdi", "run", ROOT / "workchains" / "phases.py", tmp_path, emt, "CuNi").stdout
