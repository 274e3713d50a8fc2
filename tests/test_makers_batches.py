"""SevenNet's own forward pass in batches. MACE's is tested in own_environments."""

import pytest
from ase import Atoms
from ase.build import bulk

from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.loading import load_own_calculator, weights_sha256
from aiida_lupine.potentials.makers_batches import load_batched
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.potentials.probe import disagreement, probe_frames


@pytest.mark.parametrize("name", ["SevenNet-MPtrj-0", "SevenNet-MF-0@R2SCAN"])
def test_batches_give_the_calculators_results(name):
    spec = resolve_model(name)
    batched, own = load_batched(spec, "cpu"), load_own_calculator(spec)
    lone_atom = Atoms("Mo", cell=[16] * 3, pbc=True)
    frames = [Frame.from_atoms(bulk("Mo")), *probe_frames(None), Frame.from_atoms(lone_atom)]
    expected = own.evaluate(frames)
    assert disagreement(batched.evaluate(frames), expected) is None
    batched.pair_limit = 1  # Each in a pass of its own.
    assert disagreement(batched.evaluate(frames), expected) is None

    with pytest.raises(CaseError, match="no parameters for Cf"):
        batched.evaluate([Frame.from_atoms(bulk("Cf", "fcc", 5.0))])
    known_by_tensors = spec.model_copy(update={"folder": None, "name": "registry"})
    assert weights_sha256(known_by_tensors, batched) == weights_sha256(known_by_tensors, own)
