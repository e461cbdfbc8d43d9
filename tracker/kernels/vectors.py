"""Eight floats as one value inside kernels.

These are plain LLVM vectors, which become one AVX register or two SSE or NEON ones. Nothing here
checks bounds. Indices count elements from the start of a C-contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # its type hints count the typing context as an argument
LANES = 8
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INT = ir.IntType(32)
INTS = ir.VectorType(INT, LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float32x8")


VECTOR = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: VECTOR if a == b == VECTOR else None)
    lower_builtin(function, _Vector, _Vector)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=("contract",))
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def pointer(context: Any, builder: Any, signature: Any, args: Any, target: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), target.as_pointer())


def broadcast(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, first, INTS(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer(context, builder, signature, args, FLOATS), align=4, typ=FLOATS)

    return VECTOR(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Into a float32 array, or truncated into a uint8 one, for which lanes must lie in [0, 256)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[2]
        if array.dtype == types.uint8:
            whole = builder.fptosi(value, INTS)
            value = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        builder.store(value, pointer(context, builder, signature, args, value.type), align=1)

    return types.void(array, types.intp, VECTOR), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return broadcast(builder, args[0], FLOATS)

    return VECTOR(types.float32), generate


def _define_choice(comparison: str) -> Any:
    def choose(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *args), *args)

        return a(a, a), generate

    return intrinsic(choose)


# For vectors or scalars. Where the first argument is NaN, they give the second.
larger = _define_choice(">")
smaller = _define_choice("<")


def _define_unary(name: str) -> Any:
    def apply(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(FLOATS, [FLOATS]), name)
            return builder.call(function, args)

        return VECTOR(VECTOR), generate

    return intrinsic(apply)


root = _define_unary("llvm.sqrt.v8f32")
floor = _define_unary("llvm.floor.v8f32")


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = [builder.extract_element(args[0], INT(lane)) for lane in range(LANES)]
        while len(lanes) > 1:
            lanes = [builder.fadd(a, b) for a, b in zip(lanes[::2], lanes[1::2], strict=True)]
        return lanes[0]

    return types.float32(VECTOR), generate


@intrinsic
def where_less(_: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return VECTOR(VECTOR, VECTOR, VECTOR, VECTOR), generate
