"""The fused TensorNet against matgl."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from ase import Atoms
from ase.build import bulk
from ase.units import GPa
from hypothesis import given
from hypothesis import strategies as st
from registry_entry import ROOT
from scipy.spatial.transform import Rotation

from aiida_lupine.errors import InputError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.fused import cache
from aiida_lupine.potentials.loading import load_own_calculator, load_potential
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.potentials.probe import disagreement, probe_frames
from aiida_lupine.potentials.tensornet import export, loading

LOAD = """
import sys
from aiida_lupine.potentials import load_calculator
print(load_calculator(sys.argv[1]).potential.path, "torch" in sys.modules)
"""


@pytest.fixture(scope="module")
def fused(checkpoint):
    potential = load_calculator(checkpoint).potential
    assert potential.path == "tensornet-fused"
    return potential


def rattled(atoms, seed=0):
    atoms.rattle(0.08, seed=seed)
    return Frame.from_atoms(atoms)


def dimer(distance):
    return Frame.from_atoms(Atoms("OH", [[0, 0, 0], np.array([2, 1, 2]) * distance / 3], cell=[16] * 3, pbc=True))


def test_real_weights_agree_on_alloys_and_oxides(potential, tensornet):
    alloy = bulk("Mo", a=3.25, cubic=True).repeat(3)
    alloy.numbers = np.random.default_rng(0).choice([22, 23, 40, 41, 42, 72, 73, 74], 54)
    crystals = [alloy, bulk("MgO", "rocksalt", 4.2).repeat(3), bulk("ZnO", "wurtzite", 3.25, c=5.2), bulk("Fe")]
    frames = list(map(rattled, crystals))
    assert potential.path == "tensornet-fused"
    for ours, theirs in zip(
        potential.evaluate(frames), load_own_calculator(resolve_model(tensornet)).evaluate(frames), strict=True
    ):
        assert ours.energy == pytest.approx(theirs.energy, abs=1e-3)
        assert ours.forces == pytest.approx(theirs.forces, abs=2e-4)
        assert ours.stress / GPa == pytest.approx(theirs.stress / GPa, abs=2e-3)


@pytest.mark.parametrize(
    ("arguments", "zbl"),
    [
        ({"units": 16, "nblocks": 1, "rbf_type": "Gaussian"}, False),
        ({"units": 16, "nblocks": 3, "rbf_type": "SphericalBessel", "cutoff": 4.2, "max_l": 2, "max_n": 4}, False),
        ({"units": 16, "rbf_type": "ExpNorm", "num_rbf": 12, "equivariance_invariance_group": "SO(3)"}, False),
        ({"units": 21, "rbf_type": "SphericalBessel", "use_smooth": True, "max_n": 8, "cutoff": 6.0}, True),
        ({"units": 64, "equivariance_invariance_group": "SO(3)", "width": 2.0}, True),
    ],
)
def test_random_models_agree_at_any_distance(generate_checkpoint, arguments, zbl):
    spec = resolve_model(str(generate_checkpoint("TensorNet", {"calc_repuls": zbl}, **arguments)))
    fast, own = load_potential(spec), load_own_calculator(spec)
    own.calculator.potential.double()  # At short range matgl's single precision is the larger error.
    assert (fast.path, fast.note) == ("tensornet-fused", None)
    in_the_first_row, at_its_end = 0.01, fast.cutoff - 1e-4
    frames = [rattled(bulk("FeO", "rocksalt", 4.0, cubic=True)), *map(dimer, (0.3, 1.0, at_its_end))]
    frames += [] if zbl else [dimer(in_the_first_row)]
    assert disagreement(fast.evaluate(frames), own.evaluate(frames)) is None
    (apart,) = fast.evaluate([dimer(fast.cutoff + 0.1)])
    assert np.isfinite(apart.energy)
    assert not apart.forces.any()


@given(st.integers(0, 10**6))
def test_rotation_translation_order_and_batching_change_nothing(fused, seed):
    random = np.random.default_rng(seed)
    frame, other = probe_frames(fused.elements)
    rotation, order = Rotation.random(rng=random).as_matrix(), random.permutation(len(frame))
    moved = Frame(frame.numbers[order], frame.lattice @ rotation, frame.fractional[order] + random.uniform(-3, 3, 3))
    (before,), (_, after) = fused.evaluate([frame]), fused.evaluate([other, moved])
    assert after.energy == pytest.approx(before.energy, abs=1e-4)
    assert after.forces == pytest.approx(before.forces[order] @ rotation, abs=1e-4)
    assert after.stress == pytest.approx(rotation.T @ before.stress @ rotation, abs=1e-5)


def test_an_unsupported_model_takes_matgls_path_and_says_so(generate_checkpoint):
    potential = load_calculator(generate_checkpoint("TensorNet", units=16, activation_type="tanh")).potential
    assert potential.path == "matgl-batched"
    assert "activation Tanh" in potential.note


def test_a_disagreement_takes_matgls_path_and_says_so(generate_checkpoint, monkeypatch):
    right = export.export

    def swapped(module):  # The slip that pure elements cannot show.
        arrays = right(module)
        return arrays | {
            "embedding.centre": arrays["embedding.neighbour"],
            "embedding.neighbour": arrays["embedding.centre"],
        }

    monkeypatch.setattr(export, "export", swapped)
    potential = load_calculator(generate_checkpoint("TensorNet", units=16, nblocks=4)).potential
    assert potential.path == "matgl-batched"
    assert "differed" in potential.note


def test_a_damaged_cache_file_is_made_again(generate_checkpoint):
    spec = resolve_model(str(generate_checkpoint("TensorNet", units=16)))
    expected = load_potential(spec).evaluate([dimer(1.0)])
    path = cache.arrays_file(loading.cache_identity(spec))
    arrays = dict(np.load(path))
    for damage in (lambda: path.write_bytes(b"PK\3\4"), lambda: np.savez(path, **arrays | {"scale": 9.0})):
        damage()
        assert disagreement(load_potential(spec).evaluate([dimer(1.0)]), expected) is None


def test_jobs_that_start_together_export_once_and_leave_the_install_alone(generate_checkpoint, tmp_path):
    folder = generate_checkpoint("TensorNet", units=16)
    install = shutil.copytree(
        ROOT / "aiida_lupine", tmp_path / "aiida_lupine", ignore=shutil.ignore_patterns("__pycache__")
    )
    files = set(install.rglob("*"))

    def load(cache_home):
        environment = os.environ | {"XDG_CACHE_HOME": str(cache_home), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, "-c", LOAD, folder], env=environment, cwd=tmp_path, text=True)

    (tmp_path / "a-file").touch()
    with ThreadPoolExecutor() as pool:
        *together, unwritable = pool.map(load, [tmp_path / "cache"] * 3 + [tmp_path / "a-file"])
    assert sorted(together) == ["tensornet-fused False\n"] * 2 + ["tensornet-fused True\n"]
    assert unwritable == "tensornet-fused True\n"
    assert set(install.rglob("*")) == files


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_an_error():
    with pytest.raises(InputError, match="cuda is not available"):
        load_calculator("offline", device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(fused, checkpoint):
    on_gpu, frames = load_calculator(checkpoint, device="cuda").potential, probe_frames(fused.elements)
    assert on_gpu.path == "matgl-batched"
    assert disagreement(on_gpu.evaluate(frames), fused.evaluate(frames)) is None
