"""The NequIP family's evaluators against their makers."""

import json
from pathlib import Path

import ase.io
import numpy as np
import pytest
import torch
from ase import Atoms
from ase.build import bulk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aiida_lupine.errors import InputError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.potentials.base import Evaluation, UnsupportedError
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.potentials.nequip import loading, sevennet
from aiida_lupine.potentials.nequip.description import to_arrays
from aiida_lupine.potentials.nequip.network import FusedNequip
from aiida_lupine.potentials.nequip.on_gpu import TorchNequip
from aiida_lupine.potentials.probe import disagreement, probe_frames

MODELS = Path(__file__).parent / "models"


def frames():
    """More atoms than one block of the kernels, a one-atom cell, a close pair, and an atom with no neighbour."""
    large = bulk("MgO", "rocksalt", 4.2, cubic=True).repeat((2, 2, 1)) + Atoms("Fe", [(1, 1, 1)])
    large.rattle(0.08, seed=0)
    sparse = Atoms("OMgMo", [(0, 0, 0), (0.9, 0.3, 0.2), (8, 8, 8)], cell=[16] * 3, pbc=True)
    return list(map(Frame.from_atoms, (large, bulk("Mo"), sparse)))


@pytest.fixture
def makers_results(monkeypatch):
    """tests/models/nequix_makers.py recorded them."""
    monkeypatch.setattr(loading, "MAKERS_RESULTS", MODELS / "nequix_probes.json")


def test_nequix_gives_its_makers_results(shared):
    potential = load_calculator("nequix-oam-1").potential
    assert (potential.path, potential.note) == ("nequip-fused", None)
    crystals = ase.io.read(shared / "models" / "nequix-oam-1.reference.extxyz", ":")
    expected = [Evaluation(a.get_potential_energy(), a.get_forces(), a.get_stress(voigt=False)) for a in crystals]
    assert disagreement(potential.evaluate(list(map(Frame.from_atoms, crystals))), expected) is None


@pytest.mark.parametrize("name", ["by-element", "normed"])
def test_other_nequix_settings_are_read_from_the_file(name, makers_results):
    spec = resolve_model(str(MODELS / f"{name}.nqx"))
    potential = loading.load_fused(spec.model_copy(update={"name": "compared"}))
    assert potential.note is None  # So it was compared.
    on_torch = TorchNequip(potential.arrays, "cpu")
    assert disagreement(on_torch.evaluate(frames()), potential.evaluate(frames())) is None


def test_a_nequix_that_differs_from_its_makers_is_not_used(monkeypatch, tmp_path):
    spec = resolve_model(str(MODELS / "normed.nqx")).model_copy(update={"name": "differing"})
    recorded = json.loads((MODELS / "nequix_probes.json").read_text())
    recorded[spec.sha256]["probe.1.energy"] += 0.01
    (tmp_path / "probes.json").write_text(json.dumps(recorded))
    monkeypatch.setattr(loading, "MAKERS_RESULTS", tmp_path / "probes.json")
    with pytest.raises(UnsupportedError, match="energy differed"):
        loading.load_fused(spec)


def test_a_nequix_file_that_is_cut_short_is_named(tmp_path):
    (tmp_path / "short.nqx").write_bytes((MODELS / "normed.nqx").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"short\.nqx is damaged"):
        load_calculator(tmp_path / "short.nqx")


@pytest.mark.parametrize("name", ["SevenNet-MPtrj-0", "SevenNet-MPtrj-l3i5"])
def test_sevennet_gives_its_makers_results(name):
    potential = load_calculator(name).potential
    assert (potential.path, potential.note) == ("nequip-fused", None)
    expected = load_own_calculator(resolve_model(name)).evaluate(frames())
    assert disagreement(potential.evaluate(frames()), expected) is None
    assert disagreement(TorchNequip(potential.arrays, "cpu").evaluate(frames()), expected) is None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fidelity", ["PBE", "R2SCAN"])
def test_each_fidelity_of_a_multi_fidelity_sevennet(fidelity):
    from sevenn.calculator import SevenNetCalculator

    own = SevenNetCalculator("7net-mf-0", modal=fidelity, device="cpu")
    arrays, expected = to_arrays(sevennet.read_sevennet(own)), CalculatorPotential(own).evaluate(frames())
    for potential in (FusedNequip(arrays), TorchNequip(arrays, "cpu")):
        assert disagreement(potential.evaluate(frames()), expected) is None


@pytest.mark.filterwarnings("ignore")
def test_a_sevennet_with_parity_and_weights_by_element():
    """As the later multi-fidelity models have, which are not in the package."""
    from sevenn._const import DEFAULT_E3_EQUIVARIANT_MODEL_CONFIG
    from sevenn.calculator import SevenNetCalculator
    from sevenn.model_build import build_E3_equivariant_model
    from sevenn.util import chemical_species_preprocess

    torch.manual_seed(0)
    hidden = ["10x0e+5x1o+3x2e", "10x0e+5x1o+4x1e+2x2o+3x2e", "6x0o+10x0e+5x1o+4x1e+3x2e", "10x0e+5x1o+3x1e"]
    settings = {"is_parity": True, "lmax": 2, "irreps_manual": ["10x0e", *hidden, "10x0e"], "channel": 10}
    settings |= {
        "self_connection_type": "nequip",
        "num_convolution_layer": 5,
        "conv_denominator": 6.0,
        "shift": -2.0,
        "scale": 3.0,
        "version": "0.13.0",
    }
    config = DEFAULT_E3_EQUIVARIANT_MODEL_CONFIG | chemical_species_preprocess(["O", "Mg", "Fe", "Mo"]) | settings
    own = SevenNetCalculator(build_E3_equivariant_model(config), file_type="model_instance", device="cpu")
    fused = FusedNequip(to_arrays(sevennet.read_sevennet(own)))
    assert disagreement(fused.evaluate(frames()), CalculatorPotential(own).evaluate(frames())) is None


def test_a_sevennet_that_differs_takes_its_makers_network(monkeypatch):
    monkeypatch.setattr(sevennet, "_skip", lambda *_: {})
    from aiida_lupine.potentials.loading import load_potential

    potential = load_potential(resolve_model("SevenNet-MPtrj-0").model_copy(update={"fingerprint": "not cached"}))
    assert potential.path == "makers-batched"
    assert "differed" in potential.note


@pytest.fixture(scope="module")
def small():
    return load_calculator(MODELS / "normed.nqx").potential


@given(st.integers(0, 10**6))
def test_rotation_translation_order_and_batching_change_nothing(small, seed):
    random = np.random.default_rng(seed)
    frame, other = probe_frames(None)
    rotation, order = Rotation.random(rng=random).as_matrix(), random.permutation(len(frame))
    moved = Frame(frame.numbers[order], frame.lattice @ rotation, frame.fractional[order] + random.uniform(-3, 3, 3))
    (before,), (_, after) = small.evaluate([frame]), small.evaluate([other, moved])
    expected = Evaluation(before.energy, before.forces[order] @ rotation, rotation.T @ before.stress @ rotation)
    assert disagreement([after], [expected]) is None


def test_a_lone_atom_feels_no_force(small):
    lone = [Frame.from_atoms(Atoms("O", cell=[20] * 3, pbc=True))]
    for potential in (small, TorchNequip(small.arrays, "cpu")):
        assert not potential.evaluate(lone)[0].forces.any()


def test_later_jobs_import_neither_torch_nor_jax(shell, tmp_path):
    program = f"""
import sys
from aiida_lupine.potentials import load_calculator
for model in ("SevenNet-MPtrj-0", {str(MODELS / "normed.nqx")!r}):
    load_calculator(model)
print({{"torch", "jax"}} & set(sys.modules))
"""
    shell("python", "-c", program, XDG_CACHE_HOME=tmp_path)
    assert shell("python", "-c", program, XDG_CACHE_HOME=tmp_path).stdout == "set()\n"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", ["SevenNet-MPtrj-0", MODELS / "normed.nqx"])
def test_cuda_agrees_with_the_cpu(model):
    on_gpu, on_cpu = (load_calculator(model, device).potential for device in ("cuda", "cpu"))
    assert on_gpu.path == "nequip-batched"
    assert disagreement(on_gpu.evaluate(frames()), on_cpu.evaluate(frames())) is None
