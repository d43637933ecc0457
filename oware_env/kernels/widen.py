"""Seeds as floats, in vector operations. A loop in Numba would write them one by one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oware_env._support.llvm import INT32, block_at, data_of, in_every_lane
from oware_env.kernels.bits import MOST_PITS

SLOTS = 16
_SIDE = ir.VectorType(ir.IntType(8), 8)  # As bits.py lays it out: a byte a pit.
_FLOATS = ir.VectorType(ir.FloatType(), _SIDE.count)
_LANES = ir.VectorType(INT32, MOST_PITS)


def _write_row(_typing: Any, out: Any, start: Any, side: Any, scale: Any) -> Any:
    """Set `out[start + pit]` to the pit's seeds times `scale`. No index is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, start, side, scale = arguments
        seeds = builder.uitofp(builder.bitcast(side, _SIDE), _FLOATS)
        seeds = builder.shuffle_vector(seeds, seeds, ir.Constant(_LANES, list(range(MOST_PITS))))
        scaled = builder.fmul(seeds, in_every_lane(builder, scale, seeds.type))
        data = data_of(context, builder, signature.args[0], array)
        builder.store(scaled, block_at(builder, data, start, seeds.type), align=4)

    return types.void(types.float32[::1], types.int64, types.int64, types.float32), generate


write_row = intrinsic(_write_row)


@intrinsic
def write_hot(_typing: Any, out: Any, start: Any, slot: Any) -> Any:
    """Set the SLOTS numbers from `out[start]` on to 0, but for a 1 in `slot`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        slots, floats = ir.VectorType(INT32, SLOTS), ir.VectorType(ir.FloatType(), SLOTS)
        wanted = in_every_lane(builder, builder.trunc(arguments[2], INT32), slots)
        hot = builder.icmp_signed("==", wanted, ir.Constant(slots, list(range(SLOTS))))
        data = data_of(context, builder, signature.args[0], arguments[0])
        builder.store(
            builder.uitofp(hot, floats), block_at(builder, data, arguments[1], floats), align=4
        )

    return types.void(types.float32[::1], types.int64, types.int64), generate
