"""Pieces of LLVM code that the intrinsics share. None of them checks an index."""

from typing import Any

from llvmlite import ir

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
