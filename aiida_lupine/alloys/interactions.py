"""A cluster expansion as tables of energies, and the neighbours that each site of a cell looks them up with."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import REFERENCE_EDGE, lattice_cell
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.errors import InputError


class Interactions(NamedTuple):
    """In meV. Every site has the same terms, one for each cluster that holds it. The site's own element comes last."""

    points: Floats
    """[element], with the constant."""
    pairs: Floats
    """[term, the partner's element, element]"""
    pair_partners: Ints
    """[site, term, 1]"""
    triplets: Floats
    """[table, the first partner's element, the second's, element]"""
    triplet_tables: Ints
    """[term]. Terms share tables so that those of twelve elements stay in the processor's cache."""
    triplet_partners: Ints
    """[site, term, 2]"""


def _cluster_energies(orbit: Any, parameters: Floats, point_functions: Floats) -> Floats:
    """The energy of one cluster of icet's `orbit`, with an axis for the element on each of its sites."""
    table = np.zeros([point_functions.shape[1]] * orbit.order)
    for parameter, function in zip(parameters, orbit.cluster_vector_elements, strict=True):
        for permutation in function["site_permutations"]:
            factors = point_functions[np.array(function["multicomponent_vector"])[permutation]]
            table += parameter / function["multiplicity"] * reduce(np.multiply.outer, factors)
    return table


def _half_edges(positions: Floats) -> Ints:
    """On bcc and fcc these are whole numbers."""
    return np.rint(2 * positions / REFERENCE_EDGE).astype(int)


def site_grid(lattice: str, repeats: int) -> Ints:
    """The place of each site of `lattice_cell` on a cubic grid of 2 * repeats points a side."""
    return _half_edges(lattice_cell(lattice, repeats).positions)


def _partners(lattice: str, repeats: int, offsets: Ints) -> Ints:
    """For each site, the sites that lie at the `offsets` from it, which are [term, partner, axis] in half edges."""
    if not (offsets % (2 * repeats)).any(axis=-1).all():
        raise InputError(f"the cutoffs reach across the Monte Carlo cell of {repeats} lattice constants; shorten them")
    places, site_at = site_grid(lattice, repeats), np.zeros([2 * repeats] * 3, np.uint32)
    site_at[tuple(places.T)] = np.arange(len(places))
    reached = (places[:, None, None] + offsets) % (2 * repeats)
    return np.ascontiguousarray(site_at[tuple(np.moveaxis(reached, -1, 0))])


def interactions_of(clusters: Clusters, parameters: Floats, repeats: int) -> Interactions:
    """For `lattice_cell(clusters.lattice, repeats)`. `parameters` are icet's, in meV/atom."""
    size, orbits = len(clusters.elements), clusters.space.orbit_list.orbits
    point_functions = clusters.corners[:, 1:size].T
    constant, *shares = np.split(parameters, np.cumsum([1] + [len(o.cluster_vector_elements) for o in orbits])[:-1])
    points = constant + shares[0] @ point_functions
    tables: dict[int, list[Floats]] = {2: [], 3: []}
    table_of_term: dict[int, list[int]] = {2: [], 3: []}
    offsets: dict[int, list[Ints]] = {2: [], 3: []}
    for orbit, share in zip(orbits[1:], shares[1:], strict=True):
        energies, order = _cluster_energies(orbit, share, point_functions), orbit.order
        places = _half_edges(np.array(orbit.all_positions))
        for own in range(order):
            table_of_term[order] += [len(tables[order])] * len(places)
            tables[order].append(np.moveaxis(energies, own, -1))
            offsets[order] += list(np.delete(places - places[:, [own]], own, axis=1))

    def partners(order: int) -> Ints:
        return _partners(clusters.lattice, repeats, np.array(offsets[order], int).reshape(-1, order - 1, 3))

    return Interactions(
        points=points,
        pairs=np.array(tables[2]).reshape(-1, size, size)[table_of_term[2]],
        pair_partners=partners(2),
        triplets=np.array(tables[3]).reshape(-1, size, size, size),
        triplet_tables=np.array(table_of_term[3], np.uint32),
        triplet_partners=partners(3),
    )
