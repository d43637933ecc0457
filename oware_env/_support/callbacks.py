"""Calling one kernel from another by its address, so that neither is compiled with the other."""

import functools
from typing import Any

from llvmlite import ir
from numba import int64, types
from numba.extending import intrinsic

_WORDS = 6
_SIGNATURE = int64(*[int64] * _WORDS)


@functools.cache
def address_of(kernel: Any) -> int:
    """For a kernel from six words to one, made with `no_cfunc_wrapper=False`. It never unloads."""
    kernel.compile(_SIGNATURE)
    return types.CompileResultWAP(kernel.overloads[_SIGNATURE.args]).__wrapper_address__()


@intrinsic
def call_at(_typing: Any, address: Any, words: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(
            arguments[0], ir.FunctionType(word, [word] * _WORDS).as_pointer()
        )
        return builder.call(
            function, [builder.extract_value(arguments[1], n) for n in range(_WORDS)]
        )

    return int64(int64, types.UniTuple(int64, _WORDS)), generate
