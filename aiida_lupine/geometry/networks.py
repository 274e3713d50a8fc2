"""In how many directions linked atoms go on for ever."""

import numpy as np

from aiida_lupine.arrays import Floats, Ints


def periodic_directions(count: int, first: Ints, second: Ints, shifts: Floats) -> int:
    """Of the most extended network among `count` atoms: 0 for molecules, 1 for wires, 2 for sheets, 3 for a solid.

    Each link joins atom `first` to the image of atom `second` that lies `shifts` cells away.
    """
    start, end, steps = np.r_[first, second], np.r_[second, first], np.r_[shifts, -shifts]
    # Each network takes the number of its lowest atom, and each atom the cell in which a path from there finds it.
    network, cell = np.arange(count), np.zeros((count, 3))
    while len(links := np.flatnonzero(network[start] < network[end])):
        links = links[np.argsort(network[start[links]], kind="stable")]
        reached, best = np.unique(end[links], return_index=True)
        links = links[best]
        network[reached], cell[reached] = network[start[links]], cell[start[links]] + steps[links]
    # A link that finds its atom in another cell closes a path from an atom to its own image.
    periods = cell[first] + shifts - cell[second]
    spans = np.zeros((count, 3, 3))
    np.add.at(spans, network[first], periods[:, :, None] * periods[:, None, :])
    return int(np.linalg.matrix_rank(spans).max())
