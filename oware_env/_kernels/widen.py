"""A row's seeds as floats, in one vector operation. A loop in Numba converts them one by one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oware_env._kernels.bits import PITS

_SIDE = ir.VectorType(ir.IntType(8), 8)  # As bits.py lays it out: a byte a pit.
_FLOATS = ir.VectorType(ir.FloatType(), _SIDE.count)
_LANES = ir.VectorType(ir.IntType(32), PITS)


def _write_row(_typing: Any, out: Any, start: Any, side: Any, scale: Any) -> Any:
    """Set `out[start + pit]` to the pit's seeds times `scale`. No index is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, start, side, scale = arguments
        seeds = builder.uitofp(builder.bitcast(side, _SIDE), _FLOATS)
        seeds = builder.shuffle_vector(seeds, seeds, ir.Constant(_LANES, list(range(PITS))))
        scale = builder.insert_element(ir.Constant(_FLOATS, None), scale, _LANES.element(0))
        scale = builder.shuffle_vector(scale, scale, ir.Constant(_LANES, None))
        data = context.make_array(signature.args[0])(context, builder, array).data
        place = builder.bitcast(builder.gep(data, [start]), seeds.type.as_pointer())
        builder.store(builder.fmul(seeds, scale), place, align=4)

    return types.void(types.float32[::1], types.int64, types.int64, types.float32), generate


write_row = intrinsic(_write_row)
