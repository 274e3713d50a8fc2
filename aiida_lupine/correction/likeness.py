"""Which reference crystals are most like some others. No modulus plays a part."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols
from scipy.spatial.distance import cdist

from aiida_lupine.arrays import Floats, fractions_of
from aiida_lupine.correction.chemistry import chemistry_of


def _describe(crystals: Sequence[Atoms]) -> tuple[Floats, Floats, np.ndarray]:
    compositions = [{name: n / len(atoms) for name, n in Counter(atoms.symbols).items()} for atoms in crystals]
    volumes = np.log([atoms.get_volume() / len(atoms) for atoms in crystals])
    return fractions_of(compositions, chemical_symbols), volumes, np.array(list(map(chemistry_of, compositions)))


def most_alike(crystals: Sequence[Atoms], candidates: Sequence[Atoms], count: int) -> list[int]:
    """The places of `count` candidates: each crystal's nearest, then each one's second nearest, and so on."""
    fractions, volumes, classes = _describe(crystals)
    their_fractions, their_volumes, their_classes = _describe(candidates)
    distances = cdist(fractions, their_fractions, "cityblock") / 2 + cdist(fractions > 0, their_fractions > 0, "dice")
    distances += np.abs(volumes[:, None] - their_volumes) + (classes[:, None] != their_classes)
    ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
    return sorted(np.lexsort((distances.mean(axis=0), ranks.min(axis=0)))[:count].tolist())
