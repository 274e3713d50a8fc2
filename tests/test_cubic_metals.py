"""The benchmark's physics, with real weights and no engine."""

import json

import numpy as np
import pytest

from aiida_lupine.elasticity.metals import cubic_cell
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import CHGNET, resolve_model
from aiida_lupine.readers.targets import CONSTANTS, read_targets
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.reference import matcalc_elastic

CELLS = {e: Frame.from_atoms(cubic_cell(e, target.lattice)) for e, target in read_targets().items()}


@pytest.fixture
def metals(compute):
    def run(potential, elements=CELLS, routine=elastic, **changes):
        task = ElasticTask(**load_protocol("benchmark", "default")["task"] | changes)
        return compute(potential, {element: routine(CELLS[element], task, potential) for element in elements})

    return run


def constants(run, key="elastic_tensor"):
    return cubic_constants(np.array(getattr(run.value, key)))


@pytest.mark.parametrize("model", ["tensornet", "m3gnet"])
def test_every_constant_is_within_1_gpa_of_matcalcs(model, request, shared, metals):
    name = request.getfixturevalue(model)
    reference = json.loads((shared / "data" / "matcalc_reference.json").read_text())[name]
    runs = metals(load_calculator(name).potential)
    assert len(runs) == 16
    for element, run in runs.items():
        assert constants(run) == pytest.approx([reference[element][key] for key in CONSTANTS], abs=1)
        assert run.value.relaxed.lattice[0][0] == pytest.approx(reference[element]["a"], rel=1e-3)
        assert run.n_evaluations <= 13


def test_the_supercell_is_really_evaluated_and_agrees(potential, metals, monkeypatch):
    small = metals(potential)
    sizes, evaluate = set(), potential.evaluate
    monkeypatch.setattr(potential, "evaluate", lambda frames: sizes.update(map(len, frames)) or evaluate(frames))
    for element, run in metals(potential, supercell=3).items():
        assert constants(run) == pytest.approx(constants(small[element]), abs=0.2)
    assert sizes == {54, 108}


def test_the_small_strain_c44_shows_the_large_shears(potential, metals):
    run = metals(potential, ["Mo"])["Mo"]
    assert (constants(run)[2], constants(run, "small_strain_tensor")[2]) == pytest.approx((89, 69), abs=1)


def test_a_calculator_model_agrees_with_matcalc_run_here(metals):
    potential = load_own_calculator(resolve_model(CHGNET))
    ours, theirs = (metals(potential, ["Cu"], routine)["Cu"] for routine in (elastic, matcalc_elastic))
    assert constants(ours) == pytest.approx(constants(theirs), abs=1)
