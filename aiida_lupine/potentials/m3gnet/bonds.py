"""The geometry that M3GNet reads: bonds in both directions, and the angles between each atom's short bonds."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre
from scipy.sparse import csc_array

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.potentials.fused.pairs import PairBatch


class Radial:
    """A table's `values` at some bonds. Backward passes add to `gradient`."""

    def __init__(self, table: Floats, places: Floats) -> None:
        rows = places.astype(int)
        t = (places - rows).astype(np.float32)[:, None]
        a, b, c, d = table[rows].swapaxes(0, 1)
        self.values = ((d * t + c) * t + b) * t + a
        self._slopes = (3 * d * t + 2 * c) * t + b
        self.gradient = np.zeros_like(self.values)

    def by_place(self) -> Floats:
        return np.einsum("bk,bk->b", self.gradient, self._slopes)


def _summing(atoms: Ints, count: int) -> csc_array:
    """The matrix that adds each bond's row to the row of its atom."""
    return csc_array((np.ones(len(atoms), np.float32), atoms, np.arange(len(atoms) + 1)), shape=(count, len(atoms)))


class Bonds:
    """Each pair from its first atom, and then each from its second."""

    def __init__(self, batch: PairBatch, basis_table: Floats) -> None:
        self.batch, self.n_atoms = batch, len(batch.numbers)
        self.centres, self.neighbours = batch.ends.ravel(), batch.ends[::-1].ravel()
        self.to_centres, self.to_neighbours = (_summing(ends, self.n_atoms) for ends in (self.centres, self.neighbours))
        self.places = np.tile(batch.places, 2)
        self.basis = Radial(basis_table, self.places)


class Triples:
    """The bonds within `cutoff` (A), whose indices are `short`, and Y_l0 of their angles for each l below `degrees`.

    Each atom's bonds fill one row of a padded array, so that sums over its triples are matrix products.
    """

    def __init__(self, bonds: Bonds, cutoff: float, degrees: int, envelope_table: Floats, radial_table: Floats) -> None:
        short = np.flatnonzero(np.tile(bonds.batch.distances <= cutoff, 2))
        self.short = short = short[np.argsort(bonds.centres[short], kind="stable")]
        self.neighbours = bonds.neighbours[short]
        self.to_neighbours = _summing(self.neighbours, bonds.n_atoms)
        self.envelope, self.radial = (Radial(table, bonds.places[short]) for table in (envelope_table, radial_table))

        centres = bonds.centres[short]
        counts = np.bincount(centres, minlength=bonds.n_atoms)
        self._slots = centres, np.arange(len(short)) - (counts.cumsum() - counts)[centres]
        self._shape = bonds.n_atoms, int(counts.max())
        self._directions = self._padded(np.vstack([bonds.batch.directions, -bonds.batch.directions])[short])
        cosines = self._directions @ self._directions.swapaxes(1, 2)
        series = np.diag(np.sqrt((2 * np.arange(degrees) + 1) / (4 * np.pi)))
        distinct = 1 - np.eye(self._shape[1])
        self._harmonics, self._slopes = (
            (legendre.legval(cosines, each) * distinct).astype(np.float32) for each in (series, legendre.legder(series))
        )
        self._by_cosine = np.zeros_like(cosines)

    def _padded(self, rows: Floats) -> Floats:
        padded = np.zeros((*self._shape, *rows.shape[1:]), np.float32)
        padded[self._slots] = rows
        return padded

    def _by_degree(self, rows: Floats) -> Floats:
        """From (bonds, degrees * n) to (degrees, atoms, slots, n)."""
        return np.moveaxis(self._padded(np.stack(np.split(rows, len(self._harmonics), axis=1), axis=1)), 2, 0)

    def _as_rows(self, by_degree: Floats) -> Floats:
        return np.hstack([each[self._slots] for each in by_degree])

    def sum_over_others(self, rows: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """For each short bond, the `rows` of its atom's other short bonds, each times the harmonics of their angle."""
        carried = self._by_degree(rows)

        def backward(gradient: Floats) -> Floats:
            above = self._by_degree(gradient)
            self._by_cosine += (above @ carried.swapaxes(2, 3) * self._slopes).sum(axis=0)
            return self._as_rows(self._harmonics @ above)

        return self._as_rows(self._harmonics @ carried), backward

    def by_direction(self) -> Floats:
        return ((self._by_cosine + self._by_cosine.swapaxes(1, 2)) @ self._directions)[self._slots]


def add_pair_gradients(bonds: Bonds, triples: Triples) -> None:
    """After the backward pass, hand the derivatives by the bonds on to the batch's pairs."""
    grads = np.zeros((len(bonds.places), 4))
    grads[:, 3] = bonds.basis.by_place()
    grads[triples.short, 3] += triples.envelope.by_place() + triples.radial.by_place()
    grads[triples.short, :3] = triples.by_direction()
    forwards, backwards = np.split(grads, 2)
    bonds.batch.grads += forwards + backwards * [-1, -1, -1, 1]
