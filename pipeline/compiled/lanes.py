"""Eight float32 values as one number.

A row of label scores is a few vector registers long, too short for LLVM's loop vectoriser to pay off,
so kernels work on `Lanes` directly and rows are padded to a multiple of `LANES`. LLVM maps the type to
whatever the processor has: one AVX register, or two of SSE or NEON.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from pipeline.compiled.decorators import inline, intrinsic

LANES = 8
_ALIGNMENT = 32  # floats
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


def padded(n_labels: int) -> int:
    return max(1, -(-n_labels // LANES)) * LANES


def _aligned(allocate: Callable[[int, type], np.ndarray], *shape: int) -> np.ndarray:
    """Return a float32 array that starts on a pair of cache lines, so that no row touches more than it must."""
    spare: Any = allocate(math.prod(shape) + _ALIGNMENT, np.float32)
    address = ctypes.addressof(ctypes.c_char.from_buffer(spare))  # several times as fast as `spare.ctypes.data`
    return np.ndarray(shape, np.float32, spare, -address % (4 * _ALIGNMENT))


aligned_zeros, aligned_empty = partial(_aligned, np.zeros), partial(_aligned, np.empty)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = Lanes()
register_model(Lanes)(lambda manager, type: models.PrimitiveModel(manager, type, _FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, value, type, types.intp) for value, type in parts]
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], index[-1].type(LANES - 1))]
        cgutils.get_item_pointer(context, builder, array_type, array, last, boundscheck=True)
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_type, array, index), _FLOATS.as_pointer())


def _holds_lanes(array: Any, index: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C" and array.ndim == len(index)


def _spread(context: Any, builder: Any, type: Any, value: Any) -> Any:
    if type == _lanes:
        return value
    scalar = context.cast(builder, value, type, types.float32)
    vector = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _INTEGERS(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, type, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=flags)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the lanes that begin at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, index), generate) if _holds_lanes(array, index) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _spread(context, builder, value, arguments[2])
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return (types.void(array, index, value), generate) if _holds_lanes(array, index) else None


def _unary(result: Any, build: Callable[[Any, Any], Any]) -> Any:
    def define(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return build(builder, _spread(context, builder, value, arguments[0]))

        return result(value), generate

    return intrinsic(define)


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    """Define an operation on two `Lanes`, either of which may be a plain number."""

    def define(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(signature.args, arguments, strict=True)
            return build(builder, *(_spread(context, builder, *pair) for pair in pairs))

        return _lanes(left, right), generate

    return intrinsic(define)


def _define_operator(symbol: Any, in_place: Any, instruction: str) -> None:
    apply = _binary(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=("contract",)))

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants the two signatures alike
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    for each in (symbol, in_place):
        overload(each, jit_options={"forceinline": True})(choose)


_define_operator(operator.add, operator.iadd, "fadd")
_define_operator(operator.sub, operator.isub, "fsub")
_define_operator(operator.mul, operator.imul, "fmul")

spread = _unary(_lanes, lambda builder, value: value)
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
unless_smaller = _binary(  # each value, or 0 where its size is below the second argument
    lambda builder, v, least: builder.select(
        builder.fcmp_ordered("<", _call(builder, "fabs", _FLOATS, v), least), _FLOATS(None), v
    )
)
total = _unary(
    types.float32,
    lambda builder, v: _call(
        builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(-0.0), v, flags=("reassoc",)
    ),
)
peak = _unary(
    types.float32, lambda builder, v: _call(builder, "vector.reduce.fmax", ir.FloatType(), v, flags=("nnan",))
)
_nearest = _unary(_lanes, lambda builder, v: _call(builder, "rint", _FLOATS, v))
_from_exponent = _unary(
    _lanes,
    lambda builder, v: builder.bitcast(builder.shl(builder.fptosi(v, _INTEGERS), _INTEGERS([23] * LANES)), _FLOATS),
)


@inline
def exp(x: Any) -> Any:
    """Return e^x for x <= 0, to a few parts in ten million; exactly 0 from -88 down."""
    x = maximum(x, -88.0)
    n = _nearest(x * 1.4426950408889634)
    r = x - n * 0.693359375 + n * 2.12194440e-4  # ln 2 in two parts, the first exact in float32
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _from_exponent(n + 127.0)
