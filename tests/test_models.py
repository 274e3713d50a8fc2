import json
import shutil
import subprocess

import huggingface_hub
import numpy as np
import pytest
import torch
from ase.build import bulk, fcc111, molecule
from ase.calculators.fd import calculate_numerical_stress
from ase.neighborlist import neighbor_list
from hypothesis import given
from hypothesis import strategies as st

from aiida_lupine.errors import InputError, ModelUnavailableError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator, matgl_path, names
from aiida_lupine.potentials.loading import load_own_calculator, load_potential, weights_sha256
from aiida_lupine.potentials.matgl_folders import LEAST_VERSIONS
from aiida_lupine.potentials.probe import disagreement, probe_frames


@pytest.fixture
def copy(copy_checkpoint):
    return copy_checkpoint("copy")


@pytest.fixture
def no_hub(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)


def edit_arguments(folder, **changes):
    arguments = torch.load(folder / "model.pt", weights_only=True)
    arguments["model"] |= changes
    torch.save(arguments, folder / "model.pt")


def test_a_hub_model_loads_from_matgls_cache(no_hub, generate_checkpoint, tmp_path):
    name = names.PREPRINT_MODELS[1]
    checkpoint = generate_checkpoint("M3GNet", nblocks=1)
    repository = tmp_path / ".cache" / "matgl" / f"models--materialyze--{name}"
    shutil.copytree(checkpoint, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    spec = names.resolve_model("m3gnet")  # One of matcalc's short names.
    assert (spec.name, spec.sha256) == (name, names.file_sha256(checkpoint / "state.pt"))
    assert load_potential(spec).path == "m3gnet-fused"


def test_only_auto_falls_back_when_the_hub_fails(no_hub, caplog):
    with pytest.raises(ModelUnavailableError, match="offline"):
        names.resolve_models(None)
    names.LOGGER.addHandler(caplog.handler)
    assert tuple(spec.name for spec in names.resolve_models("auto")) == names.OFFLINE_MODELS
    assert "the offline ones run" in caplog.text


def test_known_versions_are_matgls():
    classes = {"Potential": matgl_path.MatglModule, **vars(matgl_path.matgl.models)}
    assert {name: classes[name].__version__ for name in LEAST_VERSIONS} == LEAST_VERSIONS


def test_an_old_checkpoint_is_refused_by_either_mark(copy):
    edit_arguments(copy, **{"@model_version": 1})
    with pytest.raises(InputError, match="incompatible matgl"):
        load_calculator(copy)
    description = json.loads((copy / "model.json").read_text())
    description["kwargs"]["model"]["@model_version"] = 1
    (copy / "model.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match="incompatible matgl"):
        names.resolve_model(str(copy))


def test_a_checkpoint_cannot_name_other_code(copy, monkeypatch):
    monkeypatch.setattr(subprocess, "call", lambda **_: pytest.fail("the checkpoint's callable ran"))
    edit_arguments(copy, **{"@module": "subprocess", "@class": "call", "init_args": {"args": ["true"]}})
    with pytest.raises(InputError, match="not a matgl model"):
        load_calculator(copy)


@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [
        ("M3GNet", {"activation_type": "tanh"}),
        ("CHGNet", {"num_blocks": 2}),
        ("SO3Net", {"target_property": "atomwise"}),
        ("QET", {}),
    ],
)
def test_batches_equal_matgls_calculator(generate_checkpoint, architecture, arguments):
    folder = generate_checkpoint(architecture, {"calc_charge": architecture == "QET"}, **arguments)
    spec = names.resolve_model(str(folder))
    batched = load_potential(spec)
    frames = [Frame.from_atoms(atoms) for atoms in (bulk("Mo"), bulk("MgO", "rocksalt", 4.2).repeat(2), bulk("Fe"))]
    assert batched.path == "matgl-batched"
    assert disagreement(batched.evaluate(frames), load_own_calculator(spec).evaluate(frames)) is None


def test_a_batch_that_disagrees_is_not_used(generate_checkpoint, monkeypatch):
    monkeypatch.setattr(matgl_path, "GPa", 1.0)
    potential = load_calculator(generate_checkpoint("M3GNet", activation_type="tanh")).potential
    assert potential.path == "ase"
    assert "stress differed" in potential.note


@pytest.mark.parametrize("model", ["tensornet", "m3gnet", *names.OFFLINE_MODELS])
def test_stress_is_the_energys_finite_difference(model, request):
    atoms = bulk("MgO", "rocksalt", 4.1)
    atoms.set_cell(atoms.cell @ [[1, 0.05, 0], [0, 1, 0.03], [0.02, 0, 1]], scale_atoms=True)
    atoms.calc = load_calculator(model if model in names.OFFLINE_MODELS else request.getfixturevalue(model))
    assert np.abs(atoms.get_stress()).min() > 0.002
    assert atoms.get_stress() == pytest.approx(calculate_numerical_stress(atoms, eps=2e-3), abs=3e-4)


def test_slabs_and_molecules_see_no_images(generate_checkpoint):
    calculator = load_calculator(generate_checkpoint("TensorNet", units=16))
    for atoms in (molecule("H2O"), fcc111("Fe", (1, 1, 3), a=3.6)):
        boxed = atoms.copy()
        boxed.center(vacuum=12, axis=np.flatnonzero(~atoms.pbc))
        (expected,) = calculator.potential.evaluate([Frame.from_atoms(boxed)])
        assert calculator.get_potential_energy(atoms) == pytest.approx(expected.energy, abs=1e-4)


def test_weights_that_only_the_worker_sees_are_hashed_there():
    spec = names.resolve_model("sevennet-l3i5").model_copy(update={"sha256": None})
    potential = load_own_calculator(spec)
    before = weights_sha256(spec, potential)
    next(potential.calculator.model.parameters()).data += 1
    assert len(before) == 64
    assert before != weights_sha256(spec, potential)


@given(st.integers(0, 10**6), st.floats(0, 0.1))
def test_a_reused_neighbour_list_misses_no_pair(seed, size):
    random = np.random.default_rng(seed)
    frame = probe_frames(None)[0]
    for _ in range(3):
        frame.pairs(5.0)
        lattice = frame.lattice @ (np.eye(3) + random.uniform(-size, size, (3, 3)))
        frame = frame.moved(lattice, frame.fractional + random.uniform(-size, size, (8, 3)))
        assert np.sort(frame.pairs(5.0).distances.repeat(2)) == pytest.approx(
            np.sort(neighbor_list("d", frame.to_atoms(), 5.0))
        )
