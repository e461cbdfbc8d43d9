"""Reads eight scattered pixels of a uint8 frame at once, inside kernels. Nothing here checks bounds.

Places are byte offsets from the frame's first pixel, kept in an int32 array. Working them out in a
loop of its own nearly halves the time, as the reads then have nothing to wait for.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tracker.kernels.vectors import FLOATS, INT, INTS, LANES, VECTOR, broadcast, intrinsic, pointer

LUMA_WEIGHTS = (29, 150, 77)  # BT.601's for blue, green and red, in 256ths


@intrinsic
def store_offsets(_: Any, offsets: Any, index: Any, frame: Any, rows: Any, columns: Any) -> Any:
    """`rows` and `columns` are vectors of whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        strides = cgutils.unpack_tuple(builder, context.make_array(frame)(context, builder, args[2]).strides)
        down, across = (
            builder.mul(builder.fptosi(whole, INTS), broadcast(builder, builder.trunc(stride, INT), INTS))
            for whole, stride in zip(args[3:], strides, strict=False)
        )
        builder.store(builder.add(down, across), pointer(context, builder, signature, args, INTS), align=4)

    return types.void(offsets, types.intp, frame, VECTOR, VECTOR), generate


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """For (offsets, index, frame, further): where each lane's pixel is, and `further` bytes on."""
    offsets = pointer(context, builder, signature, args, INT)
    start = builder.gep(context.make_array(signature.args[2])(context, builder, args[2]).data, [args[3]])
    return [
        builder.gep(start, [builder.load(builder.gep(offsets, [INT(lane)]), typ=INT)])
        for lane in range(LANES)
    ]


@intrinsic
def prefetch(_: Any, offsets: Any, index: Any, frame: Any, further: Any) -> Any:
    """Ask the cache for every other one of the pixels that a gather will read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for address in _addresses(context, builder, signature, args)[::2]:
            function_type = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
            function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
            builder.call(function, [address, INT(0), INT(3), INT(1)])  # to read, keep near, data

    return types.void(offsets, types.intp, frame, types.intp), generate


def _luma(builder: Any, words: Any) -> Any:
    def ints(value: int) -> Any:
        return INTS([value] * LANES)

    blue, green, red = LUMA_WEIGHTS
    # One product weighs blue and red together, into the upper half of the word.
    blue_red = builder.mul(builder.and_(words, ints(0xFF00FF)), ints(blue << 16 | red))
    greens = builder.and_(builder.lshr(words, ints(8)), ints(0xFF))
    return builder.add(builder.lshr(blue_red, ints(16)), builder.mul(greens, ints(green)))


def _define_gather(colour: bool, early: int = 0) -> Any:
    def gather(_: Any, offsets: Any, index: Any, frame: Any, further: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            element = INT if colour else ir.IntType(8)
            words = ir.VectorType(element, LANES)(ir.Undefined)
            for lane, address in enumerate(_addresses(context, builder, signature, args)):
                address = builder.bitcast(builder.gep(address, [INT(-early)]), element.as_pointer())
                words = builder.insert_element(words, builder.load(address, align=1, typ=element), INT(lane))
            if not colour:
                return builder.uitofp(words, FLOATS)
            return builder.sitofp(_luma(builder, builder.lshr(words, INTS([8 * early] * LANES))), FLOATS)

        return VECTOR(offsets, types.intp, frame, types.intp), generate

    return intrinsic(gather)


gather_grey = _define_gather(colour=False)
# These give 256 times the grey level. They read four bytes for a pixel: its own and the next, or the one
# before and its own, so that a read at either end of a row stays inside the frame.
gather_left_luma = _define_gather(colour=True)
gather_right_luma = _define_gather(colour=True, early=1)
