"""Two vector operations, written as LLVM code for whatever the processor offers.

A loop in Numba stores its running sums after every row. These keep them in registers. Nothing
here checks an index: the arrays must be contiguous, and padded to whole blocks of lanes.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from oware_env._support.llvm import block_at, data_of, in_every_lane

WIDE = 64  # Eight AVX2 registers: enough sums at once to hide the latency of each.
NARROW = 8


def _row_adder(lanes: int) -> Any:
    vector = ir.VectorType(ir.FloatType(), lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, rows, scales, out = (
            data_of(context, builder, signature.args[i], arguments[i]) for i in (0, 2, 3, 5)
        )
        start, count, column = arguments[1], arguments[4], arguments[6]
        table = builder.gep(table, [start])
        sums = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, count) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            row = builder.mul(row, row.type(lanes))
            scale = builder.load(builder.gep(scales, [loop.index]))
            scale = in_every_lane(builder, scale, vector)
            weights = builder.load(block_at(builder, table, row, vector), align=4)
            term = builder.fmul(weights, scale, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), term, flags=["contract"]), sums)
        builder.store(builder.load(sums), block_at(builder, out, column, vector), align=4)

    @intrinsic
    def add_rows(  # type: ignore[no-untyped-def]
        _typing, table, start, rows, scales, count, out, column
    ):
        """Fill a block of `out` with the sum of `scales[i]` times row `rows[i]`, for i < count.

        The rows are one block wide, and begin at `table[start]`.
        """
        whole = types.int64
        return types.void(table, whole, rows, scales, whole, out, whole), generate

    return add_rows


add_wide_rows = _row_adder(WIDE)
add_narrow_rows = _row_adder(NARROW)


def _positive_lanes(_typing: Any, values: Any, start: Any) -> Any:
    """The set of i below WIDE for which `values[start + i]` is positive, a bit for each."""
    vector = ir.VectorType(ir.FloatType(), WIDE)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = data_of(context, builder, signature.args[0], arguments[0])
        block = builder.load(block_at(builder, data, arguments[1], vector), align=4)
        positive = builder.fcmp_ordered(">", block, ir.Constant(vector, None))
        return builder.bitcast(positive, ir.IntType(WIDE))

    return types.int64(values, types.int64), generate


positive_lanes = intrinsic(_positive_lanes)
