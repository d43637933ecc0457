"""The network's arithmetic, on all of its units at once.

Left to vectorise a loop, the compiler uses half of each register and runs out of the others. So
this one step is spelled out as operations on whole rows, which LLVM fits to any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from oware_env._support.llvm import data_of


@intrinsic
def rectified_dot(_typing_context: Any, rows: Any, chosen: Any, outputs: Any, phase: Any) -> Any:
    """`np.maximum(rows[chosen].sum(axis=0), 0) @ outputs[phase]`, for arrays inside a record."""
    signature = types.int64(rows, chosen, outputs, types.int64)
    short, long = (ir.VectorType(ir.IntType(size), rows.shape[1]) for size in (16, 32))

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def load(argument: int, index: Any, kind: Any) -> Any:
            data = data_of(context, builder, signature.args[argument], arguments[argument])
            start = builder.bitcast(data, kind.as_pointer())
            return builder.load(builder.gep(start, [index]), align=2)

        total = zeros = ir.Constant(short, None)
        for slot in range(chosen.shape[0]):
            row = load(1, ir.Constant(ir.IntType(64), slot), ir.IntType(16))
            total = builder.add(total, load(0, builder.zext(row, ir.IntType(64)), short))
        active = builder.select(builder.icmp_signed(">", total, zeros), total, zeros)
        weights = load(2, arguments[3], short)
        products = builder.mul(builder.sext(active, long), builder.sext(weights, long))
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(32), [long]),
            f"llvm.vector.reduce.add.v{long.count}i32",
        )
        return builder.sext(builder.call(add_up, [products]), ir.IntType(64))

    return signature, emit
