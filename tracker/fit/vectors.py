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
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
LUMA_WEIGHTS = (29, 150, 77)  # BT.601's for blue, green and red, in 256ths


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


def _broadcast(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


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
            whole = builder.fptosi(value, _INTS)
            value = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        builder.store(value, _pointer(context, builder, signature, args, value.type), align=1)

    return types.void(array, types.intp, _VECTOR), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[0], _FLOATS)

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


def _define_unary(name: str) -> Any:
    def apply(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            function = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), name
            )
            return builder.call(function, args)

        return _VECTOR(_VECTOR), generate

    return intrinsic(apply)


root = _define_unary("llvm.sqrt.v8f32")
floor = _define_unary("llvm.floor.v8f32")


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = [builder.extract_element(args[0], _INT(lane)) for lane in range(LANES)]
        while len(lanes) > 1:
            lanes = [builder.fadd(a, b) for a, b in zip(lanes[::2], lanes[1::2], strict=True)]
        return lanes[0]

    return types.float32(_VECTOR), generate


@intrinsic
def where_less(_: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), generate


def _luma(builder: Any, words: Any) -> Any:
    def ints(value: int) -> Any:
        return _INTS([value] * LANES)

    blue, green, red = LUMA_WEIGHTS
    # One product weighs blue and red together, into the upper half of the word.
    blue_red = builder.mul(builder.and_(words, ints(0xFF00FF)), ints(blue << 16 | red))
    greens = builder.and_(builder.lshr(words, ints(8)), ints(0xFF))
    return builder.add(builder.lshr(blue_red, ints(16)), builder.mul(greens, ints(green)))


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """For (frame, rows, columns, down, across): a pointer, and each lane's byte offset from it."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    start, offsets = array.data, _INTS(None)
    for whole, extra, stride in zip(
        args[1:3], args[3:5], cgutils.unpack_tuple(builder, array.strides), strict=False
    ):
        step = _broadcast(builder, builder.trunc(stride, _INT), _INTS)
        offsets = builder.add(offsets, builder.mul(builder.fptosi(whole, _INTS), step))
        start = builder.gep(start, [builder.mul(extra, stride)])
    return start, offsets


@intrinsic
def prefetch(_: Any, frame: Any, rows: Any, columns: Any, down: Any, across: Any) -> Any:
    """Ask the cache for every other one of the pixels that a gather will read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, offsets = _addresses(context, builder, signature, args)
        function_type = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for lane in map(_INT, range(0, LANES, 2)):
            address = builder.gep(start, [builder.extract_element(offsets, lane)])
            builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep near, data

    return types.void(frame, _VECTOR, _VECTOR, types.intp, types.intp), generate


def _define_gather(colour: bool) -> Any:
    def gather(_: Any, frame: Any, rows: Any, columns: Any, down: Any, across: Any, early: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            start, offsets = _addresses(context, builder, signature, args)
            start = builder.gep(start, [builder.neg(args[5])])
            element = _INT if colour else ir.IntType(8)
            words = ir.VectorType(element, LANES)(ir.Undefined)
            for lane in map(_INT, range(LANES)):
                address = builder.gep(start, [builder.extract_element(offsets, lane)])
                word = builder.load(builder.bitcast(address, element.as_pointer()), align=1, typ=element)
                words = builder.insert_element(words, word, lane)
            if not colour:
                return builder.uitofp(words, _FLOATS)
            skipped = builder.mul(builder.trunc(args[5], _INT), _INT(8))
            words = builder.lshr(words, _broadcast(builder, skipped, _INTS))
            return builder.sitofp(_luma(builder, words), _FLOATS)

        return _VECTOR(frame, _VECTOR, _VECTOR, types.intp, types.intp, types.intp), generate

    return intrinsic(gather)


# The pixels at (rows + down, columns + across) of a uint8 frame of any layout. `gather_luma` reads four
# bytes for each, starting `early` (0 or 1) bytes before it, and gives 256 times the grey level.
gather_grey = _define_gather(colour=False)
gather_luma = _define_gather(colour=True)
