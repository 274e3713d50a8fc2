"""What DFT is spent on for a verdict, and how its values enter the reference. No DFT runs here."""

import pytest

from aiida_lupine.records.cases import Failure, Geometry
from aiida_lupine.records.dft import DftEnergy
from aiida_lupine.records.stability import SOLUTIONS, Compound, DftReference, DftValue, ModelEnergies, Verdict
from aiida_lupine.stability import doubts
from aiida_lupine.stability.anchoring import anchored
from aiida_lupine.stability.reference import amended, with_estimates
from aiida_lupine.stability.verdict import Judge

GAPS = {"bcc": {"Mo": 0, "W": 0}, "fcc": {"Mo": 400, "W": 450}, "hcp": {"Mo": 420, "W": 480}}


def reference(*elements):
    gaps = {lattice: {element: each[element] for element in elements} for lattice, each in GAPS.items()}
    return DftReference(source="", lattice_gaps=gaps, equiatomic_mixing={key: {} for key in GAPS}, compounds=[])


def compound(molybdenum, tungsten, energy, prototype="X"):
    return Compound(formula={"Mo": molybdenum, "W": tungsten}, formation=energy, prototype=prototype)


def planned(compounds, composition, budget, listed=("Mo", "W")):
    model = ModelEnergies(lattice_gaps=GAPS, mixing={each: {"Mo-W": [0, 0, 0]} for each in SOLUTIONS}, compounds=[])
    judge = Judge(anchored(["Mo", "W"], reference(*listed), model))
    return doubts.plan(judge, [(composition, Verdict(single_phase_from=300))], 0, compounds, budget)


def outcome(per_atom):
    cell = Geometry(numbers=[42], lattice=[[3, 0, 0]] * 3, fractional=[[0, 0, 0]])
    known = {"n_atoms": 2, "energy": per_atom / 500, "relaxed": cell, "n_scf": 2, "magnetic_state": "non-magnetic"}
    return DftEnergy.model_construct(**known)


def test_dft_goes_to_compounds_near_the_alloy_and_near_its_tangent_plane():
    compounds = {"near": compound(3, 1, 0), "far": compound(1, 3, 0), "high": compound(3, 1, 900)}
    assert list(planned(compounds, {"Mo": 0.75, "W": 0.25}, 1).doubts) == ["near"]
    assert list(planned(compounds, {"Mo": 0.25, "W": 0.75}, 1).doubts) == ["far"]
    everything = planned(compounds, {"Mo": 0.5, "W": 0.5}, 10)
    assert (set(everything.doubts), everything.anchors) == ({"near", "far"}, {"Mo_bcc": 0, "W_bcc": 0})
    assert planned({}, {"Mo": 0.5, "W": 0.5}, 10).doubts == {}
    assert list(doubts.distinct({"a": compound(1, 1, 5.2), "b": compound(1, 1, 5), "c": compound(1, 1, 9)})) == [
        "b",
        "c",
    ]


def test_energies_are_measured_from_dfts_own_elements_and_fail_alone():
    plan = planned({"one": compound(1, 1, 0), "two": compound(3, 1, 0)}, {"Mo": 0.5, "W": 0.5}, 5, listed=["Mo"])
    outcomes = {"Mo_bcc": outcome(-1000), "W_bcc": outcome(-2000), "W_fcc": outcome(-2030), "W_hcp": outcome(-1900)}
    rows = doubts.resolved(plan, outcomes | {"one": outcome(-1615), "two": Failure(reason="it broke")})
    found = {row.name: row.reason or round(row.energy) for row in rows}
    assert found == {"W (bcc)": 30, "W (fcc)": 0, "W (hcp)": 130, "MoW (X)": -100, "Mo3W (X)": "it broke"}
    assert len(doubts.values_of(rows)) == 4


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([("B2", 10)], ("B2", 10)),
        ([("C15", 10)], ("B2", -50)),
        ([("C15", -90)], ("C15", -90)),
        ([("C15", 10), ("B2", 40)], ("C15", 10)),
        ([("B2", 40), ("C15", 10)], ("C15", 10)),
        ([("C15", -90), (None, 20)], (None, 20)),
    ],
)
def test_one_structures_energy_does_not_hide_a_lower_structure(values, expected):
    own = [DftValue(formula={"Mo": 1, "W": 1}, phase="compound", prototype=name, energy=each) for name, each in values]
    (kept,) = with_estimates(amended(reference("Mo", "W"), own), [compound(1, 1, -50, "B2")])
    assert (kept.prototype, kept.formation) == expected


def test_a_repeated_value_is_listed_once():
    value = DftValue(formula={"Mo": 1, "W": 1}, phase="compound", prototype="B2", energy=-5)
    assert amended(reference("Mo", "W"), [value, value]).replaced == [DftValue.of(value, earlier=None)]


def test_without_the_extra_all_else_works_and_dft_gives_one_message(shell, profile, emt):
    hidden = "import sys; sys.modules.update(aiida_quantumespresso=None, aiida_pseudo=None)"
    program = ["python", "-c", f"{hidden}; from aiida_lupine.cli import main; main()"]
    assert "single-phase" in shell(*program, "phases", "CuNi", "--model", emt).stdout
    for command in (["phases", "CuNi", "--model", emt, "--dft"], ["setup", "--dft", "pw.x"]):
        (message,) = shell(*program, *command, status=1).stderr.splitlines()
        assert 'pip install ".[dft]"' in message


def test_dft_must_be_set_up_and_its_options_go_with_it(refuses, emt):
    refuses("setup --dft", "phases", "CuNi", "--model", emt, "--dft")
    refuses("--dft-budget goes with --dft", "phases", "CuNi", "--model", emt, "--dft-budget", 2)
    refuses("--pseudos goes with --dft", "setup", "--pseudos", "sssp")
