"""The loops of TensorNet that must be fused, with their derivatives.

A feature is a 3x3 tensor per atom and channel. It is stored as 9 orthonormal components (1 isotropic, 3 antisymmetric,
5 symmetric and traceless), one row of 9 * units numbers per atom. A radial table has 3 * units splines: a
weight for each of the three parts and each channel.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
_helper = njit(forceinline=True, **_OPTIONS)

f32 = np.float32
_R2, _R3, _R6 = (f32(1 / math.sqrt(n)) for n in (2, 3, 6))
_ROOT2, _ROOT3 = math.sqrt(2), math.sqrt(3)
PARTS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2])
"""Which of the three parts each component belongs to."""


@_helper
def _interpolate(table: Any, position: float, slope: bool, out: Any, width: int) -> None:
    """The spline at `position` (in rows) or, with `slope`, its derivative per row."""
    row = int(position)
    t, a, b, c, d = f32(position - row), table[row, 0], table[row, 1], table[row, 2], table[row, 3]
    if slope:
        for n in range(width):
            out[n] = (f32(3) * t * d[n] + f32(2) * c[n]) * t + b[n]
    else:
        for n in range(width):
            out[n] = ((d[n] * t + c[n]) * t + b[n]) * t + a[n]


@_helper
def _harmonics(x: float, y: float, z: float, out: Any) -> None:
    """The components of the identity, of the skew matrix of a unit vector, and of its traceless outer product."""
    out[0] = _ROOT3
    out[1], out[2], out[3] = _ROOT2 * x, _ROOT2 * y, _ROOT2 * z
    out[4], out[5], out[6] = _ROOT2 * x * y, _ROOT2 * x * z, _ROOT2 * y * z
    out[7], out[8] = (x * x - y * y) * _R2, (x * x + y * y - 2 * z * z) * _R6


@_helper
def _matrix(row: Any, n: int, units: int, sign: Any) -> Any:
    """One channel's nine Cartesian entries, row by row; with `sign` -1, those of the transpose."""
    trace, skew = _R3 * row[n], _R2 * sign
    ax, ay, az = skew * row[units + n], skew * row[2 * units + n], skew * row[3 * units + n]
    xy, xz, yz = _R2 * row[4 * units + n], _R2 * row[5 * units + n], _R2 * row[6 * units + n]
    split, axial = _R2 * row[7 * units + n], _R6 * row[8 * units + n]
    xx, yy, zz = trace + split + axial, trace - split + axial, trace - axial - axial
    return xx, xy - az, xz + ay, xy + az, yy, yz - ax, xz - ay, yz + ax, zz


@_helper
def _entry(a: Any, b: Any, i: int, j: int, ab: Any, ba: Any) -> Any:
    left = a[3 * i] * b[j] + a[3 * i + 1] * b[3 + j] + a[3 * i + 2] * b[6 + j]
    return ab * left + ba * (b[3 * i] * a[j] + b[3 * i + 1] * a[3 + j] + b[3 * i + 2] * a[6 + j])


class Kernels(NamedTuple):
    embed: Callable[..., None]
    embed_backward: Callable[..., None]
    gather: Callable[..., None]
    gather_backward: Callable[..., None]
    normalise: Callable[..., None]
    normalise_backward: Callable[..., None]
    add_products: Callable[..., None]


def build_kernels(units: int) -> Kernels:
    """Kernels for one width. As a compile-time constant it lets LLVM vectorise every loop over channels."""
    kernel = njit(cache=True, **_OPTIONS)

    @kernel
    def embed(ends: Any, places: Any, directions: Any, table: Any, centre: Any, neighbour: Any, out: Any) -> None:
        """out[i] += (centre[i] + neighbour[j]) * radial(r) * harmonics(direction), for both ends of each pair."""
        radial, scaled, shape = np.empty(3 * units, f32), np.empty(3 * units, f32), np.empty(9, f32)
        for pair in range(len(places)):
            _interpolate(table, places[pair], False, radial, 3 * units)
            for end in range(2):
                own, other, sign = centre[ends[end, pair]], neighbour[ends[1 - end, pair]], 1 - 2 * end
                _harmonics(sign * directions[pair, 0], sign * directions[pair, 1], sign * directions[pair, 2], shape)
                for part in range(3):
                    for n in range(units):
                        scaled[part * units + n] = radial[part * units + n] * (own[n] + other[n])
                row = out[ends[end, pair]]
                for k in range(9):
                    factor, part = shape[k], (k > 0) + (k > 3)
                    for n in range(units):
                        row[k * units + n] += factor * scaled[part * units + n]

    @kernel
    def embed_backward(
        ends: Any, places: Any, directions: Any, table: Any, centre: Any, neighbour: Any, upstream: Any, grads: Any
    ) -> None:
        """grads[pair] += the derivatives by the three components of its direction, and by its place in the table."""
        radial, slope = np.empty(3 * units, f32), np.empty(3 * units, f32)
        shape, by = np.empty(9, f32), np.empty(9, f32)
        for pair in range(len(places)):
            _interpolate(table, places[pair], False, radial, 3 * units)
            _interpolate(table, places[pair], True, slope, 3 * units)
            for end in range(2):
                own, other, sign = centre[ends[end, pair]], neighbour[ends[1 - end, pair]], 1 - 2 * end
                x, y, z = sign * directions[pair, 0], sign * directions[pair, 1], sign * directions[pair, 2]
                _harmonics(x, y, z, shape)
                row = upstream[ends[end, pair]]
                for k in range(9):
                    part, by_shape, by_place = (k > 0) + (k > 3), f32(0), f32(0)
                    for n in range(units):
                        term = row[k * units + n] * (own[n] + other[n])
                        by_shape += term * radial[part * units + n]
                        by_place += term * slope[part * units + n]
                    by[k] = by_shape
                    grads[pair, 3] += by_place * shape[k]
                grads[pair, 0] += sign * (_ROOT2 * (by[1] + by[4] * y + by[5] * z + by[7] * x) + 2 * _R6 * by[8] * x)
                grads[pair, 1] += sign * (_ROOT2 * (by[2] + by[4] * x + by[6] * z - by[7] * y) + 2 * _R6 * by[8] * y)
                grads[pair, 2] += sign * (_ROOT2 * (by[3] + by[5] * x + by[6] * y) - 4 * _R6 * by[8] * z)

    @kernel
    def gather(ends: Any, places: Any, table: Any, features: Any, out: Any) -> None:
        """out[i] += radial(r) * features[j], for both ends of each pair."""
        radial = np.empty(3 * units, f32)
        for pair in range(len(places)):
            _interpolate(table, places[pair], False, radial, 3 * units)
            for end in range(2):
                row, source = out[ends[end, pair]], features[ends[1 - end, pair]]
                for n in range(units):
                    for k in range(9):
                        row[k * units + n] += radial[((k > 0) + (k > 3)) * units + n] * source[k * units + n]

    @kernel
    def gather_backward(ends: Any, places: Any, table: Any, features: Any, upstream: Any, out: Any, grads: Any) -> None:
        """out += the derivative by the features; grads[pair, 3] += that by the pair's place in the table."""
        radial, slope = np.empty(3 * units, f32), np.empty(3 * units, f32)
        for pair in range(len(places)):
            _interpolate(table, places[pair], False, radial, 3 * units)
            _interpolate(table, places[pair], True, slope, 3 * units)
            for end in range(2):
                row, source, above = out[ends[end, pair]], features[ends[end, pair]], upstream[ends[1 - end, pair]]
                by_place = f32(0)
                for n in range(units):
                    for k in range(9):
                        part = ((k > 0) + (k > 3)) * units + n
                        row[k * units + n] += radial[part] * above[k * units + n]
                        by_place += slope[part] * above[k * units + n] * source[k * units + n]
                grads[pair, 3] += by_place

    @kernel
    def normalise(features: Any, scales: Any) -> None:
        """In place, X / (1 + |X|^2); `scales` receives the factors."""
        for atom in range(len(features)):
            row, scale = features[atom], scales[atom]
            for n in range(units):
                total = f32(1)
                for k in range(9):
                    total += row[k * units + n] * row[k * units + n]
                scale[n] = factor = f32(1) / total
                for k in range(9):
                    row[k * units + n] *= factor

    @kernel
    def normalise_backward(normalised: Any, scales: Any, upstream: Any) -> None:
        """In place on `upstream`."""
        for atom in range(len(normalised)):
            row, value, scale = upstream[atom], normalised[atom], scales[atom]
            for n in range(units):
                overlap = f32(0)
                for k in range(9):
                    overlap += row[k * units + n] * value[k * units + n]
                for k in range(9):
                    row[k * units + n] = scale[n] * row[k * units + n] - f32(2) * overlap * value[k * units + n]

    @kernel
    def add_products(first: Any, second: Any, transpose: bool, ab_weight: float, ba_weight: float, out: Any) -> None:
        """out += ab_weight * A B + ba_weight * B A, where B is `second` or its transpose. `out` is neither input."""
        ab, ba, sign = f32(ab_weight), f32(ba_weight), f32(-1 if transpose else 1)
        for atom in range(len(out)):
            row, left, right = out[atom], first[atom], second[atom]
            for n in range(units):
                a, b = _matrix(left, n, units, f32(1)), _matrix(right, n, units, sign)
                xx, xy, xz = _entry(a, b, 0, 0, ab, ba), _entry(a, b, 0, 1, ab, ba), _entry(a, b, 0, 2, ab, ba)
                yx, yy, yz = _entry(a, b, 1, 0, ab, ba), _entry(a, b, 1, 1, ab, ba), _entry(a, b, 1, 2, ab, ba)
                zx, zy, zz = _entry(a, b, 2, 0, ab, ba), _entry(a, b, 2, 1, ab, ba), _entry(a, b, 2, 2, ab, ba)
                row[n] += _R3 * (xx + yy + zz)
                row[units + n] += _R2 * (zy - yz)
                row[2 * units + n] += _R2 * (xz - zx)
                row[3 * units + n] += _R2 * (yx - xy)
                row[4 * units + n] += _R2 * (xy + yx)
                row[5 * units + n] += _R2 * (xz + zx)
                row[6 * units + n] += _R2 * (yz + zy)
                row[7 * units + n] += _R2 * (xx - yy)
                row[8 * units + n] += _R6 * (xx + yy - zz - zz)

    return Kernels(embed, embed_backward, gather, gather_backward, normalise, normalise_backward, add_products)
