"""Which strains a crystal needs, given its point group."""

import functools
from dataclasses import dataclass

import numpy as np

from aiida_lupine.arrays import Floats

VOIGT_ROWS = np.array([0, 1, 2, 1, 0, 0])
VOIGT_COLUMNS = np.array([0, 1, 2, 2, 2, 1])

# Below this weight, noise in the stress is amplified in the direction of strain space that is covered least.
_LEAST_COVERAGE = 0.1


@dataclass(frozen=True)
class StrainDirection:
    """One of the six Voigt directions (xx yy zz yz xz xy)."""

    index: int
    both_signs: bool
    """False where a symmetry operation turns the positive strain into the negative one."""

    @property
    def is_shear(self) -> bool:
        return self.index >= 3


def unit_strain(index: int) -> Floats:
    """The symmetric tensor with 1 in the given Voigt place; a shear has it on both sides of the diagonal."""
    strain = np.zeros((3, 3))
    strain[VOIGT_ROWS[index], VOIGT_COLUMNS[index]] = strain[VOIGT_COLUMNS[index], VOIGT_ROWS[index]] = 1.0
    return strain


def to_voigt(tensors: Floats) -> Floats:
    """The six components of symmetric tensors of shape (..., 3, 3), with no factor on the shears."""
    return tensors[..., VOIGT_ROWS, VOIGT_COLUMNS]


def orbit(tensors: Floats, rotations: Floats) -> Floats:
    """Every image R T R' of the tensors, with shape (n_rotations * n_tensors, 3, 3)."""
    on_entries = np.einsum("rik,rjl->rklij", rotations, rotations).reshape(-1, 9, 9)
    return (tensors.reshape(-1, 9) @ on_entries).reshape(-1, 3, 3)


def deformation_gradient(strain: Floats) -> Floats:
    """The upper-triangular F with (F'F - 1) / 2 equal to the Green-Lagrange strain, as in pymatgen and matcalc."""
    return np.linalg.cholesky(2 * strain + np.eye(3)).T


def independent_directions(rotations: Floats) -> list[StrainDirection]:
    """A few Voigt directions whose images under the point group span all strains, in whatever frame it is given."""
    return list(_directions_of(tuple(rotations.ravel().tolist())))


@functools.lru_cache(maxsize=64)
def _directions_of(entries: tuple[float, ...]) -> list[StrainDirection]:
    """Crystals of one cubic prototype have the very same rotations."""
    rotations = np.reshape(entries, (-1, 3, 3))
    images = [orbit(unit_strain(index), rotations) for index in range(6)]
    coverage = []
    for image in images:
        vectors = to_voigt(image) * np.sqrt([1, 1, 1, 2, 2, 2])
        vectors /= np.linalg.norm(vectors[0])
        coverage.append(vectors.T @ vectors / len(vectors))
    chosen: list[int] = []
    covered = 1e-3 * np.eye(6)
    while np.linalg.eigvalsh(covered)[0] < _LEAST_COVERAGE:
        volumes = np.linalg.slogdet(covered + np.array(coverage))[1].round(6)
        volumes[chosen] = -np.inf
        chosen.append(int(np.argmax(volumes)))
        covered = covered + coverage[chosen[-1]]
    return [
        StrainDirection(
            index, both_signs=bool(np.abs(images[index] + unit_strain(index)).max(axis=(1, 2)).min() > 1e-3)
        )
        for index in sorted(chosen)
    ]
