"""Below Numba: a clock that kernels can read, aligned arrays, and pieces of LLVM code."""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from oware_env._support.jit import inline

NEVER = 2**62
_CACHE_LINE = 64


@intrinsic
def _read_counter(_typing_context: Any) -> Any:
    # CPython's own counter is on every platform and needs no GIL. Calling it by name, not through
    # a ctypes address, is what lets the calling kernel be cached.
    def emit(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        word = ir.IntType(64)

        def call(name: str, result: Any, *arguments: Any) -> Any:
            kind = ir.FunctionType(result, [argument.type for argument in arguments])
            function = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(function, arguments)

        if sys.version_info < (3, 13):
            return call("_PyTime_GetPerfCounter", word)
        reading = cgutils.alloca_once(builder, word)
        call("PyTime_PerfCounterRaw", ir.IntType(32), reading)
        return builder.load(reading)

    return types.int64(), emit


@inline
def now() -> int:
    """`time.perf_counter_ns()`, in about 30 ns. For compiled code only."""
    return _read_counter()


def nanoseconds(milliseconds: int | None) -> int:
    return NEVER if milliseconds is None else milliseconds * 1_000_000


def aligned_zeros(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no entry or vector load straddles two."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype)


# Pieces of LLVM code that the intrinsics share. None of them checks an index.


INT32 = ir.IntType(32)


def data_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def block_at(builder: Any, data: Any, start: Any, vector: Any) -> Any:
    """A pointer to the `vector` that begins at `data[start]`."""
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def in_every_lane(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector, None), value, INT32(0))
    lane_zero = ir.Constant(ir.VectorType(INT32, vector.count), None)
    return builder.shuffle_vector(first, first, lane_zero)
