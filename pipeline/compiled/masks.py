"""Sets of up to 64 places as the bits of one number, so that a loop visits the members and tests no others."""

from typing import Any

from llvmlite import ir
from numba import types

from pipeline.compiled.decorators import intrinsic
from pipeline.compiled.lanes import LANES

MASK_BITS = 64


@intrinsic
def at_least(_: Any, values: Any, floors: Any) -> Any:
    """Return the mask of the lanes where one `Lanes` is no less than another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(MASK_BITS))

    return types.uint64(values, floors), generate


@intrinsic
def take_lowest(_: Any, mask: Any) -> Any:
    """Return the first place of a mask that is not empty, and the mask without it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [bits] = arguments
        place, rest = builder.cttz(bits, ir.IntType(1)(1)), builder.and_(bits, builder.sub(bits, bits.type(1)))
        return context.make_tuple(builder, signature.return_type, [place, rest])

    return types.UniTuple(types.uint64, 2)(types.uint64), generate
