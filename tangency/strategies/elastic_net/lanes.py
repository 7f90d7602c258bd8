"""Short vectors of floats that live in registers, for numba kernels.

LLVM does not keep a sum over rows in registers across an inner loop, and its own vector loops cost more
to enter than a dozen columns cost to compute. It splits these vectors to fit whatever processor it runs on.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tangency.arrays import Floats

Lanes = Any
"""Supports `+ - * /` with lanes or a float, `abs` and `max`. `a > b` is an integer with a bit a lane."""

SPAN = 16
"""Lanes across the columns of one row. Columns are padded with zeros to a multiple of it."""

_CACHE_LINE = 64
_FLAGS = ("contract",)


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def width_of(columns: int) -> int:
    """Whole spans, but no multiple of four: such rows fall in the same few sets of the processor's cache."""
    width = padded(columns, SPAN)
    return width + SPAN * (width > 4 * SPAN and width % (4 * SPAN) == 0)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line: loads that straddle two lines run at half speed."""
    size = math.prod(shape)
    buffer = np.zeros(size + _CACHE_LINE // 8)
    start = -buffer.ctypes.data % _CACHE_LINE // 8
    return buffer[start : start + size].reshape(shape)


def aligned_copy(values: Floats, *shape: int) -> Floats:
    """`values`, padded with zeros to `shape`."""
    copy = aligned_zeros(*shape)
    copy[tuple(map(slice, values.shape))] = values
    return copy


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType(), self.width)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))


def _keep_loops_rolled(builder: Any) -> None:
    """Loops around lanes are short: unrolling them makes a kernel slower to run and to compile."""
    builder.function.attributes.add("optsize")


def _repeat(builder: Any, scalar: Any, width: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, width)(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(single, single, ir.VectorType(cgutils.int32_t, width)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: _LanesType) -> Any:
    _keep_loops_rolled(builder)
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    else:
        parts = [(args[1], index_type)]
    index = [context.cast(builder, value, integer, types.intp) for value, integer in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, kind.vector.as_pointer())


def _call(builder: Any, name: str, result: Any, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{args[-1].type.count}f64")
    return builder.call(function, args, fastmath=flags)


@_operation
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """`width` neighbours along the last axis of a C-ordered array, from `index` on."""
    kind = _LanesType(width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, kind), align=8, typ=kind.vector)

    return kind(array, index, width), generate


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, lanes), align=8)

    return types.void(array, index, lanes), generate


@_operation
def zeros(_: Any, width: Any) -> Any:
    kind = _LanesType(width.literal_value)
    return kind(width), lambda *_: kind.vector(None)


@_operation
def replace(_: Any, lanes: Any, lane: Any, value: Any) -> Any:
    """`lanes` with `value` in one lane, or unchanged if there is no such lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = ir.VectorType(cgutils.intp_t, lanes.width)(list(range(lanes.width)))
        chosen = builder.icmp_signed("==", numbers, _repeat(builder, args[1], lanes.width))
        return builder.select(chosen, _repeat(builder, args[2], lanes.width), args[0])

    return lanes(lanes, types.intp, types.float64), generate


@_operation
def total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        double = ir.DoubleType()
        return _call(builder, "vector.reduce.fadd", double, double(-0.0), args[0], flags=("reassoc",))

    return types.float64(lanes), generate


@_operation
def largest(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.DoubleType(), args[0], flags=("nnan", "nsz"))

    return types.float64(lanes), generate


@_operation
def first_lane(_: Any, bits: Any) -> Any:
    """The lowest bit that is set. There must be one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _keep_loops_rolled(builder)
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate


def _define_binary(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach numba `function` on lanes and lanes, or lanes and a float on either side."""

    def typer(left: Any, right: Any) -> Any:
        kinds = {left, right} - {types.float64}
        if len(kinds) == 1 and isinstance(kind := kinds.pop(), _LanesType):
            return result or kind
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = next(kind.width for kind in signature.args if kind != types.float64)
        wide = [_repeat(builder, arg, width) if arg.type == ir.DoubleType() else arg for arg in args]
        return emit(builder, *wide)

    type_callable(function)(lambda _: typer)
    for pair in (_LanesType, _LanesType), (_LanesType, types.float64), (types.float64, _LanesType):
        lower_builtin(function, *pair)(generate)


def _bits(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(comparison, left, right), ir.IntType(left.type.count))
        return builder.zext(mask, ir.IntType(64))

    return emit


def _define_arithmetic(instruction: str, *functions: Any) -> None:
    for function in functions:
        _define_binary(function, lambda builder, *args: getattr(builder, instruction)(*args, flags=_FLAGS))


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv)
_define_binary(operator.gt, _bits(">"), types.int64)
_define_binary(operator.ge, _bits(">="), types.int64)
_define_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
type_callable(abs)(lambda _: lambda lanes: lanes if isinstance(lanes, _LanesType) else None)
lower_builtin(abs, _LanesType)(lambda _, builder, __, args: _call(builder, "fabs", args[0].type, args[0]))
