"""How a compiled agent moves inside a step: by address, so that neither compiles the other."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import int64, types
from numba.extending import intrinsic

from oware_env._support.jit import inline
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import POSITION_TYPE, Position

_SIGNATURE = int64(POSITION_TYPE, int64, int64, int64[::1])


class CompiledMove(NamedTuple):
    """An agent's move as compiled code, which `Agent.compiled_move` returns.

    Attributes:
        kernel: A Numba function `(position, noise, rules, parameters) -> action`, which must not
            raise. The first three are as in `oware_env.kernels`.
        parameters: Whole numbers, which it is given at the start of an int64 array.
        seconds: Roughly how long a move takes, which decides when threads share a batch.
    """

    kernel: Any
    parameters: Sequence[int] = ()
    seconds: float = 5e-8

    def words(self) -> list[int]:
        """The kernel's address in this process, and then its parameters."""
        return [_address_of(self.kernel), *self.parameters]


@inline
def call_move(words: Numbers, position: Position, noise: int, rules: int) -> int:
    """The action of the compiled move that has these `words`."""
    return _call(words[0], position, noise, rules, words[1:])


@functools.cache  # Which also keeps the kernel loaded.
def _address_of(kernel: Any) -> int:
    kernel.compile(_SIGNATURE)
    return types.CompileResultWAP(kernel.overloads[_SIGNATURE.args]).__wrapper_address__()


@intrinsic
def _call(
    _typing: Any, address: Any, position: Any, noise: Any, rules: Any, parameters: Any
) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, *passed = arguments
        function = ir.FunctionType(ir.IntType(64), [value.type for value in passed])
        return builder.call(builder.inttoptr(address, function.as_pointer()), passed)

    return int64(int64, *_SIGNATURE.args), generate
