"""A small language for loops over 16 channels at once, which numba compiles to vector instructions.

Using these objects computes nothing: it writes LLVM's code. So Python's own loops and conditions unroll, and only
`Writer.loop` makes a loop that runs. Left to find the vectors itself, LLVM does not keep a kernel's sums in registers.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

LANES = 16

_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FAST = ("contract", "nsz")


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """Single precision, starting on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    room = np.empty(size + LANES, np.float32)
    skipped = -room.ctypes.data // 4 % LANES
    return room[skipped : skipped + size].reshape(shape)


class Index:
    """A whole number that is known only when the kernel runs."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "Index | int") -> "Index":
        return Index(self.builder, self.builder.add(self.value, _index(other)))

    def __sub__(self, other: "Index | int") -> "Index":
        return Index(self.builder, self.builder.sub(self.value, _index(other)))

    def __mul__(self, other: int) -> "Index":
        return Index(self.builder, self.builder.mul(self.value, _index(other)))


def _index(number: Index | int) -> Any:
    return number.value if isinstance(number, Index) else _INDEX(int(number))


class Vector:
    """One single-precision number for each of 16 channels."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fadd(self.value, other.value, flags=_FAST))

    def __mul__(self, other: "Vector | float") -> "Vector":
        factor = other.value if isinstance(other, Vector) else _VECTOR([float(np.float32(other))] * LANES)
        return Vector(self.builder, self.builder.fmul(self.value, factor, flags=_FAST))


class Memory:
    """A place in an array. Offsets count its elements."""

    def __init__(self, builder: Any, pointer: Any) -> None:
        self.builder, self.pointer = builder, pointer

    def __add__(self, offset: Index | int) -> "Memory":
        return Memory(self.builder, self.builder.gep(self.pointer, [_index(offset)]))

    def _as_vector(self, offset: Index | int) -> Any:
        return self.builder.bitcast((self + offset).pointer, _VECTOR.as_pointer())

    def __getitem__(self, offset: Index | int) -> Vector:
        """The 16 numbers that start there."""
        return Vector(self.builder, self.builder.load(self._as_vector(offset), align=4))

    def __setitem__(self, offset: Index | int, vector: Vector) -> None:
        self.builder.store(vector.value, self._as_vector(offset), align=4)

    def index(self, offset: Index | int) -> Index:
        """One element of an array of 64-bit integers."""
        return Index(self.builder, self.builder.load((self + offset).pointer))

    def spread(self, offset: Index | int) -> Vector:
        """One number, in every lane."""
        builder = self.builder
        first = builder.insert_element(_VECTOR(ir.Undefined), builder.load((self + offset).pointer), _LANE(0))
        return Vector(builder, builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)([0] * LANES)))

    def add_total(self, offset: Index | int, vector: Vector) -> None:
        """Add the sum of the lanes to one number."""
        builder, number = self.builder, ir.FloatType()
        signature = ir.FunctionType(number, [number, _VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, signature, f"llvm.vector.reduce.fadd.v{LANES}f32")
        place = (self + offset).pointer
        builder.store(builder.call(reduce, [builder.load(place), vector.value], fastmath=("reassoc", "nsz")), place)


class Writer:
    """Writes one kernel."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        self.zero = Vector(builder, _VECTOR([0.0] * LANES))

    def arrays(self, kinds: Any, values: Any) -> list[Memory]:
        """The start of each array in a tuple, from numba's types and values."""
        pairs = zip(kinds, cgutils.unpack_tuple(self.builder, values), strict=True)
        return [Memory(self.builder, self.context.make_array(k)(self.context, self.builder, v).data) for k, v in pairs]

    def variable(self) -> Memory:
        """Room for one vector at offset 0, set to zero. LLVM keeps it in a register."""
        room = cgutils.alloca_once(self.builder, _VECTOR)
        memory = Memory(self.builder, self.builder.bitcast(room, ir.FloatType().as_pointer()))
        memory[0] = self.zero
        return memory

    def total(self, terms: Iterable[Vector]) -> Vector:
        first, *rest = list(terms) or [self.zero]
        return sum(rest, first)

    @contextmanager
    def loop(self, start: Index | int, stop: Index | int) -> Iterator[Index]:
        with cgutils.for_range_slice(self.builder, _index(start), _index(stop), _INDEX(1)) as (counter, _):
            yield Index(self.builder, counter)
