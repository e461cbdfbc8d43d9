"""64 bytes or 32 shorts as one value inside kernels, under the rules of `vectors`. Lanes are signed."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from tracker.kernels.vectors import FLOATS, INTS, LANES, VECTOR, intrinsic, pointer

BYTE_LANES, SHORT_LANES = 64, 4 * LANES


class _Integers(types.Type):
    def __init__(self, bits: int, lanes: int) -> None:
        self.llvm = ir.VectorType(ir.IntType(bits), lanes)
        super().__init__(name=f"int{bits}x{lanes}")


_BYTES, _SHORTS = _Integers(8, BYTE_LANES), _Integers(16, SHORT_LANES)
_TOTALS, _FLAGS = _Integers(16, BYTE_LANES), _Integers(1, BYTE_LANES)


@register_model(_Integers)
class _IntegersModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: a if isinstance(a, _Integers) and a == b else None)
    lower_builtin(function, _Integers, _Integers)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args)
    )


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.rshift, "ashr")


def _define_load(result: _Integers) -> Any:
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            stored = ir.VectorType(ir.IntType(8), result.llvm.count)
            value = builder.load(pointer(context, builder, signature, args, stored), align=1, typ=stored)
            return value if result == _BYTES else builder.zext(value, result.llvm)

        return result(array, types.intp), generate

    return intrinsic(load)


# Both from a uint8 array.
load_bytes, load_shorts = _define_load(_BYTES), _define_load(_SHORTS)


def _define_splat(result: _Integers, element: Any) -> Any:
    def splat(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lane = ir.IntType(32)
            first = builder.insert_element(result.llvm(ir.Undefined), args[0], lane(0))
            return builder.shuffle_vector(first, first, ir.VectorType(lane, result.llvm.count)(None))

        return result(element), generate

    return intrinsic(splat)


bytes_of, shorts_of = _define_splat(_BYTES, types.int8), _define_splat(_SHORTS, types.int16)
totals_of = _define_splat(_TOTALS, types.int16)  # a short for each lane of bytes


@intrinsic
def widen(_: Any, values: Any) -> Any:
    """Bytes to totals."""
    return _TOTALS(_BYTES), lambda _, builder, __, args: builder.sext(args[0], _TOTALS.llvm)


@intrinsic
def greatest(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda _, builder, __, args: builder.select(builder.icmp_signed(">", *args), *args)


@intrinsic
def exceeds(_: Any, a: Any, b: Any) -> Any:
    """Flags, for bytes or totals."""
    return _FLAGS(a, a), lambda _, builder, __, args: builder.icmp_signed(">", *args)


@intrinsic
def choose(_: Any, flags: Any, if_set: Any, otherwise: Any) -> Any:
    return if_set(_FLAGS, if_set, if_set), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def flag_bits(_: Any, flags: Any) -> Any:
    """The first lane is the lowest bit."""
    return types.uint64(_FLAGS), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its number, where some bit is set."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


@intrinsic
def sum_fours(_: Any, shorts: Any) -> Any:
    """Floats: the sum of each four neighbours, which are not negative and stay under 2¹⁶ together."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        longs = ir.VectorType(ir.IntType(64), LANES)
        fours = builder.bitcast(args[0], longs)
        twos = builder.trunc(builder.add(fours, builder.lshr(fours, longs([32] * LANES))), INTS)
        low, high = builder.and_(twos, INTS([0xFFFF] * LANES)), builder.lshr(twos, INTS([16] * LANES))
        return builder.sitofp(builder.add(low, high), FLOATS)

    return VECTOR(_SHORTS), generate
