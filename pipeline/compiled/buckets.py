"""Searching a cache line of eight uint64 values in one go, where LLVM would branch on each."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pipeline.compiled.decorators import intrinsic

BUCKET = 8
_WORDS = ir.VectorType(ir.IntType(64), BUCKET)


@intrinsic
def least_difference(_: Any, buckets: Any, row: Any, value: Any) -> Any:
    """Return min(buckets[row] ^ value), for a C-ordered (rows, BUCKET) array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index = (
            context.make_array(buckets)(context, builder, arguments[0]),
            [arguments[1], arguments[1].type(0)],
        )
        address = cgutils.get_item_pointer(
            context, builder, buckets, array, index, boundscheck=context.enable_boundscheck
        )
        slots = builder.load(builder.bitcast(address, _WORDS.as_pointer()), align=8)
        spread = _WORDS(ir.Undefined)
        for k in range(BUCKET):
            spread = builder.insert_element(spread, arguments[2], ir.IntType(32)(k))
        type = ir.FunctionType(_WORDS.element, [_WORDS])
        least = cgutils.get_or_insert_function(builder.module, type, f"llvm.vector.reduce.umin.v{BUCKET}i64")
        return builder.call(least, [builder.xor(slots, spread)])

    return types.uint64(buckets, types.uint64, types.uint64), generate
