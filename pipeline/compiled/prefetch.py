"""Asking for memory ahead of its use. Hashed features scatter their reads, so the processor cannot guess them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pipeline.compiled.decorators import intrinsic

AHEAD = 64  # reads: enough to cover a trip to main memory


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading `array.flat[offset]`. It never faults, whatever the offset."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], offset, types.intp)])
        int32 = ir.IntType(32)
        type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, type, "llvm.prefetch.p0")
        # To read, into every level of the data cache.
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), int32(0), int32(3), int32(1)])

    return types.void(array, offset), generate
