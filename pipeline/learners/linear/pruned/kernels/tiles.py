"""Turning a square of `Lanes` about, so that a kernel can work on eight tokens at once and then on each alone."""

from typing import Any

from llvmlite import ir
from numba import types

from pipeline.compiled.decorators import intrinsic
from pipeline.compiled.lanes import LANES

_HALF = LANES // 2
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_INTERLEAVINGS = [_INDICES([first + k // 2 + k % 2 * LANES for k in range(LANES)]) for first in (0, _HALF)]


@intrinsic
def transpose(_: Any, tile: Any) -> Any:
    """Transpose a C-ordered (LANES, LANES) float32 array in place, by interleaving its halves log2(LANES) times."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(tile)(context, builder, arguments[0]).data
        first = builder.bitcast(data, ir.VectorType(ir.FloatType(), LANES).as_pointer())
        addresses = [builder.gep(first, [ir.IntType(32)(k)]) for k in range(LANES)]
        rows = [builder.load(address, align=4) for address in addresses]
        for _ in range(_HALF.bit_length()):
            pairs = zip(rows[:_HALF], rows[_HALF:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in _INTERLEAVINGS]
        for row, address in zip(rows, addresses, strict=True):
            builder.store(row, address, align=4)

    return (types.void(tile), generate) if tile.dtype == types.float32 and tile.layout == "C" else None
