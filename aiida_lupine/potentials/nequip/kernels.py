"""The loops over bonds, written for each layer from its paths.

A bond's row of `geometry` holds its harmonics, their derivatives by x, y and z, and last its place t within its row of
the radial tables. Bonds are sorted by the atom that receives them. The kernels work on a range of those atoms, and
index the messages from the first of them.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from numba import njit, types
from numba.extending import intrinsic

from aiida_lupine.potentials.fused.cache import compiled_code_kept
from aiida_lupine.potentials.fused.lanes import LANES, Index, Memory, Vector, Writer
from aiida_lupine.potentials.fused.tables import ROWS
from aiida_lupine.potentials.nequip.description import Convolution, components

_REGISTERS = 22  # For sums; of AVX-512's 32, the rest hold one bond's features and weights.


class _Bond(NamedTuple):
    """One bond, as seen by one vector of channels of one kind."""

    geometry: Memory
    t: Vector
    splines: Memory
    """Its row of the table."""
    sender: Index
    """Where its sender's features start."""


class _Loops:
    """What both passes share. The arrays come in the order in which they are taken here."""

    def __init__(self, writer: Writer, layer: Convolution, arrays: list[Memory]) -> None:
        self.writer, self.layer, self.remaining = writer, layer, iter(arrays)
        self.bond_starts, self.senders, self.rows, self.geometry = self.take(4)
        self.tables, self.features = self.take_by_kind(layer.channels), self.take_by_kind(layer.channels)
        self.messages = self.take_by_kind(layer.kinds_out)

    def take(self, count: int) -> list[Memory]:
        return [next(self.remaining) for _ in range(count)]

    def take_by_kind(self, kinds: Iterable[int]) -> dict[int, Memory]:
        return {kind: next(self.remaining) for kind in kinds}

    def bonds_of(self, atom: Index) -> Any:
        return self.writer.loop(self.bond_starts.index(atom), self.bond_starts.index(atom + 1))

    def bond(self, bond: Index, kind: int, vector: Index) -> _Bond:
        width, row_size = geometry_width(self.layer.n_harmonics), len(self.layer.paths_from(kind)) * 4 * LANES
        geometry = self.geometry + bond * width
        splines = self.tables[kind] + (vector * ROWS + self.rows.index(bond)) * row_size
        sender = self.senders.index(bond) * (components(kind) * self.layer.channels[kind]) + vector * LANES
        return _Bond(geometry, geometry.spread(width - 1), splines, sender)

    def feature(self, bond: _Bond, kind: int, component: int) -> Vector:
        return self.features[kind][bond.sender + component * self.layer.channels[kind]]

    def harmonic(self, bond: _Bond, path: int, component: int) -> Vector:
        return bond.geometry.spread(self.layer.paths[path].degree_bond ** 2 + component)

    def radial(self, bond: _Bond, path: int) -> tuple[Vector, Vector]:
        """The path's weight and its slope by t, by Horner's rule."""
        siblings = self.layer.paths_from(self.layer.paths[path].kind_in)
        a, b, c, d = (bond.splines[(siblings.index(path) * 4 + power) * LANES] for power in range(4))
        inner = d * bond.t + c
        middle = inner * bond.t + b
        return middle * bond.t + a, (d * bond.t + inner) * bond.t + middle

    def message(self, place: Index, path: int, component: int, vector: Index) -> Memory:
        kind = self.layer.paths[path].kind_out
        row = (place * components(kind) + component) * self.layer.message_channels[kind]
        return self.messages[kind] + row + self.layer.message_start(path) + vector * LANES


def geometry_width(n_harmonics: int) -> int:
    return 4 * n_harmonics + 1


def _products(layer: Convolution, path: int) -> list[tuple[int, int]]:
    """The pairs of a feature's and a harmonic's components that the path uses."""
    return sorted({(m, y) for m, y, _, _ in layer.paths[path].coupling})


def _sweeps(layer: Convolution, kind: int) -> list[list[tuple[int, int, int]]]:
    """The products (path, feature, harmonic) of one kind, in as few sweeps over the bonds as the registers allow."""
    sweeps: list[list[tuple[int, int, int]]] = [[]]
    for path in layer.paths_from(kind):
        for component in range(components(kind)):
            row = [(path, m, y) for m, y in _products(layer, path) if m == component]
            if len(sweeps[-1]) + len(row) > _REGISTERS:
                sweeps.append([])
            sweeps[-1] += row
    return sweeps


def _sum_messages(loops: _Loops, atom: Index, place: Index, kind: int, vector: Index) -> None:
    """Sum weight x feature x harmonic over the bonds first, so that the coupling is applied once per atom."""
    writer, layer = loops.writer, loops.layer
    sums: dict[tuple[int, int, int], Memory] = {}
    for sweep in _sweeps(layer, kind):
        sums |= {product: writer.variable() for product in sweep}
        with loops.bonds_of(atom) as index:
            bond = loops.bond(index, kind, vector)
            for path, m, y in sweep:  # LLVM computes what these share only once.
                term = loops.radial(bond, path)[0] * loops.feature(bond, kind, m)
                sums[path, m, y][0] += term * loops.harmonic(bond, path, y) if layer.paths[path].degree_bond else term
    for path in layer.paths_from(kind):
        for out in range(components(layer.paths[path].kind_out)):
            terms = (sums[path, m, y][0] * value for m, y, o, value in layer.paths[path].coupling if o == out)
            loops.message(place, path, out, vector)[0] = writer.total(terms)


def _write_forward(loops: _Loops, first: Index, last: Index) -> None:
    with loops.writer.loop(first, last) as atom:
        for kind, channels in loops.layer.channels.items():
            with loops.writer.loop(0, channels // LANES) as vector:
                _sum_messages(loops, atom, atom - first, kind, vector)


def _uncouple(
    loops: _Loops, place: Index, kind: int, vector: Index, room: Memory
) -> dict[tuple[int, int, int], Memory]:
    """From the gradient by an atom's messages to that by its sums of products, which goes into `room`."""
    by_product: dict[tuple[int, int, int], Memory] = {}
    for path in loops.layer.paths_from(kind):
        coupling = loops.layer.paths[path].coupling
        for product in _products(loops.layer, path):
            terms = [
                loops.message(place, path, o, vector)[0] * value for m, y, o, value in coupling if (m, y) == product
            ]
            by_product[(path, *product)] = slot = room + len(by_product) * LANES
            slot[0] = loops.writer.total(terms)
    return by_product


def _pull_back(
    loops: _Loops, bond: _Bond, kind: int, by_product: dict[tuple[int, int, int], Memory]
) -> tuple[list[Vector], list[Vector]]:
    """One bond's gradients: by its sender's features, and by its direction (3) and place (1)."""
    writer, layer = loops.writer, loops.layer
    features = [loops.feature(bond, kind, m) for m in range(components(kind))]
    by_feature, by_bond = [writer.zero] * len(features), [writer.zero] * 4
    paths = layer.paths_from(kind)
    for degree_bond in sorted({layer.paths[path].degree_bond for path in paths}):
        by_harmonic = [writer.zero] * (2 * degree_bond + 1)
        for path in (each for each in paths if layer.paths[each].degree_bond == degree_bond):
            weight, slope = loops.radial(bond, path)
            with_harmonics, with_features = [writer.zero] * len(features), [writer.zero] * len(by_harmonic)
            for m, y in _products(layer, path):
                upstream = by_product[path, m, y][0]
                with_harmonics[m] += upstream * loops.harmonic(bond, path, y) if degree_bond else upstream
                with_features[y] += upstream * features[m]
            by_feature = [total + term * weight for total, term in zip(by_feature, with_harmonics, strict=True)]
            by_harmonic = [total + term * weight for total, term in zip(by_harmonic, with_features, strict=True)]
            by_bond[3] += writer.total(a * b for a, b in zip(with_harmonics, features, strict=True)) * slope
        for axis in range(3 if degree_bond else 0):
            slopes = bond.geometry + ((axis + 1) * layer.n_harmonics + degree_bond**2)
            by_bond[axis] += writer.total(each * slopes.spread(y) for y, each in enumerate(by_harmonic))
    return by_feature, by_bond


def _write_backward(loops: _Loops, first: Index, last: Index) -> None:
    """Here `messages` holds the gradient by them. It adds to those by the features and by the bonds."""
    writer, layer = loops.writer, loops.layer
    by_features = loops.take_by_kind(layer.channels)
    by_bonds, product_room, bond_room = loops.take(3)
    with writer.loop(first, last) as atom:
        # An atom's bonds keep their gradients lane by lane, until all channels are done.
        first_bond = loops.bond_starts.index(atom)
        with loops.bonds_of(atom) as index:
            for part in range(4):
                bond_room[((index - first_bond) * 4 + part) * LANES] = writer.zero
        for kind, channels in layer.channels.items():
            with writer.loop(0, channels // LANES) as vector:
                by_product = _uncouple(loops, atom - first, kind, vector, product_room)
                with loops.bonds_of(atom) as index:
                    bond = loops.bond(index, kind, vector)
                    by_feature, by_bond = _pull_back(loops, bond, kind, by_product)
                    for m, gradient in enumerate([] if layer.is_first else by_feature):
                        by_features[kind][bond.sender + m * channels] += gradient
                    for part, gradient in enumerate(by_bond):
                        bond_room[((index - first_bond) * 4 + part) * LANES] += gradient
        with loops.bonds_of(atom) as index:
            for part in range(4):
                by_bonds.add_total(index * 4 + part, bond_room[((index - first_bond) * 4 + part) * LANES])


@intrinsic(prefer_literal=True)
def _written(_: Any, layer: Any, is_backward: Any, arrays: Any, first: Any, last: Any) -> Any:
    """The place where numba has the loops written, when it compiles a kernel."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        writer = Writer(context, builder)
        loops = _Loops(writer, Convolution.model_validate_json(layer.literal_value), writer.arrays(arrays, values[2]))
        (_write_backward if is_backward.literal_value else _write_forward)(
            loops, Index(builder, values[3]), Index(builder, values[4])
        )
        return context.get_dummy_value()

    return types.void(layer, is_backward, arrays, types.int64, types.int64), write


def most_products(layer: Convolution) -> int:
    """How many vectors the backward pass needs as `product_room`."""
    return max(sum(map(len, _sweeps(layer, kind))) for kind in layer.channels)


@functools.cache
def kernel(layer: str, is_backward: bool) -> Callable[[tuple[Any, ...], int, int], None]:
    """For a `Convolution` as JSON: a function of a tuple of arrays, and of a range of atoms."""

    def run(arrays: Any, first: int, last: int) -> None:
        _written(layer, is_backward, arrays, first, last)

    # numba's cache, and its symbols, tell functions apart by name.
    run.__qualname__ = f"convolution_{hashlib.sha256(f'{layer}{is_backward}'.encode()).hexdigest()[:16]}"
    with compiled_code_kept():
        return njit(cache=True)(run)
