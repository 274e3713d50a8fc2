"""The benchmark's deployable arm, and the compounds that it learns from."""

import gzip
import json

import numpy as np
import pytest

from aiida_lupine import launch
from aiida_lupine.correction import arms
from aiida_lupine.correction.chemistry import INTERMETALLICS, chemistry_of
from aiida_lupine.correction.deployable import CubicCrystal, correct_cubic, period_and_group
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.queries.workflows import audit_workflow, workflow_record
from aiida_lupine.readers.compounds import read_compounds
from aiida_lupine.readers.targets import read_targets
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.workchains.benchmark import BenchmarkWorkChain

ELEMENTS = list(read_targets())
PBE = np.array([target.pbe for target in read_targets().values()])


def leave_one_out(predicted):
    """The constants and their sigmas."""
    crystals = [CubicCrystal([element], row) for element, row in zip(ELEMENTS, predicted, strict=True)]
    found = [correct_cubic(crystals[:n] + crystals[n + 1 :], np.delete(PBE, n, 0), c) for n, c in enumerate(crystals)]
    return np.array([each.constants for each in found]), np.array([each.sigma for each in found])


def soft_model(seed):
    return 0.8 * PBE + np.random.default_rng(seed).normal(size=PBE.shape) * 0.03 * PBE


def test_a_soft_model_is_mended_and_sigma_covers_two_thirds():
    raw = np.array([soft_model(seed) for seed in range(4)])
    constants, sigmas = np.swapaxes([leave_one_out(each) for each in raw], 0, 1)
    assert np.abs(constants - PBE).mean() < 0.4 * np.abs(raw - PBE).mean()
    assert 0.6 <= np.mean(np.abs(constants - PBE) <= sigmas) <= 0.8


def test_rounding_moves_nothing():
    raw = soft_model(0)
    rounded = raw + np.random.default_rng(1).uniform(-1e-3, 1e-3, raw.shape)
    assert np.array(leave_one_out(rounded)) == pytest.approx(np.array(leave_one_out(raw)), abs=0.02)


def test_a_perfect_model_stays_perfect():
    constants, sigmas = leave_one_out(PBE)
    assert constants == pytest.approx(PBE)
    assert (sigmas > 0).all()


def test_places_in_the_periodic_table():
    places = {"He": (1, 18), "Li": (2, 1), "Al": (3, 13), "Fe": (4, 8), "Ce": (6, 3), "Hf": (6, 4), "Au": (6, 11)}
    assert {element: period_and_group(element) for element in places} == places


def test_the_compounds_are_all_that_the_rule_admits(shared):
    admitted = {
        crystal["formula"]: cubic_constants(np.array(crystal["elastic_tensor"]))
        for crystal in json.loads(gzip.decompress((shared / "data" / "dejong2015_1000.json.gz").read_bytes()))
        if crystal["space_group"] == 221
        and len(crystal["species"]) <= 4
        and chemistry_of(crystal["species"]) == INTERMETALLICS
        and np.allclose(crystal["lattice"], crystal["lattice"][0][0] * np.eye(3))
    }
    compounds = read_compounds()
    assert compounds.keys() == admitted.keys()
    assert all(each.pbe == pytest.approx(admitted[formula], abs=1e-3) for formula, each in compounds.items())


@pytest.fixture(scope="module")
def new_builder(profile, emt):
    return lambda **arguments: BenchmarkWorkChain.get_builder_from_protocol(
        models=emt, elements="Ag,Cu,Ni", overrides={"compounds": {"most_atoms": 4}}, **arguments
    )


@pytest.fixture(scope="module")
def result(new_builder):
    node = launch.run(new_builder())
    assert node.is_finished_ok
    return workflow_record(node)


def test_compounds_that_the_model_lacks_are_left_out(result):
    known = {"Al", "Ni", "Cu", "Pd", "Ag", "Pt", "Au"}
    lacking = sorted(formula for formula, each in read_compounds().items() if not known.issuperset(each.species))
    assert result.compounds.left_out == lacking
    assert result.compounds.n_computed == len(read_compounds()) - len(lacking) > 0
    assert not result.failed_cases
    assert not any(audit_workflow(result.provenance.workflow_uuid).faults.values())


def test_compounds_change_the_deployable_arm_alone(result, cli, emt, tmp_path):
    cli("benchmark", "--models", emt, "--elements", "Ag,Cu,Ni", "--out", tmp_path)
    without = BenchmarkFile.from_dict(json.loads((tmp_path / "mlip_elastic_benchmark_results.json").read_text()))
    assert without.compounds is None
    assert [arm for arm in result.arms if result.arms[arm] != without.arms[arm]] == [arms.DEPLOYABLE]


def test_the_audit_finds_a_compound_of_the_scored_element(result, new_builder, count_jobs):
    builder, jobs = new_builder(), count_jobs()
    builder.compound_targets["Ni"] = builder.compound_targets["Ag"]
    (fault,) = [fault for found in audit_workflow(launch.run(builder)).faults.values() for fault in found]
    assert "the fit for Ni" in fault
    assert "AlNi" in fault
    assert count_jobs() == jobs
