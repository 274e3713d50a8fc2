"""Constraints, objectives and corrected moduli: the arithmetic, and one small screen by EMT."""

import json
from itertools import combinations

import numpy as np
import pytest

from aiida_lupine.alloys import stiffness
from aiida_lupine.alloys.compositions import Region, fractions_of
from aiida_lupine.alloys.objectives import pareto_front
from aiida_lupine.alloys.stiffness_surrogate import fit_surrogate, predict_modes
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.elasticity.tensor import cubic_tensor
from aiida_lupine.errors import InputError
from aiida_lupine.launch import run
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.readers.objectives import read_objectives
from aiida_lupine.workchains.objective_inputs import numeric_keys
from aiida_lupine.workchains.screen import ScreenWorkChain

DFT = {"Mo": [470.0, 160, 105], "Ta": [265.0, 160, 70], "W": [510.0, 200, 140]}
SOFT = {"Mo": np.array([455.0, 165, 70]), "Ta": np.array([210.0, 165, 45]), "W": np.array([500.0, 215, 115])}


def test_hill_moduli_equal_the_general_ones():
    found = stiffness.hill_moduli(stiffness.modes_of(np.array([DFT["Ta"]])))
    expected = moduli(cubic_tensor(*DFT["Ta"]))
    for key in ("k_vrh", "g_vrh", "youngs_modulus", "poisson_ratio"):
        assert found[key][0] == pytest.approx(getattr(expected, key))


def test_the_correction_is_exact_at_a_target_and_less_sure_without_one():
    errors, own = stiffness.element_errors(SOFT, DFT), stiffness.modes_of(np.array([SOFT["Mo"]] * 2))
    modes, sigmas = stiffness.corrected(own, np.zeros((2, 3)), np.eye(2), ["Mo", "Ti"], errors)
    assert stiffness.constants_of(modes[0]) == pytest.approx(DFT["Mo"])
    assert modes[1] == pytest.approx(own[1] + own[1, 0] * np.array(errors.bias))
    assert (sigmas[1] > own[1, 0] * np.array(errors.spread)).all()
    for row in stiffness.with_intervals(modes, sigmas):
        assert row.youngs_interval90[0] < row.youngs_modulus < row.youngs_interval90[1]


def test_the_surrogate_finds_pair_terms_and_doubts_what_it_has_not_seen():
    elements, random = ["Mo", "Ta", "W"], np.random.default_rng(0)
    x = Region.of(elements, {"W": [0, 0.1]}).sample(random, 40)
    pure = stiffness.modes_of(np.array(list(DFT.values())))
    modes = x @ pure + 100 * x[:, :1] * x[:, 1:2] + random.normal(size=(40, 3))
    errors = stiffness.element_errors({name: np.array(each) for name, each in DFT.items()}, DFT)
    found, sigmas = predict_modes(fit_surrogate(elements, x, modes, errors), np.array([[0.5, 0.5, 0], [0, 0, 1]]))
    assert found[0] == pytest.approx(pure[:2].mean(axis=0) + 25, abs=2)
    assert (sigmas[1] > 10 * sigmas[0]).all()
    with pytest.raises(InputError, match="too few"):
        fit_surrogate(elements, x[:4], modes[:4], errors)


def test_the_front_keeps_ties_and_drops_rows_with_no_value():
    cost = np.array([[0, 2], [1, 1], [1, 1], [1, 2], [np.nan, 0]])
    assert pareto_front(cost).tolist() == [True, True, True, False, False]


def test_objectives_are_read():
    found = read_objectives([" density <= 9,5", "drive>-1e1"], "Youngs_Modulus", ["vec"], numeric_keys(True))
    assert str(found) == "density <= 9.5, drive > -10, highest youngs_modulus, lowest vec"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"where": "weight<9"}, "no number 'weight'; choose from .*density"),
        ({"where": "density=9"}, "cannot read the constraint"),
        ({"where": "density<3*3"}, "not a number"),
        ({"maximise": "formula"}, "no number 'formula'"),
        ({"maximise": "vec", "minimise": "vec"}, "both maximised and minimised"),
        ({"minimise": "density", "protocol": "note"}, "no number 'density'"),
    ],
)
def test_bad_objectives_are_refused(profile, emt, arguments, message):
    with pytest.raises(InputError, match=message):
        ScreenWorkChain.get_builder_from_protocol(model=emt, elements="Cu,Pd", **arguments)


def test_a_screen_is_steered_by_its_objectives(profile, emt, cli, tmp_path):
    overrides = {
        "system": {"repeats": 2, "cutoffs": [4.0, 3.0]},
        "design": {"labels": 30, "calibration": 10, "relaxations": 12, "checks": 10},
        "generator": {"count": 20},
        "ladder": {"candidates": 3, "decorations": 1, "elastic": 1},
    }
    goals = {"where": "density<11", "maximise": "k_vrh", "minimise": "density"}
    builder = ScreenWorkChain.get_builder_from_protocol(
        model=emt, elements="Cu,Pd", protocol="quick", overrides=overrides, **goals
    )
    result = workflow_results(run(builder))
    rows, uuid = result["candidates"], result["provenance"]["workflow_uuid"]
    assert len(rows) == 20
    assert all(row["density"] < 11 and row["meets_constraints"] for row in rows)
    survivors = [row for row in rows if row["survives"]]
    for row in survivors:
        is_beaten = any(each["k_vrh"] > row["k_vrh"] and each["density"] < row["density"] for each in survivors)
        assert row["pareto"] != is_beaten
    shortlist = [row for row in rows if row["rungs"]]
    x = fractions_of([row["composition"] for row in shortlist], ["Cu", "Pd"])
    assert len(x) == 3
    assert all(abs(first[0] - second[0]) > 0.049 for first, second in combinations(x, 2))

    (climbed,) = [row for row in rows if "elastic" in row["rungs"]]
    (fitted,) = json.loads(cli("score", uuid, climbed["formula"], "--json").stdout)
    assert fitted["k_vrh"] == pytest.approx(climbed["k_vrh"], rel=0.03)
    cli("report", uuid, "--out", tmp_path)
    cli("audit", tmp_path / "alloy_screen_results.json")
    cli("verify", tmp_path / "alloy_screen_results.json")
    assert "highest k_vrh" in next(tmp_path.glob("*.html")).read_text()
