"""Eight floats as one value inside kernels.

These are plain LLVM vectors, which become one AVX register or two SSE or NEON ones. Nothing here
checks bounds. Indices count elements from the start of a C-contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float32x8")


_VECTOR = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(function, _Vector, _Vector)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=("contract",))
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _pointer(context: Any, builder: Any, signature: Any, args: Any, target: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), target.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _FLOATS), align=4, typ=_FLOATS)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Into a float32 array, or truncated into a uint8 one, for which lanes must lie in [0, 256)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[2]
        if array.dtype == types.uint8:
            whole = builder.fptosi(value, ir.VectorType(_INT, LANES))
            value = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        builder.store(value, _pointer(context, builder, signature, args, value.type), align=1)

    return types.void(array, types.intp, _VECTOR), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), args[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)([0] * LANES))

    return _VECTOR(types.float32), generate


def _define_choice(comparison: str) -> Any:
    def choose(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *args), *args)

        return a(a, a), generate

    return intrinsic(choose)


# For vectors or scalars. Where the first argument is NaN, they give the second.
larger = _define_choice(">")
smaller = _define_choice("<")


@intrinsic
def root(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, "llvm.sqrt.v8f32"), args
        )

    return _VECTOR(_VECTOR), generate


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = [builder.extract_element(args[0], _INT(lane)) for lane in range(LANES)]
        while len(lanes) > 1:
            lanes = [builder.fadd(a, b) for a, b in zip(lanes[::2], lanes[1::2], strict=True)]
        return lanes[0]

    return types.float32(_VECTOR), generate


@intrinsic
def load_word(_: Any, array: Any, byte_offset: Any) -> Any:
    """Four bytes of a uint8 array of any layout, as a little-endian number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _INT), align=1, typ=_INT)

    return types.uint32(array, types.intp), generate


@intrinsic
def load_byte(_: Any, array: Any, byte_offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, ir.IntType(8)), typ=ir.IntType(8))

    return types.uint8(array, types.intp), generate


@intrinsic
def where_less(_: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), generate
