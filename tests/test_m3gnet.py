"""The fused M3GNet against matgl."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from ase.units import GPa

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.loading import load_own_calculator, load_potential
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.potentials.probe import disagreement

LOAD = """
import sys
from aiida_lupine.potentials import load_calculator
print(load_calculator(sys.argv[1]).potential.path, "torch" in sys.modules)
"""


def rattled(atoms):
    atoms.rattle(0.08, seed=0)
    return Frame.from_atoms(atoms)


def test_real_weights_agree_on_alloys_and_oxides(m3gnet):
    alloy = bulk("Mo", a=3.25, cubic=True).repeat(2)
    alloy.numbers = np.random.default_rng(0).choice([22, 23, 40, 41, 42, 72, 73, 74], 16)
    crystals = [alloy, bulk("MgO", "rocksalt", 4.2).repeat(2), bulk("ZnO", "wurtzite", 3.25, c=5.2), bulk("Sr")]
    frames, spec = list(map(rattled, crystals)), resolve_model(m3gnet)
    fused = load_potential(spec)
    assert fused.path == "m3gnet-fused"
    for ours, theirs in zip(fused.evaluate(frames), load_own_calculator(spec).evaluate(frames), strict=True):
        assert ours.energy == pytest.approx(theirs.energy, abs=2e-4)
        assert ours.forces == pytest.approx(theirs.forces, abs=2e-4)
        assert ours.stress == pytest.approx(theirs.stress, abs=0.002 * GPa)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"use_smooth": True, "max_n": 2, "max_l": 4, "nblocks": 1},
        {"dim_node_embedding": 12, "dim_edge_embedding": 20, "units": 8, "cutoff": 5.5, "threebody_cutoff": 3.3},
    ],
)
def test_any_shape_agrees_with_and_without_triples(generate_checkpoint, arguments):
    spec = resolve_model(str(generate_checkpoint("M3GNet", **arguments)))
    fused, own = load_potential(spec), load_own_calculator(spec)
    assert (fused.path, fused.note) == ("m3gnet-fused", None)
    dimers = [Atoms("OH", [[0, 0, 0], [length, 0, 0]], cell=[16] * 3, pbc=True) for length in (1.0, 4.5)]
    frames = list(map(rattled, [*dimers, bulk("Fe"), bulk("MgO", "rocksalt", 4.2)]))
    expected = own.evaluate(frames)
    assert disagreement(fused.evaluate(frames), expected) is None
    assert disagreement([fused.evaluate([frame])[0] for frame in frames], expected) is None


def test_an_atom_without_neighbours_feels_no_force(generate_checkpoint):
    fused = load_potential(resolve_model(str(generate_checkpoint("M3GNet", nblocks=1))))
    (alone,) = fused.evaluate([Frame.from_atoms(Atoms("O", cell=[16] * 3, pbc=True))])
    assert np.isfinite(alone.energy)
    assert not alone.forces.any()


def test_another_activation_is_left_to_matgl(generate_checkpoint):
    potential = load_potential(resolve_model(str(generate_checkpoint("M3GNet", activation_type="tanh"))))
    assert potential.path == "matgl-batched"
    assert "the activation Tanh" in potential.note


def test_a_later_job_starts_without_torch(generate_checkpoint, shell):
    checkpoint = generate_checkpoint("M3GNet", nblocks=1)
    load_potential(resolve_model(str(checkpoint)))
    assert shell("python", "-c", LOAD, checkpoint).stdout == "m3gnet-fused False\n"
