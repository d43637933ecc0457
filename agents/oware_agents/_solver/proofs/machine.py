"""Two things that a memory-bound search needs and Numba does not offer."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from oware_env._support.llvm import data_of


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the processor's cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = data_of(context, builder, signature.args[0], arguments[0])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, index), generate


def stack_array(dtype: np.dtype, length: int) -> Any:
    """A function for kernels, whose new array lasts until the kernel that called it returns."""
    kind = types.Array(from_dtype(dtype), 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        words = cgutils.alloca_once(builder, ir.IntType(64), math.ceil(length * dtype.itemsize / 8))
        array, size = context.make_array(kind)(context, builder), cgutils.intp_t(dtype.itemsize)
        data = builder.bitcast(words, array.data.type)
        shape = [cgutils.intp_t(length)]
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    @intrinsic
    def allocate(_typing: Any) -> Any:
        return kind(), generate

    return allocate
